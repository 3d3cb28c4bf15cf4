"""Many layers at once, sharing the work that they have in common."""

from collections.abc import Iterator, Mapping, Sequence

from tussock.arrays import Floats
from tussock.layers.layer import Layer, TextureLayer
from tussock.layers.summaries import shared_matrices


def compute_layers(layers: Sequence[Layer], bands: Mapping[str, Floats]) -> Iterator[Floats]:
    """Each layer's `compute`, with one pass for all the textures of one grey image."""
    textures: dict[Layer, Floats] = {}
    for group in shared_matrices(layers, bands):
        textures.update(zip(group, sliding_textures(group, bands, group[0].window), strict=True))
    for layer in layers:
        yield textures[layer] if layer in textures else layer.compute(bands)


def sliding_textures(
    group: Sequence[TextureLayer], bands: Mapping[str, Floats], window: int
) -> Floats:
    """The statistics of one of `shared_matrices`."""
    from tussock.layers.texture import sliding_texture  # numba is slow to import

    first, statistics = group[0], [layer.statistic for layer in group]
    return sliding_texture(first.quantise(bands), first.levels, first.distance, window, statistics)
