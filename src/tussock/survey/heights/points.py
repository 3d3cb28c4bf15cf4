"""One pass over the files, which sorts their points into tiles on disk."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import laspy
import numpy as np

from tussock.arrays import Array
from tussock.progress import track
from tussock.survey.heights.headers import Bounds, damaged, open_cloud
from tussock.survey.heights.layout import Layout
from tussock.survey.heights.tiles import TILE, Tile

POINT = np.dtype([("col", "f4"), ("row", "f4"), ("z", "f4"), ("file", "u2"), ("ground", "?")])
"""Position in cells from the tile's corner, and height in metres."""

_CHUNK = 1_000_000
_SAMPLE = 40_000
# ASPRS classes. Whatever is not noise counts, since vendors put canopy under codes of their own.
_NOISE = np.isin(np.arange(256), (7, 18))
_ON_GROUND = np.isin(np.arange(256), (2, 8, 9))  # ground, its key points, and water
_GROUND, _VEGETATION = 2, slice(3, 6)


@dataclass
class SortedPoints:
    folder: Path
    layout: Layout
    tiles: set[Tile] = field(default_factory=set)
    flagged: int = 0
    """Points that the files mark as noise or withheld."""
    astray: int = 0
    """Points that lie off the grid."""
    _classes: list[Array] = field(default_factory=list)
    _corners: list[Array] = field(default_factory=list)
    _samples: list[Array] = field(default_factory=list)

    def read(self, tile: Tile) -> Iterator[Array]:
        with self._path(tile).open("rb") as file:
            while data := file.read(_CHUNK * POINT.itemsize):
                yield np.frombuffer(data, POINT)

    @property
    def unclassified(self) -> Array:
        """For each file, whether its ground is still to be found."""
        counts = np.array(self._classes)
        has_ground = counts[:, _GROUND] > 0.001 * counts.sum(axis=1)
        # Among classified files, one with vegetation alone is a corner of closed canopy.
        closed = has_ground.any() & (counts[:, _VEGETATION].sum(axis=1) > 0)
        return ~has_ground & ~closed & (counts.sum(axis=1) > 0)

    def true_layout(self) -> Layout:
        if not self._corners:
            return self.layout
        corners = np.array(self._corners)
        bounds: Bounds = (*corners[:, :2].min(axis=0), *corners[:, 2:].max(axis=0))
        return self.layout.checked(bounds, np.concatenate(self._samples))

    def take_files(self) -> None:
        total = sum(file.points for file in self.layout.files)
        with track("Reading the point cloud", total) as advance:
            for number, file in enumerate(self.layout.files):
                self._classes.append(np.zeros(256, np.int64))
                read = 0
                with open_cloud(file.path) as reader:
                    for chunk in reader.chunk_iterator(_CHUNK):
                        self._take(chunk, number, stride=total // _SAMPLE | 1)
                        read += len(chunk)
                        advance(len(chunk))
                if read < file.points:
                    raise damaged(file.path, f"{read:,} of its {file.points:,} points are there")

    def _take(self, chunk: laspy.ScaleAwarePointRecord, number: int, stride: int) -> None:
        classes = np.asarray(chunk.classification)
        real = ~_NOISE.take(classes) & (np.asarray(chunk.withheld) == 0)
        x, y, z = (np.asarray(values)[real] for values in (chunk.x, chunk.y, chunk.z))
        classes = classes[real]
        self.flagged += len(chunk) - len(x)
        if not len(x):
            return
        self._classes[number] += np.bincount(classes, minlength=256)
        self._corners.append(np.array([x.min(), y.min(), x.max(), y.max()]))
        self._samples.append(np.stack([x[::stride], y[::stride]], axis=1))

        grid = self.layout.grid
        cols = (x - grid.transform.c) / grid.transform.a
        rows = (y - grid.transform.f) / grid.transform.e
        off = (cols < -0.5) | (cols > grid.width + 0.5) | (rows < -0.5) | (rows > grid.height + 0.5)
        self.astray += int(off.sum())
        points = np.empty(len(x), POINT)
        tile_cols, points["col"] = _split(cols, grid.width)
        tile_rows, points["row"] = _split(rows, grid.height)
        points["z"] = z * self.layout.height_unit(self.layout.files[number])
        points["file"], points["ground"] = number, _ON_GROUND.take(classes)
        across = grid.width // TILE + 1
        self._append(points, np.where(off, -1, tile_rows * across + tile_cols), across)

    def _append(self, points: Array, keys: Array, across: int) -> None:
        order = np.argsort(keys, kind="stable")
        keys, points = keys.take(order), points.take(order)
        starts = np.flatnonzero(keys[1:] != keys[:-1]) + 1
        for key, part in zip(keys[[0, *starts]].tolist(), np.split(points, starts), strict=True):
            if key >= 0:
                tile = divmod(key, across)
                with self._path(tile).open("ab" if tile in self.tiles else "wb") as file:
                    file.write(part.data)
                self.tiles.add(tile)

    def _path(self, tile: Tile) -> Path:
        return self.folder / f"points_{tile[0]}_{tile[1]}"


def _split(positions: Array, cells: int) -> tuple[Array, Array]:
    """Tile numbers, and positions within the tiles. The far edge belongs to the last cell."""
    positions = np.clip(positions + 1e-6, 0, cells - 1e-3)
    tiles = (positions * (1 / TILE)).astype(np.int64)
    return tiles, np.minimum(positions - tiles * TILE, TILE - 1e-3)


def sort_points(layout: Layout, folder: Path) -> SortedPoints:
    """Read the files. Where their headers prove misleading, read them again on a better grid."""
    points = SortedPoints(folder, layout)
    points.take_files()
    if (better := points.true_layout()) is not layout:
        points = SortedPoints(folder, better)
        points.take_files()
    return points
