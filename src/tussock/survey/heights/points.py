"""One pass over the files, which sorts their points into tiles on disk."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import laspy
import numpy as np

from tussock.arrays import Array
from tussock.progress import track
from tussock.survey.heights.headers import Bounds, damaged, open_cloud
from tussock.survey.heights.layout import Layout
from tussock.survey.heights.tiles import TILE, Tile
from tussock.tiling.threads import in_threads

POINT = np.dtype([("col", "f4"), ("row", "f4"), ("z", "f4"), ("file", "u2"), ("ground", "?")])
"""Position in cells from the tile's corner, and height in metres."""

_PIECE = 100_000  # points at a time; so few stay in the processor's cache
_SAMPLE = 40_000
# ASPRS classes. Whatever is not noise counts, since vendors put canopy under codes of their own.
_NOISE = np.isin(np.arange(256), (7, 18))
_ON_GROUND = np.isin(np.arange(256), (2, 8, 9))  # ground, its key points, and water
_GROUND, _VEGETATION = 2, slice(3, 6)


class _Piece(NamedTuple):
    file: int
    tiles: dict[Tile, Array]
    classes: Array
    flagged: int
    corners: Array
    sample: Array


@dataclass
class SortedPoints:
    folder: Path
    layout: Layout
    tiles: set[Tile] = field(default_factory=set)
    flagged: int = 0
    """Points that the files mark as noise or withheld."""
    astray: int = 0
    """Points that lie off the grid."""
    _classes: Array = field(init=False)
    _corners: list[Array] = field(default_factory=list)
    _samples: list[Array] = field(default_factory=list)

    def read(self, tile: Tile) -> Iterator[Array]:
        with self._path(tile).open("rb") as file:
            while data := file.read(_PIECE * POINT.itemsize):
                yield np.frombuffer(data, POINT)

    @property
    def unclassified(self) -> Array:
        """For each file, whether its ground is still to be found."""
        counts = self._classes
        has_ground = counts[:, _GROUND] > 0.001 * counts.sum(axis=1)
        # Among classified files, one with vegetation alone is a corner of closed canopy.
        closed = has_ground.any() & (counts[:, _VEGETATION].sum(axis=1) > 0)
        return ~has_ground & ~closed & (counts.sum(axis=1) > 0)

    def true_layout(self) -> Layout:
        corners = np.concatenate(self._corners)
        if not len(corners):
            return self.layout
        bounds: Bounds = (*corners.min(axis=0), *corners.max(axis=0))
        return self.layout.checked(bounds, np.concatenate(self._samples))

    def take_files(self) -> None:
        self._classes = np.zeros((len(self.layout.files), 256), np.int64)
        with track("Reading the point cloud", self.layout.points) as advance:
            for piece in in_threads(self._sort, self._pieces()):
                self._classes[piece.file] += piece.classes
                self.flagged += piece.flagged
                self.astray += int(piece.classes.sum()) - sum(map(len, piece.tiles.values()))
                self._corners.append(piece.corners)
                self._samples.append(piece.sample)
                for tile, points in piece.tiles.items():
                    with self._path(tile).open("ab" if tile in self.tiles else "wb") as file:
                        file.write(points.view(np.uint8).data)
                    self.tiles.add(tile)
                advance(piece.flagged + int(piece.classes.sum()))

    def _pieces(self) -> Iterator[tuple[int, laspy.ScaleAwarePointRecord]]:
        for number, file in enumerate(self.layout.files):
            read = 0
            with open_cloud(file.path) as reader:
                for chunk in reader.chunk_iterator(10 * _PIECE):
                    read += len(chunk)
                    for start in range(0, len(chunk), _PIECE):
                        yield number, chunk[start : start + _PIECE]
            if read < file.points:
                raise damaged(file.path, f"{read:,} of its {file.points:,} points are there")

    def _sort(self, piece: tuple[int, laspy.ScaleAwarePointRecord]) -> _Piece:
        number, record = piece
        classes = np.asarray(record.classification)
        real = ~_NOISE.take(classes) & (np.asarray(record.withheld) == 0)
        x, y, z = (np.asarray(values)[real] for values in (record.x, record.y, record.z))
        classes, flagged = classes[real], len(record) - len(x)
        counts = np.bincount(classes, minlength=256)
        stride = self.layout.points // _SAMPLE | 1
        sample = np.stack([x[::stride], y[::stride]], axis=1)
        if not len(x):
            return _Piece(number, {}, counts, flagged, sample, sample)

        grid = self.layout.grid
        cols = (x - grid.transform.c) * (1 / grid.transform.a)
        rows = (y - grid.transform.f) * (1 / grid.transform.e)
        off = (cols < -0.5) | (cols > grid.width + 0.5) | (rows < -0.5) | (rows > grid.height + 0.5)
        points = np.empty(len(x), POINT)
        tile_cols, points["col"] = _split(cols, grid.width)
        tile_rows, points["row"] = _split(rows, grid.height)
        points["z"] = z * self._height_units[number]
        points["file"], points["ground"] = number, _ON_GROUND.take(classes)
        across = grid.width // TILE + 1
        keys = tile_rows * across + tile_cols
        keys[off] = -1
        tiles = {divmod(key, across): part for key, part in _grouped(keys, points) if key >= 0}
        corners = np.array([[x.min(), y.min()], [x.max(), y.max()]])
        return _Piece(number, tiles, counts, flagged, corners, sample)

    @cached_property
    def _height_units(self) -> list[float]:
        return [self.layout.height_unit(file) for file in self.layout.files]

    def _path(self, tile: Tile) -> Path:
        return self.folder / f"points_{tile[0]}_{tile[1]}"


def _split(positions: Array, cells: int) -> tuple[Array, Array]:
    """Tile numbers, and positions within the tiles. The far edge belongs to the last cell."""
    positions = np.clip(positions + 1e-6, 0, cells - 1e-3)
    tiles = np.floor(positions * (1 / TILE))
    return tiles, np.minimum(positions - tiles * TILE, TILE - 1e-3)


def _grouped(keys: Array, points: Array) -> Iterator[tuple[int, Array]]:
    order = np.argsort(keys, kind="stable")
    keys, points = keys.take(order), points.take(order)
    starts = np.flatnonzero(keys[1:] != keys[:-1]) + 1
    return zip(map(int, keys[[0, *starts]]), np.split(points, starts), strict=True)


def sort_points(layout: Layout, folder: Path) -> SortedPoints:
    """Read the files. Where their headers prove misleading, read them again on a better grid."""
    points = SortedPoints(folder, layout)
    points.take_files()
    if (better := points.true_layout()) is not layout:
        points = SortedPoints(folder, better)
        points.take_files()
    return points
