"""Five statistics of the grey-level co-occurrence matrix (Haralick 1973).

The matrix is symmetric, counts a pair only where both pixels have data, and is taken in four
directions whose statistics are averaged. Every statistic follows from seven sums over the pairs.
"""

import math
from functools import cache

import numpy as np

from tussock.arrays import Array
from tussock.layers.layer import STATISTICS, Statistic


def offsets(distance: int) -> tuple[tuple[int, int], ...]:
    """Rows and columns from a pixel to its partner at 0°, 45°, 90° and 135°."""
    diagonal = round(distance * math.sqrt(0.5))
    return (0, distance), (diagonal, diagonal), (distance, 0), (diagonal, -diagonal)


def count_pairs(grey: Array, levels: int, distance: int, margin: int = 0) -> Array:
    """Counts of shape (4, levels, levels), from grey levels with -1 outside the region.

    A pair belongs to the top left corner of the box around it, and those in the `margin` are not
    counted. So the counts of neighbouring pieces, each with a margin of `distance`, add up.
    """
    core = slice(margin, len(grey) - margin), slice(margin, grey.shape[1] - margin)
    counts = []
    for offset in offsets(distance):
        first, second = (side[core].astype(np.intp) for side in pixel_pairs(grey, offset))
        codes = (first * levels + second)[(first >= 0) & (second >= 0)]
        counts.append(np.bincount(codes, minlength=levels**2).reshape(levels, levels))
    return np.stack(counts)


def pixel_pairs(grey: Array, offset: tuple[int, int]) -> tuple[Array, Array]:
    """The two pixels of every pair, placed at the top left corner of the box around them."""
    down, across = offset[0], abs(offset[1])
    height, width = max(len(grey) - down, 0), max(grey.shape[1] - across, 0)
    left, right = slice(0, width), slice(across, across + width)
    upper, lower = (left, right) if offset[1] >= 0 else (right, left)
    return grey[:height, upper], grey[down : down + height, lower]


def region_texture(counts: Array) -> dict[Statistic, float]:
    """The statistics of `count_pairs`, over the directions that have a pair; NaN if none has."""
    terms, upper = _terms(counts.shape[1])
    unordered = (counts + counts.transpose(0, 2, 1)) * upper
    crowding = (unordered * np.log2(np.maximum(unordered, 1))).sum(axis=(1, 2))
    sums = np.column_stack([counts.reshape(len(counts), -1) @ terms, crowding])
    found = [statistics_of(*direction) for direction in sums.tolist() if direction[0]]
    means = np.mean(found, axis=0) if found else np.full(len(STATISTICS), np.nan)
    return dict(zip(STATISTICS, means.tolist(), strict=True))


@cache
def _terms(levels: int) -> tuple[Array, Array]:
    """What each cell adds to the first six sums, and weights that take each unordered pair once."""
    first, second = np.indices((levels, levels), dtype=np.float64)
    total = first + second
    terms = np.stack([total**0, total, total**2, total**3, (first - second) ** 2, first == second])
    return terms.reshape(len(terms), -1).T, (first < second) + (first == second) / 2


def statistics_of(
    pairs: float,
    totals: float,
    squares: float,
    cubes: float,
    contrasts: float,
    equals: float,
    crowding: float,
) -> tuple[float, float, float, float, float]:
    """`STATISTICS` from the sums over pairs (i, j) of 1, i+j, its square and cube, (i-j)², i == j.

    `crowding` is Σ c·log₂c over the counts c of unordered pairs.
    """
    along, across = pairs * squares - totals * totals, pairs * contrasts
    share = 1 / pairs
    mean = totals * share
    return (
        (along - across) / (along + across) if along + across > 0 else 1.0,
        max(math.log2(2 * pairs) - (crowding + equals) * share, 0.0),
        mean,
        (cubes - 3 * mean * squares) * share + 2 * mean * mean * mean,
        contrasts * share,
    )
