"""Sample windows of two images, spread over the ground that both cover."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tussock.arrays import Array, Floats
from tussock.grid import Grid, Window
from tussock.survey.source import Source

REACH = 96
"""Pixels searched in each direction: far enough to see the rivals of any small offset."""

_COUNT = 9
_SMALLEST, _LARGEST = 32, 192
_LONGEST_READ = 1536  # pixels of the finer image along a window
_LATTICE = 8
_BACKGROUND = 8.0  # pixels; broader changes of brightness say little about position


@dataclass(frozen=True)
class Patch:
    """A window of the reference, and the same of the moving image with `REACH` around it."""

    window: Window
    reference: Floats
    moving: Floats

    @property
    def corner(self) -> complex:
        return complex(self.window.col, self.window.row)

    @property
    def centre(self) -> complex:
        return self.corner + complex(self.window.width, self.window.height) / 2


def sample_windows(
    grid: Grid, overlap: Window, ratio: float, sources: Sequence[tuple[Source, int]]
) -> list[Window]:
    """Up to nine windows that share no pixel, far apart, where all the sources have data."""
    shorter, longer = sorted(overlap.shape)
    fitting = max(min(shorter // rows, longer // cols) for rows, cols in ((3, 3), (2, 5), (1, 9)))
    side = int(min(_LARGEST, _LONGEST_READ / ratio, fitting))
    if side < _SMALLEST:
        return []
    rows, cols = (
        np.linspace(0, length - side, min(_LATTICE, length // side)).astype(int).tolist()
        for length in overlap.shape
    )
    places = [Window(overlap.row + r, overlap.col + c, side, side) for r in rows for c in cols]
    # The rim of a mosaic is its most distorted part, and often empty.
    inner = [window for window in places if window.intersection(overlap.padded(-1)) == window]
    covered = [window for window in inner if _has_data(grid, window, sources)]
    if len(covered) < _COUNT:
        covered += [w for w in places if w not in inner and _has_data(grid, w, sources)]
    return _spread(covered)


def _has_data(grid: Grid, window: Window, sources: Sequence[tuple[Source, int]]) -> bool:
    probe = grid.crop(Window(window.row + window.height // 2, window.col + window.width // 2, 2, 2))
    return all(np.isfinite(source.read(probe, [band])).any() for source, band in sources)


def _spread(windows: list[Window]) -> list[Window]:
    """The central window, then again and again the one farthest from those taken."""
    if not windows:
        return []
    places = np.array([complex(window.col, window.row) for window in windows])
    taken = [int(np.abs(places - places.mean()).argmin())]
    while len(taken) < min(_COUNT, len(windows)):
        taken.append(int(np.abs(places[:, None] - places[taken]).min(axis=1).argmax()))
    return [windows[index] for index in taken]


def read_detail(source: Source, grid: Grid, bands: Sequence[int]) -> list[Floats]:
    """The fine detail of each band, with NaN for no data."""
    return [_detail(values) for values in source.read(grid, bands)]


def _detail(values: Floats) -> Floats:
    valid = np.isfinite(values)
    if not valid.any():
        return values
    filled = np.where(valid, values - np.median(values[valid]), np.float32(0))

    def blurred(sigma: float) -> Array:
        weight = cv2.GaussianBlur(valid.astype(np.float32), (0, 0), sigma)
        return cv2.GaussianBlur(filled, (0, 0), sigma) / np.maximum(weight, 1e-6)

    # Two images cut along one outline would otherwise match by the outline.
    inside = cv2.erode(valid.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
    return np.where(inside, blurred(0.8) - blurred(_BACKGROUND), np.float32("nan"))
