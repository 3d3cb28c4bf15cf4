"""The regions of a mask: its connected patches, with the large ones cut into blocks."""

import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tussock.arrays import Array
from tussock.labels.runs import Runs, spread

_SMALLEST_CUT, _LARGEST_CUT = 16, 256
_PIECES_ACROSS = 8


def find_patches(runs: Runs) -> tuple[Runs, Array]:
    """From runs of class indices: runs of patch numbers, and each patch's class."""
    if not len(runs):
        return runs, runs.value
    runs = runs.merged()
    count, patch = connect(runs, corners=True)
    class_of = np.zeros(count, np.int32)
    class_of[patch] = runs.value
    runs = runs.valued(patch)
    # Pieces of a small scene must be small too, or there would be nothing to hold out.
    fitting = math.sqrt(math.prod(runs.window.shape)) / _PIECES_ACROSS
    size = int(np.clip(2 ** round(math.log2(fitting)), _SMALLEST_CUT, _LARGEST_CUT))
    top, left, bottom, right = runs.boxes(count)
    large = (np.maximum(bottom - top, right - left) > 2 * size)[patch]
    pieces = runs[large].cut(size)
    cells, cell = np.unique(pieces.cells(size), return_inverse=True)
    keys, piece = np.unique(pieces.value.astype(np.int64) * len(cells) + cell, return_inverse=True)
    class_of = np.concatenate([class_of, class_of[keys // max(len(cells), 1)]])
    runs = Runs.join([runs[~large], pieces.valued(count + piece)])
    used, number = np.unique(runs.value, return_inverse=True)
    return runs.valued(number), class_of[used]


def connect(runs: Runs, *, corners: bool) -> tuple[int, Array]:
    """Number the groups of merged runs of one value that share a side, or else `corners`."""
    starts, stops, row_length = runs.line()
    first = np.searchsorted(stops, starts + row_length, side="left" if corners else "right")
    last = np.searchsorted(starts, stops + row_length, side="right" if corners else "left")
    upper, lower = spread(first, last - first)
    links = coo_array((np.ones(len(upper), bool), (upper, lower)), shape=(len(runs),) * 2)
    return connected_components(links, directed=False)
