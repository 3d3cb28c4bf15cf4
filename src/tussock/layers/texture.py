"""The co-occurrence statistics of the window around each pixel, by running sums.

The sums are whole numbers, so a window's value does not depend on where the sliding began.
"""

from collections.abc import Sequence

import numba
import numpy as np

from tussock.arrays import Array, Floats
from tussock.layers.cooccurrence import offsets, pixel_pairs, statistics_of
from tussock.layers.layer import STATISTICS, Statistic

# Σ c·log₂c is kept in fixed point, since a running sum of floats would drift.
_FIXED_POINT = 2.0**32
_statistics = numba.njit(cache=True, nogil=True, error_model="numpy")(statistics_of)


def sliding_texture(
    grey: Array,
    levels: int,
    distance: int,
    window: int,
    statistics: Sequence[Statistic],
    directions: Sequence[int] = (0, 1, 2, 3),
) -> Floats:
    """`region_texture` of the window around each pixel, in shape (statistics, height, width)."""
    before, after = window // 2, (window - 1) // 2
    padded = np.pad(grey, (before, after), constant_values=-1).astype(np.int16, copy=False)
    sums = np.zeros((len(STATISTICS), *grey.shape), np.float32)
    directions_with_pairs = np.zeros(grey.shape, np.float32)
    for direction in directions:
        down, across = offset = offsets(distance)[direction]
        height, width = window - down, window - abs(across)
        if min(height, width) < 1:
            continue
        first, second = map(np.ascontiguousarray, pixel_pairs(padded, offset))
        crowding = np.zeros(grey.shape)
        if "entr" in statistics:
            counts = np.arange(height * width + 2)
            table = np.rint(counts * np.log2(np.maximum(counts, 1)) * _FIXED_POINT).astype(np.int64)
            codes = np.ascontiguousarray(_pair_codes(first, second).T)
            _slide_crowding(codes, levels, height, width, table, np.diff(table), crowding)
        _slide_sums(first, second, height, width, crowding, sums, directions_with_pairs)
    directions_with_pairs[(grey < 0) | (directions_with_pairs == 0)] = np.nan
    return sums[[STATISTICS.index(name) for name in statistics]] / directions_with_pairs


@numba.njit(cache=True, nogil=True)
def _add_row(columns: Array, first: Array, second: Array, sign: float) -> None:
    for x in range(len(first)):
        weight = sign if min(first[x], second[x]) >= 0 else 0.0
        total, step = float(first[x] + second[x]), float(first[x] - second[x])
        columns[x, 0] += weight
        columns[x, 1] += weight * total
        columns[x, 2] += weight * total * total
        columns[x, 3] += weight * total * total * total
        columns[x, 4] += weight * step * step
        columns[x, 5] += weight if step == 0 else 0.0


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _slide_sums(
    first: Array, second: Array, height: int, width: int, crowding: Array, sums: Array, used: Array
) -> None:
    """Add one direction's statistics to `sums`, and 1 to `used`, where the window has a pair."""
    columns = np.zeros((first.shape[1], 6))
    for y in range(height - 1):
        _add_row(columns, first[y], second[y], 1.0)
    for y in range(len(used)):
        _add_row(columns, first[y + height - 1], second[y + height - 1], 1.0)
        pairs = totals = squares = cubes = contrasts = equals = 0.0
        for right in range(len(columns)):
            pairs += columns[right, 0]
            totals += columns[right, 1]
            squares += columns[right, 2]
            cubes += columns[right, 3]
            contrasts += columns[right, 4]
            equals += columns[right, 5]
            x = right - width + 1
            if x < 0:
                continue
            if pairs > 0:
                crowded = crowding[y, x]
                found = _statistics(pairs, totals, squares, cubes, contrasts, equals, crowded)
                for index in range(len(found)):
                    sums[index, y, x] += found[index]
                used[y, x] += 1
            pairs -= columns[x, 0]
            totals -= columns[x, 1]
            squares -= columns[x, 2]
            cubes -= columns[x, 3]
            contrasts -= columns[x, 4]
            equals -= columns[x, 5]
        _add_row(columns, first[y], second[y], -1.0)


@numba.njit(cache=True, nogil=True)
def _pair_codes(first: Array, second: Array) -> Array:
    """A number from 1 for each unordered pair of levels, and 0 where either has no data."""
    codes = np.empty(first.shape, np.uint16)
    for y in range(len(first)):
        for x in range(first.shape[1]):
            low, high = min(first[y, x], second[y, x]), max(first[y, x], second[y, x])
            codes[y, x] = (high * (high + 1) >> 1) + low + 1 if low >= 0 else 0
    return codes


@numba.njit(cache=True, nogil=True)
def _slide_crowding(
    codes: Array, levels: int, height: int, width: int, table: Array, growth: Array, crowding: Array
) -> None:
    """Σ c·log₂c of each window. `codes` is transposed, so a window's column is contiguous.

    `table` holds c·log₂c for every count, and `growth` its rise to the next.
    """
    for y in range(len(crowding)):
        counts = np.zeros(levels * (levels + 1) // 2 + 1, np.uint32)
        running = 0
        for x in range(len(codes)):
            for row in range(np.uint64(y), np.uint64(y + height)):
                code = codes[x, row]
                running += growth[counts[code]]
                counts[code] += 1
            left = x - width + 1
            if left >= 0:
                crowding[y, left] = (running - table[counts[0]]) / _FIXED_POINT
                for row in range(np.uint64(y), np.uint64(y + height)):
                    code = codes[left, row]
                    counts[code] -= 1
                    running -= growth[counts[code]]
