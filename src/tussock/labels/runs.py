"""Sets of pixels as runs along rows, whose cost follows the outlines and not the area."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tussock.arrays import UNLABELLED, Array, Mask
from tussock.grid import Window

_ROW_STRIDE = 2**32


def spread(first: Array, counts: Array) -> tuple[Array, Array]:
    """Join the ranges of `counts` integers from `first`: whose each one is, and the integers."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]


def groups(keys: Array) -> Iterator[Array]:
    """The positions of each distinct key, in order of key."""
    order = np.argsort(keys, kind="stable")
    if len(order):
        yield from np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


@dataclass(frozen=True, eq=False)
class Runs:
    """Columns `start` up to `stop` of `row`, each with a value. Runs may overlap."""

    row: Array
    start: Array
    stop: Array
    value: Array

    @classmethod
    def of(cls, row: Array, start: Array, stop: Array, value: Array | int = 0) -> "Runs":
        filled = stop > start
        parts = np.broadcast_arrays(row, start, stop, value)
        return cls(*(part[filled].astype(np.int32) for part in parts))

    @classmethod
    def encode(cls, array: Array, window: Window) -> "Runs":
        """The runs of equal values in an integer array that holds `window`."""
        changes = np.ones(array.shape, bool)
        np.not_equal(array[:, 1:], array[:, :-1], out=changes[:, 1:])
        first = np.flatnonzero(changes)
        row, col = np.divmod(first, window.width)
        stop = col + np.diff(first, append=array.size)
        return cls.of(row + window.row, col + window.col, stop + window.col, array[row, col])

    @classmethod
    def join(cls, parts: Iterable["Runs"]) -> "Runs":
        columns = [(part.row, part.start, part.stop, part.value) for part in parts]
        empty = (np.empty(0, np.int32),) * 4
        return cls(*map(np.concatenate, zip(empty, *columns, strict=True)))

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, chosen: Array | slice) -> "Runs":
        return Runs(self.row[chosen], self.start[chosen], self.stop[chosen], self.value[chosen])

    @property
    def lengths(self) -> Array:
        return (self.stop - self.start).astype(np.int64)

    @property
    def pixels(self) -> int:
        return int(self.lengths.sum())

    @property
    def window(self) -> Window:
        row, col = int(self.row.min()), int(self.start.min())
        return Window(row, col, int(self.row.max()) + 1 - row, int(self.stop.max()) - col)

    def valued(self, value: Array | int) -> "Runs":
        return Runs.of(self.row, self.start, self.stop, value)

    def pixels_by_value(self, count: int) -> Array:
        return np.bincount(self.value, self.lengths, count).astype(np.int64)

    def boxes(self, count: int) -> Array:
        """Top, left, bottom and right of each value below `count`, as four rows."""
        least = np.full((4, count), np.iinfo(np.int32).max, np.int32)
        edges = self.row, self.start, -self.row - 1, -self.stop
        for found, edge in zip(least, edges, strict=True):
            np.minimum.at(found, self.value, edge)
        return least * np.array([[1], [1], [-1], [-1]])

    def by_row(self) -> "Runs":
        return self[np.argsort(self.row, kind="stable")]

    def line(self) -> tuple[Array, Array, int]:
        """Starts and stops with every value's rows laid end to end, and the length of a row."""
        box = self.window.padded(1)
        rows = self.value.astype(np.int64) * box.height + (self.row - box.row)
        origin = rows * box.width - box.col
        return origin + self.start, origin + self.stop, box.width

    def merged(self) -> "Runs":
        """The same pixels, once for each value, in order of value, row and column."""
        if not len(self):
            return self
        starts, stops, _ = self.line()
        order = np.argsort(starts, kind="stable")
        starts, reach = starts[order], np.maximum.accumulate(stops[order])
        first = np.flatnonzero(np.append(True, starts[1:] > reach[:-1]))
        lengths = reach[np.append(first[1:], len(self)) - 1] - starts[first]
        kept = self[order[first]]
        return Runs.of(kept.row, kept.start, kept.start + lengths, kept.value)

    def cover(self) -> "Runs":
        """The pixels that any run holds."""
        return self.valued(0).merged()

    def shared(self) -> "Runs":
        """The pixels that more than one run holds."""
        ordered = self[np.argsort(self._keys()[0], kind="stable")]
        starts, stops = ordered._keys()
        overlap = np.minimum(np.maximum.accumulate(stops)[:-1], stops[1:]) - starts[1:]
        later = ordered[1:]
        return Runs.of(later.row, later.start, later.start + overlap).merged()

    def without(self, cover: "Runs") -> "Runs":
        """These runs, in their order, less the pixels of a `cover`."""
        if not len(cover):
            return self
        (starts, stops), (taken_starts, taken_stops) = self._keys(), cover._keys()
        gap_starts, gap_stops = np.append(-(2**62), taken_stops), np.append(taken_starts, 2**62)
        first = np.searchsorted(gap_stops, starts, side="right")
        run, gap = spread(first, np.maximum(np.searchsorted(gap_starts, stops) - first, 0))
        origin = (starts - self.start)[run]
        start = np.maximum(starts[run], gap_starts[gap]) - origin
        stop = np.minimum(stops[run], gap_stops[gap]) - origin
        return Runs.of(self.row[run], start, stop, self.value[run])

    def clipped(self, window: Window) -> "Runs":
        """The part inside `window`, of runs that are in order of row."""
        rows = np.array([window.row, window.row + window.height], np.int32)
        band = self[slice(*np.searchsorted(self.row, rows))]
        start = np.maximum(band.start, window.col)
        stop = np.minimum(band.stop, window.col + window.width)
        return Runs(band.row, start, stop, band.value)[np.flatnonzero(stop > start)]

    def cut(self, size: int) -> "Runs":
        """The same runs, broken at every multiple of `size` columns."""
        first = self.start // size
        run, cell = spread(first, (self.stop - 1) // size - first + 1)
        start = np.maximum(self.start[run], cell * size)
        stop = np.minimum(self.stop[run], (cell + 1) * size)
        return Runs.of(self.row[run], start, stop, self.value[run])

    def cells(self, size: int) -> Array:
        """A key for the square of `size` in which each run starts."""
        return (self.row // size).astype(np.int64) * _ROW_STRIDE + self.start // size

    def tiles(self, size: int) -> Iterator["Runs"]:
        """The runs in each square of `size` that has any, row by row."""
        pieces = self.cut(size)
        return (pieces[members] for members in groups(pieces.cells(size)))

    def grown(self, margin: int) -> "Runs":
        """The cover of all pixels within `margin` rows and columns."""
        runs = Runs.of(self.row, self.start - margin, self.stop + margin).merged()
        reached = 0
        while reached < margin:  # each step can triple the height
            step = min(2 * reached + 1, margin - reached)
            runs = Runs.join(
                Runs(runs.row + shift, runs.start, runs.stop, runs.value)
                for shift in (-step, 0, step)
            ).merged()
            reached += step
        return runs

    def positions(self, window: Window) -> tuple[Array, Array]:
        """For each pixel of runs inside `window`: its place in the flat window, and its value."""
        first = (self.row - window.row).astype(np.int64) * window.width + self.start - window.col
        run, places = spread(first, self.lengths)
        return places, self.value[run]

    def paint(self, window: Window, dtype: type) -> Array:
        """Runs inside `window` as an array. Later runs lie on top."""
        array: Array = np.full(window.height * window.width, UNLABELLED, dtype)
        places, values = self.positions(window)
        array[places] = values
        return array.reshape(window.shape)

    def mask(self, window: Window) -> Mask:
        """The pixels in `window` of a cover, or of the merged runs of one value."""
        runs = self.clipped(window)
        first = (runs.row - window.row).astype(np.int64) * window.width + runs.start - window.col
        ends = np.column_stack([first, first + runs.lengths]).ravel()
        lengths = np.diff(ends, prepend=0, append=window.height * window.width)
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(window.shape)

    def _keys(self) -> tuple[Array, Array]:
        origin = self.row.astype(np.int64) * _ROW_STRIDE
        return origin + self.start, origin + self.stop
