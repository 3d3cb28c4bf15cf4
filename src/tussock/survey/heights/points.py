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
from tussock.survey.heights.per_point import POINT, Frame, place_points
from tussock.survey.heights.tiles import TILE, Tile
from tussock.tiling.threads import in_threads

_PIECE = 100_000  # points at a time; so few stay in the processor's cache
_SAMPLE = 40_000
_GROUND, _VEGETATION = 2, slice(3, 6)  # ASPRS classes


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
        points, keys = np.zeros(len(record), POINT), np.empty(len(record), np.int64)
        counts, places = np.zeros(256, np.int64), np.empty((2, len(record)))
        stored, frame = (record.X, record.Y, record.Z), self._frame(number, record)
        classes, withheld = map(np.ascontiguousarray, (record.classification, record.withheld))
        kept = place_points(stored, classes, withheld, frame, points, keys, counts, places)
        places, flagged = places[:, :kept], len(record) - kept
        sample = places[:, :: self.layout.points // _SAMPLE | 1].T.copy()
        if not kept:
            return _Piece(number, {}, counts, flagged, sample, sample)
        across, parts = self.layout.grid.width // TILE + 1, _grouped(keys[:kept], points)
        tiles = {divmod(key, across): part for key, part in parts if key >= 0}
        corners = np.array([places.min(axis=1), places.max(axis=1)])
        return _Piece(number, tiles, counts, flagged, corners, sample)

    def _frame(self, number: int, record: laspy.ScaleAwarePointRecord) -> Frame:
        a, _, left, _, e, top = map(float, self.layout.grid.transform[:6])
        file = number, tuple(record.scales), tuple(record.offsets), self._height_units[number]
        return Frame(*file, (left, top), (1 / a, 1 / e), self.layout.grid.shape)

    @cached_property
    def _height_units(self) -> list[float]:
        return [self.layout.height_unit(file) for file in self.layout.files]

    def _path(self, tile: Tile) -> Path:
        return self.folder / f"points_{tile[0]}_{tile[1]}"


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
