"""Labels on the pixels of their scenes, before their classes and conflicts are settled."""

from collections.abc import Sequence
from dataclasses import dataclass

from rasterio.crs import CRS

from tussock.arrays import Mask
from tussock.grid import transformer
from tussock.labels.grounds import Ground
from tussock.labels.naming import Tag
from tussock.labels.runs import Runs

Bounds = tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Layout:
    """One file. Its items are shapes, or for a mask the values that it holds."""

    source: str
    tags: Sequence[Tag | None]
    """The class of each item, or None for unlabelled."""
    runs: dict[int, Runs]
    """By scene, with items as values."""
    whereabouts: str
    """Where the file's labels lie, for when they miss the imagery."""
    is_mask: bool = False
    draft: Mask | None = None
    notes: tuple[str, ...] = ()


def describe_bounds(bounds: Bounds, crs: CRS | None) -> str:
    digits = 5 if crs and crs.is_geographic else 0
    left, bottom, right, top = (f"{value:.{digits}f}" for value in bounds)
    text = f"x {left} to {right}, y {bottom} to {top}"
    if crs is None:
        return f"{text} (no coordinate system)"
    name = ":".join(crs.to_authority() or ["a custom system"])
    if not crs.is_projected:
        return f"{text} ({name})"
    lon, lat = transformer(crs, CRS.from_epsg(4326)).transform(*bounds[:2])
    return f"{text} ({name}, near longitude {lon:.3f}, latitude {lat:.3f})"


def describe_grounds(grounds: Sequence[Ground]) -> str:
    crs = grounds[0].grid.crs
    lefts, bottoms, rights, tops = zip(
        *(ground.grid.bounds for ground in grounds if ground.grid.crs == crs), strict=True
    )
    return describe_bounds((min(lefts), min(bottoms), max(rights), max(tops)), crs)
