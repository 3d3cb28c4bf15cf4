"""From points sorted into tiles to terrain, surface and canopy height."""

from collections import Counter

import cv2
import numpy as np

from tussock.arrays import Array, Floats, Mask
from tussock.grid import Window
from tussock.progress import track
from tussock.survey.heights.interpolation import SAMPLE_PLANES
from tussock.survey.heights.per_point import reduce_points
from tussock.survey.heights.points import SortedPoints
from tussock.survey.heights.strays import Strays
from tussock.survey.heights.terrain import Terrain
from tussock.survey.heights.tiles import Tile, TileStore, tile_window, tiles_under
from tussock.tiling.threads import in_threads

# How far from a point heights are still trusted. A gap over twice as wide is a hole in the survey.
_REACH_METRES, _REACH_SPACINGS = 5.0, 8
_LEVEL = 0.05  # metres; ground this close to 0 has been subtracted already


class Canopy:
    """Building it reduces the points to cells and fits the ground. Then `compute` each window."""

    def __init__(self, points: SortedPoints) -> None:
        self._points, self._strays = points, Strays(points)
        layout = self._layout = points.layout
        self.reach_metres = max(_REACH_METRES, _REACH_SPACINGS * layout.spacing)
        self._reach = round(self.reach_metres / layout.cell)
        self._fringe = round(2 * layout.spacing / layout.cell)
        self._terrain = Terrain(layout.grid, layout.cell, points.folder, layout.name)
        self._tops = TileStore(points.folder / "tops", 2)
        self.strays = points.astray

        tiles = sorted(points.tiles)
        with track("Gridding the points", 2 * len(tiles)) as advance:
            for _ in in_threads(self._strays.count, tiles):
                advance(1)
            for strays in in_threads(self._reduce, tiles):
                self.strays += strays
                advance(1)
        self._terrain.fit(tiles)

    @property
    def windows(self) -> list[Window]:
        """Those that hold points, or a gap between points."""
        near = {
            other
            for tile in self._points.tiles
            for other in tiles_under(tile_window(tile).padded(self._reach + self._fringe))
        }
        windows = (tile_window(tile).intersection(self._layout.grid.window) for tile in near)
        return sorted(filter(None, windows))

    def compute(self, window: Window) -> tuple[Floats, Counter[str]]:
        """The planes dtm, dsm and chm, and counts of what was assumed to make them."""
        around = window.padded(2 * self._reach + self._fringe).intersection(
            self._layout.grid.window
        )
        assert around
        inner = window.slices_in(around)
        count, top = self._tops.read(around)
        dtm, grounded = self._terrain.read(around)
        measured = count > 0
        inside = _grown(_closed(measured, self._reach), self._fringe)
        # Gaps are filled above the ground, so that a slope never passes for vegetation.
        above = _filled(top - dtm, measured, inside)
        dsm = np.where(measured, top, dtm + above)
        planes = np.where(inside[inner], [dtm[inner], dsm[inner], above[inner].clip(0)], np.nan)
        ground = dtm[inner][grounded[inner]]
        unsupported = ~_grown(grounded, self._reach)[inner]
        return planes, Counter(
            extrapolated=int(count[inner][unsupported].sum(dtype=float)),
            ground=len(ground),
            ground_at_zero=int((np.abs(ground) <= _LEVEL).sum()),
        )

    def _reduce(self, tile: Tile) -> int:
        """Store each cell's highest point and its ground. Give the number of strays dropped."""
        shape = self._terrain.window(tile).shape
        tops, ground = np.zeros((2, *shape), np.float32), np.zeros((SAMPLE_PLANES, *shape))
        lows, unclassified = self._terrain.no_lows(tile), self._points.unclassified
        cubes, lonely = self._strays.cubes(tile), self._strays.lonely_cubes(tile)
        dropped = sum(
            reduce_points(chunk, cubes, lonely, unclassified, tops, ground, lows)
            for chunk in self._points.read(tile)
        )
        self._tops.write(tile, tops)
        self._terrain.ground.write(tile, ground.astype(np.float32))
        self._terrain.lows.write(tile, lows)
        return dropped


def _grown(mask: Mask, cells: int) -> Mask:
    return _box_sum(mask, cells) > 0


def _closed(mask: Mask, cells: int) -> Mask:
    """Bridge gaps up to twice `cells` wide, without moving the outline."""
    padded = np.pad(mask, cells)
    closed = ~_grown(~_grown(padded, cells), cells)
    return closed[cells : cells + mask.shape[0], cells : cells + mask.shape[1]]


def _filled(values: Floats, known: Mask, wanted: Mask) -> Floats:
    """Give each wanted cell the mean of the nearest known ones."""
    source = np.where(known, values, 0)
    filled, missing, cells = source.copy(), wanted & ~known, 1
    while missing.any():
        number = _box_sum(known, cells)
        reached = missing & (number > 0)
        filled[reached] = _box_sum(source, cells)[reached] / number[reached]
        missing &= ~reached
        cells += max(cells // 2, 1)
    return filled


def _box_sum(values: Array, cells: int) -> Array:
    size = (2 * cells + 1,) * 2
    plain = values.view(np.uint8) if values.dtype == bool else values
    return cv2.boxFilter(plain, cv2.CV_32F, size, normalize=False, borderType=cv2.BORDER_CONSTANT)
