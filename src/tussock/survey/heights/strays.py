"""Isolated points that no class flags: birds, haze, and echoes from below the ground.

Space is cut into cubes. A point is a stray if its cube and the 26 around it are all but empty.
"""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tussock.arrays import Array, Mask
from tussock.survey.heights.points import SortedPoints
from tussock.survey.heights.tiles import TILE, Tile, tile_window, tiles_under

# A cube must be large enough that the tip of a tree always has company.
_LEAST_METRES, _LEAST_SPACINGS = 3.0, 8
_MOST_POINTS = 5
_BITS = 21  # for each axis, in the number of a cube
_AROUND = np.array(list(itertools.product((-1, 0, 1), repeat=3))) @ (1 << _BITS * np.arange(3))


@dataclass(frozen=True)
class Strays:
    """Call `count` for every tile, then `lonely_cubes` and `among` for each."""

    points: SortedPoints

    def count(self, tile: Tile) -> None:
        parts = [
            np.unique(self._cubes(tile, chunk), return_counts=True)
            for chunk in self.points.read(tile)
        ]
        np.save(self._path(tile), _totals(np.concatenate(parts, axis=1)))

    def lonely_cubes(self, tile: Tile) -> Array:
        near = self.points.tiles.intersection(tiles_under(tile_window(tile).padded(1)))
        tables = {other: np.load(self._path(other)) for other in near}
        cubes, counts = _totals(np.concatenate(list(tables.values()), axis=1))
        suspects = tables[tile][0, tables[tile][1] <= _MOST_POINTS]
        wanted = suspects[:, None] + _AROUND
        found = np.searchsorted(cubes, wanted).clip(max=len(cubes) - 1)
        return suspects[(counts[found] * (cubes[found] == wanted)).sum(axis=1) <= _MOST_POINTS]

    def among(self, tile: Tile, chunk: Array, lonely: Array) -> Mask:
        """Ground points are never strays: under closed canopy they are few, and precious."""
        if not len(lonely):
            return np.zeros(len(chunk), bool)
        cubes = self._cubes(tile, chunk)
        found = lonely.take(np.searchsorted(lonely, cubes), mode="clip")
        return (found == cubes) & ~chunk["ground"]

    def _cubes(self, tile: Tile, chunk: Array) -> Array:
        layout = self.points.layout
        metres = max(_LEAST_METRES, _LEAST_SPACINGS * layout.spacing)
        rows, cols = (
            ((chunk[axis].astype(float) + start * TILE) * (layout.cell / metres)).astype(np.int64)
            for axis, start in zip(("row", "col"), tile, strict=True)
        )
        levels = np.clip(chunk["z"] / metres + 2**12, 1, 2**_BITS - 2).astype(np.int64)
        return rows << 2 * _BITS | cols << _BITS | levels

    def _path(self, tile: Tile) -> Path:
        return self.points.folder / f"cubes_{tile[0]}_{tile[1]}.npy"


def _totals(table: Array) -> Array:
    """Two rows, of cubes and their counts, with each cube once and in order."""
    cubes, position = np.unique(table[0], return_inverse=True)
    return np.stack([cubes, np.bincount(position, table[1]).astype(np.int64)])
