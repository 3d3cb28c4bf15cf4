"""Where the parts of a scene lie: which is the reference, and whether the others meet it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from affine import Affine

from tussock.errors import InputError
from tussock.grid import Grid, transformer
from tussock.limits import check_shape
from tussock.survey.parts import Part, Pending
from tussock.survey.survey import pixel_size

_SAME_SIZE = 0.01
_MOST_ENLARGEMENT = 100
_FIRST = ("rgb", "ms", "hyper", "image")


def reference_of(parts: Sequence[Part]) -> Part:
    """The finest image. The order of the inputs decides nothing."""
    images = [part for part in parts if part.is_image] or list(parts)
    if len(images) == 1:
        return images[0]
    finest = min(pixel_size(part.grid) for part in images)

    def rank(part: Part) -> tuple[int, str]:
        kind = part.bands[0].sensor.rpartition(".")[2]
        return _FIRST.index(kind) if kind in _FIRST else len(_FIRST), part.bands[0].name

    return min((p for p in images if pixel_size(p.grid) <= finest * (1 + _SAME_SIZE)), key=rank)


def working_grid(reference: Part, resolution: float | None) -> Grid:
    grid = reference.grid
    if resolution is None:
        return grid
    if grid.resolution is None:
        raise InputError(
            f"{reference.paths[0]} has no coordinate system, so a resolution of {resolution:g} m "
            "means nothing. Leave the resolution out, or state the CRS in survey.toml."
        )
    if math.isclose(grid.resolution, resolution, rel_tol=_SAME_SIZE):
        return grid
    if grid.resolution > _MOST_ENLARGEMENT * resolution:
        raise InputError(
            f"{reference.paths[0]} has pixels of {grid.resolution:.3g} m, over {_MOST_ENLARGEMENT} "
            f"times the {resolution:g} m asked for. Give the resolution in metres, or finer images."
        )
    resampled = grid.at_resolution(resolution)
    check_shape(resampled.shape, f"At {resolution:g} m, {reference.paths[0]}")
    return resampled


def place(parts: Sequence[Part], pinned: Collection[str]) -> list[Part]:
    """Give the parts that lack georeferencing that of the others, where it is evident.

    The sensors in `pinned` have control points, which will say where they lie.
    """
    if len(parts) < 2:
        return list(parts)
    anchor = max(
        parts,
        key=lambda part: (
            part.grid.crs is not None,
            not part.grid.transform.is_identity,
            part.is_image,
            math.prod(part.grid.shape),
        ),
    )
    return [
        part if part.grid.crs or part is anchor else _placed(part, anchor, pinned) for part in parts
    ]


def _placed(part: Part, anchor: Part, pinned: Collection[str]) -> Part:
    grid, host = part.grid, anchor.grid
    sensor, other = part.bands[0].sensor, anchor.bands[0].sensor
    if isinstance(part.content, Pending):
        return part
    if part.sensors & set(pinned):
        return part.relocated(replace(grid, crs=host.crs))
    if not grid.transform.is_identity:
        if host.crs is None:
            return part
        if coordinates_meet(grid, host):
            note = f"{sensor} has no CRS; it takes that of {other}, whose extent it matches."
            return part.relocated(replace(grid, crs=host.crs), note)
    elif grid == host:
        return part
    else:
        across, down = host.width / grid.width, host.height / grid.height
        alike = abs(grid.height - host.height / across) <= 1 and host.transform.is_identity
        if alike or grid.shape == host.shape:
            a, b, c, d, e, f = host.transform[:6]
            stretched = Affine(a * across, b * down, c, d * across, e * down, f)
            note = f"{sensor} is not georeferenced; it is taken to show the same ground as {other}."
            return part.relocated(Grid(*grid.shape, stretched, host.crs), note)
    raise InputError(
        f"{part.paths[0]} has no coordinate system, and neither its size nor its coordinates match "
        f"{anchor.paths[0]}. Export it georeferenced, or give its CRS or control points in "
        "survey.toml."
    )


def coordinates_meet(first: Grid, second: Grid) -> bool:
    """Whether the numbers overlap, whatever the CRS."""
    return cover(replace(first, crs=None), replace(second, crs=None)) > 0


def cover(grid: Grid, reference: Grid) -> float:
    """The share of the reference's extent that lies within the extent of `grid`."""
    # Measured on the larger: a continent has no sound place in a UTM zone.
    shares = []
    for outer, inner in ((reference, grid), (grid, reference)):
        around = outer.window_around(inner)
        shared = around and around.intersection(outer.window)
        whole = reference.window if outer is reference else around
        shares.append(math.prod(shared.shape) / math.prod(whole.shape) if shared and whole else 0.0)
    return shares[0] or shares[1]


def check_overlap(part: Part, reference: Part) -> None:
    if part is not reference and not cover(part.grid, reference.grid):
        raise InputError(
            f"{part.paths[0]} and {reference.paths[0]} do not overlap: the first lies at "
            f"{_whereabouts(part.grid)}, the second at {_whereabouts(reference.grid)}. Give images "
            "of one site, or if a coordinate system is wrong, state it in survey.toml."
        )


def _whereabouts(grid: Grid) -> str:
    left, bottom, right, top = grid.bounds
    x, y = (left + right) / 2, (bottom + top) / 2
    if grid.crs is None or not (grid.crs.is_geographic or grid.crs.is_projected):
        return f"x {x:.1f}, y {y:.1f}"
    longitude, latitude = transformer(grid.crs, "EPSG:4326").transform(x, y)
    return f"longitude {longitude:.5f}, latitude {latitude:.5f}"
