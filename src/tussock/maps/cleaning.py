"""A minimum mapping unit: small patches give way to the large ones around them.

A patch is a set of pixels of one class that share sides. Large patches grow, one pixel a step,
into the small ones. So every changed pixel joins a large patch, and a pixel depends only on its
surroundings, which lets any window be cleaned alone with the result of cleaning the whole map.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from tussock.arrays import UNLABELLED, Array
from tussock.errors import InputError
from tussock.grid import Grid, Window

LARGEST_UNIT = 1_000_000
"""In pixels. The ground that must be read around a window grows with it."""
_FARTHEST_GROWTH = 512

# While growing, a pixel holds a class index, UNLABELLED, or one of these.
_SMALL = -2
_UNKNOWN = np.iinfo(np.int16).max  # it depends on what lies outside the part that was read


def unit_in_pixels(min_area: float, grid: Grid) -> int:
    """`min_area` is in square metres, or in pixels for an image without georeferencing."""
    pixels = min_area / (grid.resolution or 1) ** 2
    if not 0 <= pixels <= LARGEST_UNIT:
        raise InputError(
            f"--min-area {min_area:g} is {pixels:,.0f} pixels, and must be from 0 to "
            f"{LARGEST_UNIT:,}. For a larger unit, map at a coarser --resolution."
        )
    return math.ceil(pixels - 1e-6)


def clean_window(
    read: Callable[[Window], Array], extent: Window, window: Window, unit: int
) -> Array:
    """The class indices of `window`, without patches of fewer than `unit` pixels.

    `read` gives class indices, or UNLABELLED, for any window inside `extent`. A small patch with
    no large one in reach, such as an island in no data, stays.
    """
    margin = 2 * math.isqrt(unit) + 8
    while True:
        context = window.padded(margin).intersection(extent) or window
        classes = read(context).astype(np.int16)
        inner = window.slices_in(context)
        grown = _grow(_mark(classes, context, extent, unit))[inner]
        if not (grown == _UNKNOWN).any():
            return np.where(grown == _SMALL, classes[inner], grown)
        margin *= 2


def _mark(classes: Array, context: Window, extent: Window, unit: int) -> Array:
    """The classes, with small patches marked, and those that may or may not be small."""
    cut = np.zeros(classes.shape, bool)
    cut[0] |= context.row > extent.row
    cut[-1] |= context.row + context.height < extent.row + extent.height
    cut[:, 0] |= context.col > extent.col
    cut[:, -1] |= context.col + context.width < extent.col + extent.width
    marked = classes.copy()
    for index in np.flatnonzero(np.bincount(classes[classes != UNLABELLED])):
        members = classes == index
        count, patches = cv2.connectedComponents(members.view(np.uint8), connectivity=4)
        own = patches[members]
        marks = np.full(count, _SMALL, np.int16)
        marks[patches[cut]] = _UNKNOWN
        marks[np.bincount(own, minlength=count) >= unit] = index
        marked[members] = marks[own]
    return marked


def _grow(marked: Array) -> Array:
    """Where two classes arrive together the later in the table wins, and _UNKNOWN over any."""
    framed = np.pad(marked, 1, constant_values=UNLABELLED)
    flat = framed.reshape(-1)
    sides = np.array([-1, 1, -framed.shape[1], framed.shape[1]])[:, None]
    waiting = np.flatnonzero(flat == _SMALL)
    for _ in range(_FARTHEST_GROWTH):
        arriving = flat[waiting + sides].max(axis=0)
        reached = waiting[arriving >= 0]
        if not len(reached):
            break
        flat[reached] = arriving[arriving >= 0]
        beside = (reached + sides).ravel()
        waiting = np.unique(beside[flat[beside] == _SMALL])
    return framed[1:-1, 1:-1]
