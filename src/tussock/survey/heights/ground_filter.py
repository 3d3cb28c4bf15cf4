"""Finding the ground among the lowest points of an unclassified cloud or a surface model.

The lowest point in each large square is surely ground. Squares are then halved, and the lowest
point of each joins the ground if it lies close enough to the surface through those found so far.
This is Axelsson's progressive densification, with a smooth surface in place of triangles.
That alone would cut off knolls and cliff tops, so even surfaces that are largely ground are then
taken whole.
"""

import math

import cv2
import numpy as np

from tussock.arrays import Array, Floats, Mask
from tussock.survey.heights.interpolation import interpolate, residuals

WIDEST_OBJECT = 32.0
"""Metres. A roof or closed canopy that fills such a square is taken for ground."""

_ROUGHNESS, _RISE = 0.15, 0.12  # a step may climb this many metres, plus this share of its length
_ROUNDS = 3
_PIT, _BUMP = 0.6, 0.06  # metres


def find_ground(lows: Floats, metres: float) -> Mask:
    """Which of `lows`, samples of at most one point in each cell of `metres`, are ground."""
    ground = np.zeros(lows.shape[1:], bool)
    left, top, width, height = cv2.boundingRect((lows[0] > 0).view(np.uint8))
    if width:
        box = slice(top, top + height), slice(left, left + width)
        lows = lows[:, *box]
        ground[box] = _densify(lows * ~_pits(lows), metres)
    return ground


def _densify(lows: Floats, metres: float) -> Mask:
    present = lows[0] > 0
    rows, cols = np.nonzero(present)
    # Even a small plot needs several seeds, or its slope would be unknown.
    size = max(min(WIDEST_OBJECT / metres, max(present.shape) / 2), 1)
    squares = _squares(rows, cols, present.shape, size)
    cover = np.bincount(squares)
    # A sliver at the edge of the flight may hold nothing but canopy.
    seeds = _lowest(squares, lows[3, rows, cols]) & (cover[squares] >= 0.3 * cover.max())
    ground = np.zeros_like(present)
    ground[rows[seeds], cols[seeds]] = True
    for step in np.geomspace(size, 1, math.ceil(math.log2(size)) + 1):
        if step == 1:
            ground |= _even_with(ground, lows)
        squares = _squares(rows, cols, present.shape, step)
        for _ in range(_ROUNDS):
            above = residuals(lows, interpolate(lows * ground))[rows, cols]
            close = above < _ROUGHNESS + _RISE * step * metres
            joining = close & _lowest(squares, above) & ~ground[rows, cols]
            if not joining.any():
                break
            ground[rows[joining], cols[joining]] = True
    return ground


def _squares(rows: Array, cols: Array, shape: tuple[int, ...], size: float) -> Array:
    """Numbers of squares of about `size` cells that divide `shape` evenly."""
    down, across = (max(round(length / size), 1) for length in shape)
    return rows * down // shape[0] * across + cols * across // shape[1]


def _lowest(squares: Array, values: Array) -> Mask:
    least = np.full(squares.max() + 1, np.inf, values.dtype)
    np.minimum.at(least, squares, values)
    return values == least[squares]


def _even_with(ground: Mask, lows: Floats) -> Mask:
    """The unbroken, even surfaces of which a good part is ground. A crown's edge is a break."""
    present = lows[0] > 0
    even = present & (np.abs(residuals(lows, interpolate(lows))) < _BUMP)
    inland = cv2.erode(even.view(np.uint8), np.ones((3, 3), np.uint8))
    _, surfaces = cv2.connectedComponents(inland, connectivity=4)
    numbers = surfaces.ravel()
    taken = np.bincount(numbers, ground.ravel()) > 0.15 * np.bincount(numbers)
    taken[0] = False
    return taken[np.asarray(surfaces, np.intp)]


def _pits(lows: Floats) -> Mask:
    """Odd cells well below an even surface: false echoes, which would be taken for seeds.

    A true return from under a canopy is as far below its neighbours, but they are uneven.
    """
    present = lows[0] > 0
    z = np.where(present, lows[3], interpolate(lows))
    # Padding by reflection through the edge keeps a slope's median true out to the last cell.
    median = cv2.medianBlur(np.pad(z, 2, "reflect", reflect_type="odd"), 5)[2:-2, 2:-2]
    depth = median - z
    even = present & (np.abs(depth) < _PIT / 3)
    around, even_around = (cv2.blur(mask.astype(np.float32), (7, 7)) for mask in (present, even))
    return (depth > _PIT) & (even_around > 0.6 * around)
