"""The ground that labels cover, which can be laid on any grid."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyproj.exceptions import ProjError
from rasterio.crs import CRS

from tussock.arrays import Array
from tussock.grid import Grid, transformer
from tussock.labels.grounds import Place, in_pixels
from tussock.labels.labels import Labels
from tussock.labels.runs import Runs, spread

# An overlap of less than this share of a pixel is rounding.
_SLIVER = 0.01
_LONGEST_PIECE = 1024


@dataclass(frozen=True, eq=False)
class Sheet:
    """Covered pixels of one grid."""

    grid: Grid
    image: str | None
    """The image that pixel coordinates refer to ("" if unknown), or None for map coordinates."""
    cover: Runs

    def coarsened(self, ratio: int) -> "Sheet":
        runs = self.cover
        cover = Runs.of(runs.row // ratio, runs.start // ratio, -(-runs.stop // ratio)).merged()
        return Sheet(self.grid.coarsened(ratio), self.image, cover)

    def part_near(self, grid: Grid) -> Runs:
        window = self.grid.window_around(grid)
        window = window and window.padded(1).intersection(self.grid.window)
        return self.cover.clipped(window) if window else self.cover[:0]

    def on(self, grid: Grid) -> Runs:
        """Every pixel of `grid` that a covered pixel touches."""
        runs = self.part_near(grid)
        if not len(runs):
            return runs
        if same := grid.window_of(self.grid):
            return Runs.of(runs.row + same.row, runs.start + same.col, runs.stop + same.col)
        # Pieces become upright boxes, so they must be short where the grids are at an angle.
        _, ends = self._pixels_in(grid, runs.start[0] + np.arange(2), runs.row[[0, 0]])
        slope = max(abs(ends[1] - ends[0]), 1e-9)
        runs = runs.cut(int(np.clip(0.5 / slope, 1, _LONGEST_PIECE)))
        cols, rows = self._pixels_in(
            grid,
            np.stack([runs.start, runs.stop] * 2),
            np.stack([runs.row, runs.row, runs.row + 1, runs.row + 1]),
        )
        (left, right), (top, bottom) = _span(cols, grid.width), _span(rows, grid.height)
        piece, row = spread(top, bottom - top)
        return Runs.of(row, left[piece], right[piece])

    def _pixels_in(self, grid: Grid, cols: Array, rows: Array) -> tuple[Array, Array]:
        xs, ys = self.grid.to_map(cols, rows)
        if self.grid.crs and grid.crs and self.grid.crs != grid.crs:
            xs, ys = transformer(self.grid.crs, grid.crs).transform(xs, ys)
        return grid.to_pixels(xs, ys)


@dataclass(frozen=True, eq=False)
class Footprint:
    sheets: tuple[Sheet, ...] = ()

    @classmethod
    def of(cls, labels: Labels) -> "Footprint":
        return cls(
            tuple(
                Sheet(place.grid, image_of(place), runs.cover())
                for place, runs in zip(labels.places, labels.runs, strict=True)
                if len(runs)
            )
        )

    def on(self, place: Place, margin: int = 0) -> Runs:
        """The cover, in the pixels of `place`, of all ground within `margin` of those pixels."""
        grid = place.grid.crop(place.grid.window.padded(margin))
        runs = Runs.join(sheet.on(grid) for sheet in self.sheets_near(grid, image_of(place)))
        return Runs.of(runs.row - margin, runs.start - margin, runs.stop - margin).grown(margin)

    def sheets_near(self, grid: Grid, image: str | None) -> Iterator[Sheet]:
        for (other, crs), (sheets, bounds) in self._shelves.items():
            # An image that is not known could be any image.
            if other != image and (other is None or image is None or (other and image)):
                continue
            box = grid.bounds
            if crs and grid.crs and crs != grid.crs:
                try:
                    box = transformer(grid.crs, crs).transform_bounds(*box)
                except ProjError:  # a site's own grid has no place in any other system
                    continue
            meets = (bounds[:, :2] <= box[2:]).all(axis=1) & (bounds[:, 2:] >= box[:2]).all(axis=1)
            yield from (sheets[index] for index in np.flatnonzero(meets))

    @cached_property
    def _shelves(self) -> dict[tuple[str | None, CRS | None], tuple[list[Sheet], Array]]:
        """Sheets that share coordinates, with their bounds."""
        shelves = defaultdict(list)
        for sheet in self.sheets:
            shelves[sheet.image, sheet.grid.crs].append(sheet)
        return {
            key: (sheets, np.array([sheet.grid.bounds for sheet in sheets]))
            for key, sheets in shelves.items()
        }


def image_of(place: Place) -> str | None:
    return (place.identity or "") if in_pixels(place.grid) else None


def _span(corners: Array, size: int) -> tuple[Array, Array]:
    """The first pixel and the one past the last that boxes touch, along one axis."""
    low, high = np.nan_to_num([corners.min(axis=0), corners.max(axis=0)], nan=math.inf)
    first = np.floor(low + _SLIVER)
    last = np.maximum(np.ceil(high - _SLIVER), first + 1)
    return np.clip(first, 0, size).astype(np.int64), np.clip(last, 0, size).astype(np.int64)
