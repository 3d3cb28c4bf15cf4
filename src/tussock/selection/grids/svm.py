"""One-against-one RBF support vector machines over the grid of C and gamma.

The dual problem and the stopping rule are LIBSVM's (Fan, Chen and Lin 2005), so predictions are
scikit-learn's but for rows within the solver's tolerance of a boundary. The time is saved by
computing each kernel once, starting each C from the solution before, and iterating on a small
block of the kernel that stays in the processor's cache.

The kernels use plain loops, since each NumPy expression takes numba up to two seconds to compile.
"""

import numpy as np
from numba import njit

from tussock.arrays import Array

COSTS = (40.0, 60.0, 80.0, 100.0, 120.0, 140.0)
GAMMAS = ("scale", 0.5, 0.1, 0.01, 0.001)
_TOLERANCE = 1e-3
_BLOCK = 64  # a power of two, since a position in the block is packed into a float's last bits
_FAR = np.float32(1e30)


def gamma_value(gamma: float | str, train: Array) -> float:
    if isinstance(gamma, str):
        return float(1 / (train.shape[1] * train.var())) if train.var() else 1.0
    return gamma


def svm_grid(train: Array, classes: Array, distances: Array) -> Array:
    """Predicted classes as (settings, test rows), with gamma varying fastest.

    The training rows are sorted by class. `distances` holds their squared distances to the
    training rows and then to the test rows, in float32.
    """
    starts = np.searchsorted(classes, np.arange(classes.max() + 2))
    kernel = np.empty_like(distances)
    predicted = []
    for gamma in GAMMAS:
        np.multiply(distances, np.float32(-gamma_value(gamma, train)), out=kernel)
        # Subnormal numbers are slow, and count for nothing here.
        np.exp(np.maximum(kernel, -40, out=kernel), out=kernel)
        predicted.append(_vote(kernel, starts, np.array(COSTS)).argmax(axis=2))
    return np.stack(predicted, axis=1).reshape(len(COSTS) * len(GAMMAS), -1)


@njit(cache=True, nogil=True)
def _vote(kernel: Array, starts: Array, costs: Array) -> Array:
    trained, tested = len(kernel), kernel.shape[1] - len(kernel)
    votes = np.zeros((len(costs), tested, len(starts) - 1), np.int32)
    decision = np.empty(tested)
    for first in range(len(starts) - 1):
        for second in range(first + 1, len(starts) - 1):
            positives = starts[first + 1] - starts[first]
            rows = np.empty(positives + starts[second + 1] - starts[second], np.int64)
            for place in range(len(rows)):
                rows[place] = place + (
                    starts[first] if place < positives else starts[second] - positives
                )
            # A weight is sign × alpha / C, and `output` is the kernel times the weights. Both
            # carry over to the next C, where the rows at their bound mostly stay there.
            weights, output = np.zeros(len(rows)), np.zeros(len(rows))
            for index, cost in enumerate(costs):
                offset = _solve(kernel, rows, positives, cost, weights, output)
                decision[:] = offset
                for place, weight in enumerate(weights):
                    if weight:
                        _add(decision, cost * weight, kernel[rows[place], trained:])
                for row in range(tested):
                    votes[index, row, first if decision[row] > 0 else second] += 1
    return votes


@njit(cache=True, nogil=True, fastmath=True)
def _add(total: Array, factor: float, values: Array) -> None:
    for place in range(len(total)):
        total[place] += factor * values[place]


@njit(cache=True, nogil=True)
def _solve(
    kernel: Array, rows: Array, positives: int, cost: float, weights: Array, output: Array
) -> float:
    """Bring `weights` and `output` to the optimum for this cost, and return the intercept."""
    slope, rising, falling = np.empty(len(rows)), np.empty(len(rows)), np.empty(len(rows))
    block, middle = np.empty(0, np.int64), 0.0
    for _ in range(100_000):
        top, bottom = -np.inf, np.inf
        for row in range(len(rows)):
            low = _least_weight(row, positives)
            slope[row] = (2 * low + 1) - cost * output[row]
            rising[row] = slope[row] if weights[row] < low + 1 else -np.inf
            falling[row] = -slope[row] if weights[row] > low else -np.inf
            top, bottom = max(top, rising[row]), min(bottom, -falling[row])
        middle = (top + bottom) / 2
        if top - bottom < _TOLERANCE:
            break
        block = _next_block(rising, falling, block)
        size = len(block)
        moved, lows, slopes = np.empty(size), np.empty(size), np.empty(size, np.float32)
        for place in range(size):
            row = int(block[place])
            moved[place], lows[place] = weights[row], _least_weight(row, positives)
            # Centred, so that float32 resolves the differences between slopes.
            slopes[place] = slope[row] - middle
        gap = max((top - bottom) / 10, _TOLERANCE / 2)
        _optimise(_square(kernel, rows, block), slopes, moved, lows, cost, gap)
        for place in range(len(block)):
            change = moved[place] - weights[block[place]]
            if change != 0:
                weights[block[place]] = moved[place]
                line = kernel[rows[block[place]]]
                _add(output[:positives], change, line[rows[0] :])
                _add(output[positives:], change, line[rows[positives] :])
    total, free = 0.0, 0
    for row in range(len(rows)):
        if min(rising[row], falling[row]) > -np.inf:
            total, free = total + slope[row], free + 1
    return total / free if free else middle


