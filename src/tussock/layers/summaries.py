"""What a list of layers needs when it describes a whole region or window, and not a pixel.

Bands are averaged and formulas are taken of those means, since a ratio at a single pixel can
explode. Textures come from the region's co-occurrence matrix.
"""

from collections.abc import Collection, Iterable

from tussock.layers.layer import Layer, TextureLayer


def averaged_bands(features: Iterable[Layer]) -> set[str]:
    return {band for f in features if not isinstance(f, TextureLayer) for band in f.bands}


def shared_matrices(features: Iterable[Layer], bands: Collection[str]) -> list[list[TextureLayer]]:
    """The textures of these bands, in groups that one matrix serves."""
    groups: dict[object, list[TextureLayer]] = {}
    for layer in features:
        if isinstance(layer, TextureLayer) and layer.bands[0] in bands:
            matrix = layer.grey, layer.grey_range, layer.levels, layer.distance, layer.window
            groups.setdefault(matrix, []).append(layer)
    return list(groups.values())
