"""Finding the ground among the lowest points of an unclassified cloud or a surface model.

The lowest point in each large square is surely ground. Squares are then halved, and the lowest
point of each joins the ground if it lies close enough to the surface through those found so far.
This is Axelsson's progressive densification, with a smooth surface in place of triangles.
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
_PIT = 0.8  # metres


def find_ground(lows: Floats, metres: float) -> Mask:
    """Which of `lows`, samples of at most one point in each cell of `metres`, are ground."""
    ground = np.zeros(lows.shape[1:], bool)
    present = (lows[0] > 0) & ~_pits(lows)
    if present.any():
        left, top, width, height = cv2.boundingRect(present.view(np.uint8))
        box = slice(top, top + height), slice(left, left + width)
        ground[box] = _densify(lows[:, *box], present[box], metres)
    return ground


def _densify(lows: Floats, present: Mask, metres: float) -> Mask:
    rows, cols = np.nonzero(present)
    # Even a small plot needs several seeds, or its slope would be unknown.
    size = max(min(WIDEST_OBJECT / metres, max(present.shape) / 2), 1)
    squares = _squares(rows, cols, present.shape, size)
    cover = np.bincount(squares)
    # A sliver at the edge of the flight may hold nothing but canopy.
    seeds = _lowest(squares, lows[3, rows, cols]) & (cover[squares] >= 0.3 * cover.max())
    ground = np.zeros_like(present)
    ground[rows[seeds], cols[seeds]] = True
    above = residuals(lows, interpolate(lows * ground))[rows, cols]
    for step in np.geomspace(size, 1, math.ceil(math.log2(size)) + 1):
        squares = _squares(rows, cols, present.shape, step)
        for _ in range(_ROUNDS):
            close = above < _ROUGHNESS + _RISE * step * metres
            joining = close & _lowest(squares, above) & ~ground[rows, cols]
            if not joining.any():
                break
            ground[rows[joining], cols[joining]] = True
            above = residuals(lows, interpolate(lows * ground))[rows, cols]
    return ground


def _squares(rows: Array, cols: Array, shape: tuple[int, ...], size: float) -> Array:
    """Numbers of squares of about `size` cells that divide `shape` evenly."""
    down, across = (max(round(length / size), 1) for length in shape)
    return rows * down // shape[0] * across + cols * across // shape[1]


def _lowest(squares: Array, values: Array) -> Mask:
    least = np.full(squares.max() + 1, np.inf, values.dtype)
    np.minimum.at(least, squares, values)
    return values == least[squares]


def _pits(lows: Floats) -> Mask:
    """Single cells well below an even surface: false echoes, which would be taken for seeds.

    A true return from under a canopy is as far below its neighbours, but they are uneven.
    """
    ring = np.ones((3, 3), np.uint8)
    ring[1, 1] = 0
    z = np.where(lows[0] > 0, lows[3], np.float32(1e9))
    least, most = cv2.erode(z, ring), cv2.dilate(z, ring)
    depth = least - z
    return (depth > _PIT) & (most - least < np.minimum(depth, 1.5)) & (most < 1e9)
