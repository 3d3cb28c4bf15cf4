"""Isolated points that no class flags: birds, haze, and echoes from below the ground.

Space is cut into cubes. A point is a stray if its cube and the 26 around it are all but empty.
"""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tussock.arrays import Array
from tussock.survey.heights.per_point import CUBE_BITS, Cubes, count_cubes
from tussock.survey.heights.points import SortedPoints
from tussock.survey.heights.tiles import TILE, Tile, tile_window, tiles_under

# A cube must be large enough that the tip of a tree always has company.
_LEAST_METRES, _LEAST_SPACINGS = 3.0, 8
_MOST_POINTS = 5
_AROUND = np.array(list(itertools.product((-1, 0, 1), repeat=3))) @ (1 << CUBE_BITS * np.arange(3))


@dataclass(frozen=True)
class Strays:
    """Call `count` for every tile, then `lonely_cubes` for each."""

    points: SortedPoints

    def count(self, tile: Tile) -> None:
        cubes = self.cubes(tile)
        parts = [count_cubes(chunk, cubes).copy() for chunk in self.points.read(tile)]
        np.save(self._path(tile), _totals(np.concatenate(parts, axis=1)))

    def lonely_cubes(self, tile: Tile) -> Array:
        near = self.points.tiles.intersection(tiles_under(tile_window(tile).padded(1)))
        tables = {other: np.load(self._path(other)) for other in near}
        cubes, counts = _totals(np.concatenate(list(tables.values()), axis=1))
        suspects = tables[tile][0, tables[tile][1] <= _MOST_POINTS]
        wanted = suspects[:, None] + _AROUND
        found = np.searchsorted(cubes, wanted).clip(max=len(cubes) - 1)
        return suspects[(counts[found] * (cubes[found] == wanted)).sum(axis=1) <= _MOST_POINTS]

    def cubes(self, tile: Tile) -> Cubes:
        layout = self.points.layout
        metres = max(_LEAST_METRES, _LEAST_SPACINGS * layout.spacing)
        return tile[0] * TILE, tile[1] * TILE, layout.cell / metres, 1 / metres

    def _path(self, tile: Tile) -> Path:
        return self.points.folder / f"cubes_{tile[0]}_{tile[1]}.npy"


def _totals(table: Array) -> Array:
    """Two rows, of cubes and their counts, with each cube once and in order."""
    cubes, position = np.unique(table[0], return_inverse=True)
    return np.stack([cubes, np.bincount(position, table[1]).astype(np.int64)])
