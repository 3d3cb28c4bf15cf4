"""The ground model: built from samples a tile at a time, and read by window without seams."""

import math
from collections.abc import Collection
from pathlib import Path

import numpy as np

from tussock.arrays import Floats, Mask
from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.progress import track
from tussock.survey.heights.ground_filter import WIDEST_OBJECT, find_ground
from tussock.survey.heights.interpolation import (
    SAMPLE_PLANES,
    halved,
    interpolate,
    refine,
    residuals,
)
from tussock.survey.heights.per_point import add_points
from tussock.survey.heights.tiles import TILE, Tile, TileStore, tile_window
from tussock.tiling.threads import in_threads

# One surface for the whole site is held in memory, in cells this many times as long.
_HALVINGS = 5
_COARSE = 2**_HALVINGS
_MOST_COARSE_CELLS = 12_000_000
_MARGIN = 4 * _COARSE  # beyond it, samples move a window's surface by under a millimetre


class Terrain:
    """Give each tile its known `ground` and its `lows`, call `fit`, then `read`."""

    def __init__(self, grid: Grid, metres: float, folder: Path, name: str) -> None:
        self._cells = grid.window.aligned(_COARSE)
        self._domain = self._cells.padded(_COARSE)
        if math.prod(self._domain.shape) > _MOST_COARSE_CELLS * _COARSE**2:
            raise InputError(
                f"{name} spans {max(grid.shape) * metres / 1000:,.0f} km, too far for cells of "
                f"{metres:g} m. Give separate sites as scenes with {{id}}, or a coarser resolution."
            )
        self._name = name
        # The filter looks at the lowest point in about each square metre.
        self._ratio = 2 ** int(np.clip(round(-math.log2(metres)), 0, _HALVINGS))
        self._low_metres = metres * self._ratio
        self.ground = TileStore(folder / "ground", SAMPLE_PLANES)
        self.lows = TileStore(folder / "lows", SAMPLE_PLANES, TILE // self._ratio)
        self._coarse = np.zeros(_in_cells(self._domain, _COARSE).shape, np.float32)

    def window(self, tile: Tile) -> Window:
        """The cells for which a tile holds samples."""
        window = tile_window(tile).intersection(self._cells)
        assert window
        return window

    def no_lows(self, tile: Tile) -> Floats:
        shape = _in_cells(self.window(tile), self._ratio).shape
        return np.zeros((SAMPLE_PLANES, *shape), np.float32)

    def fit(self, tiles: Collection[Tile]) -> None:
        whole = _in_cells(self._domain, _COARSE)
        samples = np.zeros((SAMPLE_PLANES, *whole.shape), np.float32)
        with track("Modelling the ground", len(tiles)) as advance:
            for tile, part in zip(tiles, in_threads(self._summarise, tiles), strict=True):
                samples[:, *_in_cells(self.window(tile), _COARSE).slices_in(whole)] = part
                advance(1)
        if not samples[0].any():
            raise InputError(
                f"{self._name} holds no heights, or nothing but noise. Export it again."
            )
        self._coarse = interpolate(samples)

    def read(self, window: Window) -> tuple[Floats, Mask]:
        """The ground's height, and where it was measured. There it is not smoothed."""
        around = window.aligned(_COARSE).padded(_MARGIN).intersection(self._domain)
        assert around
        samples = self.ground.read(around)
        place = _in_cells(around, _COARSE).slices_in(_in_cells(self._domain, _COARSE))
        surface = refine(samples, self._coarse[place])
        surface += residuals(samples, surface)
        inner = window.slices_in(around)
        return surface[inner], samples[0][inner] > 0

    def _summarise(self, tile: Tile) -> Floats:
        """Add what the filter finds to a tile's ground, and give it all in coarse cells."""
        window = self.window(tile)
        samples = self.ground.read(window)
        own = _in_cells(window, self._ratio)
        if self.lows.read(own)[0].any():
            around = own.padded(math.ceil(2 * WIDEST_OBJECT / self._low_metres))
            lows, inner = self.lows.read(around), own.slices_in(around)
            rows, cols = np.nonzero(find_ground(lows, self._low_metres)[inner])
            _, across, down, z = lows[:, *inner][:, rows, cols]
            places = (cols + 0.5 + across) * self._ratio, (rows + 0.5 + down) * self._ratio
            add_points(samples, *places, z)
            self.ground.write(tile, samples)
        for _ in range(_HALVINGS):
            samples = halved(samples)
        return samples


def _in_cells(window: Window, ratio: int) -> Window:
    return Window(*(value // ratio for value in (window.row, window.col, *window.shape)))
