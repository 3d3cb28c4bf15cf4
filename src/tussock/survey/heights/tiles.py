"""Working rasters kept on disk a tile at a time, so that memory does not grow with the site."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tussock.arrays import Floats
from tussock.grid import Window

TILE = 768
"""Cells a side. A multiple of every factor by which cells are merged, and of a GeoTIFF's tile."""

Tile = tuple[int, int]
"""Row and column, counted in tiles."""


def tile_window(tile: Tile, size: int = TILE) -> Window:
    return Window(tile[0] * size, tile[1] * size, size, size)


def tiles_under(window: Window, size: int = TILE) -> Iterator[Tile]:
    for part in window.aligned(size).split(size):
        yield part.row // size, part.col // size


@dataclass(frozen=True)
class TileStore:
    """Planes of float32 that are 0 wherever nothing was written."""

    stem: Path
    planes: int
    size: int = TILE

    def write(self, tile: Tile, values: Floats) -> None:
        """`values` start at the tile's corner, and may stop short of its far edges."""
        np.save(self._path(tile), values)

    def read(self, window: Window) -> Floats:
        values = np.zeros((self.planes, *window.shape), np.float32)
        for tile in tiles_under(window, self.size):
            if self._path(tile).exists():
                stored = np.load(self._path(tile), mmap_mode="r")
                held = Window(tile[0] * self.size, tile[1] * self.size, *stored.shape[1:])
                if shared := held.intersection(window):
                    values[:, *shared.slices_in(window)] = stored[:, *shared.slices_in(held)]
        return values

    def _path(self, tile: Tile) -> Path:
        return Path(f"{self.stem}_{tile[0]}_{tile[1]}.npy")
