"""True ground areas of the classes of a map, in any CRS."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from tussock.arrays import Array, Mask
from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.labels.classes import ClassTable
from tussock.limits import CLASSES
from tussock.maps.class_map import ClassMap
from tussock.storage.tables import write_csv
from tussock.tiling.threads import in_threads

_WINDOW = 1024
_HECTARE = 10_000

Cover = dict[int, Array]
"""Pixels and square metres (NaN without georeferencing), by class id."""


@dataclass(frozen=True)
class ClassArea:
    id: int
    name: str
    pixels: int
    hectares: float | None
    share: float


def measure_cover(maps: Sequence[ClassMap]) -> Cover:
    windows = ((each, window) for each in maps for window in each.grid.window.split(_WINDOW))
    cover: Cover = defaultdict(lambda: np.zeros(2))
    for part in in_threads(lambda pair: _cover_in(*pair), windows):
        for class_id, amounts in part.items():
            cover[class_id] += amounts
        if len(cover) > CLASSES.most:
            raise _not_classes(maps[0], f"more than {CLASSES.most:,} different values")
    return dict(cover)


def class_areas(cover: Cover, classes: ClassTable) -> list[ClassArea]:
    pixels, metres = np.array([cover.get(entry.id, (0, 0)) for entry in classes]).T
    measured = bool(np.isfinite(metres).all())
    amounts = metres if measured else pixels
    shares = amounts / (amounts.sum() or 1)
    return [
        ClassArea(
            entry.id,
            entry.name,
            int(count),
            in_hectares(area) if measured else None,
            six_digits(share),
        )
        for entry, count, area, share in zip(classes, pixels, metres, shares, strict=True)
    ]


def write_areas(path: Path, areas: Sequence[ClassArea]) -> None:
    write_csv(path, [field.name for field in fields(ClassArea)], map(astuple, areas))


def amounts_of(values: Array, chosen: Mask, grid: Grid, window: Window, count: int = 0) -> Array:
    """Pixels and square metres, as two rows by value. `values` are those of the `chosen` pixels."""
    pixels, areas = np.bincount(values, minlength=count), _pixel_areas(grid, window)
    metres = pixels * areas if np.ndim(areas) == 0 else np.bincount(values, areas[chosen], count)
    return np.stack([pixels, metres])


def in_hectares(square_metres: float) -> float | None:
    """To six digits, or None for the NaN of a map without georeferencing."""
    return None if np.isnan(square_metres) else six_digits(square_metres / _HECTARE)


def _cover_in(class_map: ClassMap, window: Window) -> Cover:
    ids, valid = class_map.read(window)
    values = ids.ravel() if valid.all() else ids[valid]
    if values.dtype.kind == "u" and values.dtype.itemsize <= 2:
        present, places = None, values
    else:
        present, places = np.unique(values, return_inverse=True)
        if (present % 1).any():
            raise _not_classes(class_map, "fractional values")
    pixels, metres = amounts_of(places, valid, class_map.grid, window)
    return {
        int(place if present is None else present[place]): np.array([pixels[place], metres[place]])
        for place in np.flatnonzero(pixels)
    }


def _pixel_areas(grid: Grid, window: Window) -> Array:
    """Of each pixel, or one value where they agree to a millionth, as on most drone surveys."""
    if grid.crs is None:
        return np.array(np.nan)
    knots = np.linspace(0, 1, 5)
    cols, rows = np.meshgrid(window.col + knots * window.width, window.row + knots * window.height)
    areas = grid.pixel_areas(cols, rows)
    if np.ptp(areas) <= 1e-6 * areas.mean():
        return np.asarray(areas.mean())
    to_coefficients = np.linalg.inv(np.vander(knots))
    down, across = (np.vander((np.arange(n) + 0.5) / n, 5) @ to_coefficients for n in window.shape)
    return down @ areas @ across.T


def _not_classes(class_map: ClassMap, reason: str) -> InputError:
    return InputError(f"{class_map.path} holds {reason}, so it is no class map. Give a map of ids.")


def six_digits(value: float) -> float:
    return float(f"{value:.6g}")