@njit(cache=True, nogil=True)
def _least_weight(place: int, positives: int) -> float:
    """The greatest is 1 more."""
    return 0.0 if place < positives else -1.0


@njit(cache=True, nogil=True)
def _square(kernel: Array, rows: Array, block: Array) -> Array:
    square = np.empty((len(block), len(block)), np.float32)
    for one in range(len(block)):
        line = kernel[rows[block[one]]]
        for other in range(one + 1):
            square[one, other] = square[other, one] = line[rows[block[other]]]
    return square


@njit(cache=True, nogil=True)
def _next_block(rising: Array, falling: Array, previous: Array) -> Array:
    """The worst violators of either kind, then the previous block, its free rows first."""
    if len(rising) <= _BLOCK:
        return np.arange(len(rising))
    fresh = _BLOCK // 4 if len(previous) else _BLOCK // 2
    wanted = (_largest(rising, fresh), _largest(falling, fresh), previous, previous)
    taken = np.zeros(len(rising))
    block, size = np.empty(_BLOCK, np.int64), 0
    for turn, places in enumerate(wanted):
        for place in places:
            waits = turn == 2 and min(rising[place], falling[place]) == -np.inf
            if size < _BLOCK and not (waits or taken[place]):
                block[size], taken[place] = place, True
                size += 1
    return block[:size]


@njit(cache=True, nogil=True)
def _largest(values: Array, count: int) -> Array:
    places, best = np.empty(count, np.int64), np.empty(count)
    places[:], best[:] = 0, -np.inf
    for place, value in enumerate(values):
        if value > best[count - 1]:
            rank = count - 1
            while rank and value > best[rank - 1]:
                places[rank], best[rank] = places[rank - 1], best[rank - 1]
                rank -= 1
            places[rank], best[rank] = place, value
    return places


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _optimise(
    kernel: Array, slope: Array, weights: Array, low: Array, cost: float, gap: float
) -> None:
    """Sequential minimal optimisation within a block, until its slopes agree to within `gap`."""
    size, zero, tiny = len(slope), np.float32(0), np.float32(1e-12)
    capped, floored = np.empty(size, np.float32), np.empty(size, np.float32)

    def mark_bounds(place: int | np.int32) -> None:
        capped[place] = zero if weights[place] < low[place] + 1 else _FAR
        floored[place] = zero if weights[place] > low[place] else _FAR

    for place in range(size):
        mark_bounds(place)
    for _ in range(100 * _BLOCK):
        best = _key(-_FAR, 0)
        for place in range(size):
            best = max(best, _key(slope[place] - capped[place], place))
        up = best & (_BLOCK - 1)
        line, top = kernel[up], slope[up] - capped[up]
        best = widest = np.int32(0)
        for place in range(size):
            rise = max(top - (slope[place] + floored[place]), zero)
            widest = max(widest, _key(rise, 0))
            best = max(best, _key(rise * rise / max(np.float32(1) - line[place], tiny), place))
        if widest <= _key(np.float32(gap), 0):
            break
        down = best & (_BLOCK - 1)
        step = (top - slope[down]) / (2 * cost * max(1 - line[down], tiny))
        room_up, room_down = low[up] + 1 - weights[up], weights[down] - low[down]
        step = min(step, room_up, room_down)
        weights[up] = low[up] + 1 if step == room_up else weights[up] + step
        weights[down] = low[down] if step == room_down else weights[down] - step
        mark_bounds(up)
        mark_bounds(down)
        change, other = np.float32(step * cost), kernel[down]
        for place in range(size):
            slope[place] -= change * (line[place] - other[place])


@njit(cache=True, nogil=True)
def _key(value: np.float32, place: int) -> np.int32:
    """An integer that sorts as `value` does, with `place` in its last bits.

    The maximum of such keys compiles to vector instructions, where an argmax does not.
    """
    bits = np.float32(value).view(np.int32)
    return np.int32((bits ^ ((bits >> 31) & 0x7FFFFFFF)) & ~(_BLOCK - 1) | place)
