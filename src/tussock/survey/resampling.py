"""Values on one grid, carried onto another.

Finer pixels are interpolated and coarser ones averaged, from valid neighbours alone. A pixel has
data where its centre, or when coarsening half its area, does. A value depends on the pixel's
place and never on the window that it is read in, so chunks meet without seams.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from tussock.arrays import Array, Floats
from tussock.grid import Grid, Window, transformer

ReadWindow = Callable[[Window], Floats]
Filter = Callable[[Floats], Floats]
Taps = tuple[Array, Floats]
"""For each output position the first input, and (taps, outputs) weights from there on."""

_MOST_VALUES = 12_000_000
# Positions are rounded to this part of a pixel, which hides the rounding in a window's origin.
_STEPS = 4096


def resample(read: ReadWindow, own: Grid, target: Grid, count: int) -> Floats:
    """`count` bands on `target`. `read` is given windows that lie within `own`."""
    if window := own.window_of(target):
        return read_padded(read, own.window, window, count)
    around = own.window_around(target)
    needed = around and around.padded(1).intersection(own.window)
    if needed is None:
        return no_data(count, target.shape)
    if needed.height * needed.width * count > _MOST_VALUES and max(target.shape) > 1:
        values = no_data(count, target.shape)
        for part in target.window.split(math.ceil(max(target.shape) / 2)):
            values[:, *part.slices_in(target.window)] = resample(
                read, own, target.crop(part), count
            )
        return values
    upright = not any(grid.transform.b or grid.transform.d for grid in (own, target))
    if upright and not _needs_projecting(own, target):
        return _by_axis(read, own, target, count)
    return _by_pixel(read, own, target, count)


def no_data(count: int, shape: tuple[int, int]) -> Floats:
    return np.full((count, *shape), np.nan, np.float32)


def read_padded(read: ReadWindow, whole: Window, window: Window, count: int) -> Floats:
    inside = window.intersection(whole)
    if inside == window:
        return read(window)
    values = no_data(count, window.shape)
    if inside:
        values[:, *inside.slices_in(window)] = read(inside)
    return values


def _needs_projecting(own: Grid, target: Grid) -> bool:
    return own.crs is not None and target.crs is not None and own.crs != target.crs


def _rounded(positions: Array) -> Array:
    return np.rint(positions * _STEPS) / _STEPS


def _from_valid(values: Floats, blend: Filter, cover: Filter) -> Floats:
    """Blend values and their mask apart, so that no data neither spreads nor leaks in."""
    missing = np.isnan(values)
    if not missing.any():
        return blend(values)
    values[missing] = 0
    if (missing == missing[0]).all():
        missing = missing[:1]
    present = (~missing).astype(np.float32)
    weight = blend(present)
    weight[(weight if cover is blend else cover(present)) < 0.5] = np.nan
    blended = blend(values)
    blended /= weight
    return blended


def _by_axis(read: ReadWindow, own: Grid, target: Grid, count: int) -> Floats:
    """Rows and columns are parallel on both grids, so each axis is resampled by itself."""
    ours, theirs = own.transform, target.transform
    rows, row_cover = _taps((theirs.f - ours.f) / ours.e, theirs.e / ours.e, target.height)
    cols, col_cover = _taps((theirs.c - ours.c) / ours.a, theirs.a / ours.a, target.width)
    top, left = int(rows[0].min()), int(cols[0].min())
    bottom, right = int(rows[0].max()) + len(rows[1]), int(cols[0].max()) + len(cols[1])
    window = Window(top, left, bottom - top, right - left)
    if window.height * window.width * count > 4 * _MOST_VALUES:  # mostly beyond the image
        window = window.intersection(own.window.padded(1)) or Window(-1, -1, 1, 1)

    def apply(rows: Taps, cols: Taps, values: Floats) -> Floats:
        down = partial(_along, first=rows[0] - window.row, weights=rows[1][..., None], axis=0)
        across = partial(_along, first=cols[0] - window.col, weights=cols[1], axis=1)
        result = np.empty((len(values), *target.shape), np.float32)
        for band, out in zip(values, result, strict=True):
            # Gathering columns is the slow step, so it is done where there are fewer rows.
            if abs(theirs.e) < abs(ours.e):
                down(across(band), out=out)
            else:
                across(down(band), out=out)
        return result

    blend = partial(apply, rows, cols)
    same = rows is row_cover and cols is col_cover
    cover = blend if same else partial(apply, row_cover, col_cover)
    return _from_valid(read_padded(read, own.window, window, count), blend, cover)


def _taps(origin: float, step: float, size: int) -> tuple[Taps, Taps]:
    """The weights for values, and those that say whether a pixel has data."""
    step = float(f"{step:.12g}")
    centres = _rounded(origin + step * (np.arange(size) + 0.5))
    length = float(f"{abs(step):.6g}")
    if length <= 1:
        first = np.floor(centres - 0.5)
        second = centres - 0.5 - first
        nearest = np.floor(centres).astype(np.intp), np.ones((1, size), np.float32)
        return (first.astype(np.intp), np.array([1 - second, second], np.float32)), nearest
    starts = centres - length / 2
    first = np.floor(starts)
    edges = first + np.arange(math.ceil((starts - first).max() + length) + 1)[:, None]
    # Binary fractions, so that the weights sum to exactly one in float32.
    shares = np.rint(np.clip((edges - starts) / length, 0, 1) * 2**22) / 2**22
    box = first.astype(np.intp), np.diff(shares, axis=0).astype(np.float32)
    return box, box


def _along(
    band: Floats, *, first: Array, weights: Floats, axis: int, out: Floats | None = None
) -> Floats:
    total = np.take(band, first, axis, out=out, mode="clip")
    total *= weights[0]
    for offset, weight in enumerate(weights[1:], 1):
        term = np.take(band, first + offset, axis, mode="clip")
        term *= weight
        total += term
    return total


def _by_pixel(read: ReadWindow, own: Grid, target: Grid, count: int) -> Floats:
    """Between grids that are turned or differently projected: average first, then interpolate."""
    ratio = _coarsening(own, target)
    middle = own.coarsened(ratio)
    around = middle.window_around(target)
    # A rim of no data stands for everything beyond the image.
    window = around and around.padded(2).intersection(middle.window.padded(2))
    if window is None:
        return no_data(count, target.shape)
    values = resample(read, own, middle.crop(window), count)
    cols, rows = _positions(middle, target)
    cols = np.clip(cols - (window.col + 0.5), 0, window.width - 2)
    rows = np.clip(rows - (window.row + 0.5), 0, window.height - 2)
    left, top = cols.astype(np.intp), rows.astype(np.intp)
    across, down = (cols - left).astype(np.float32), (rows - top).astype(np.float32)
    corner = top * window.width + left

    def blend(values: Floats) -> Floats:
        result = np.empty((len(values), *target.shape), np.float32)
        for band, out in zip(values.reshape(len(values), -1), result, strict=True):
            upper, lower = (
                _between(band[start:].take(corner), band[start + 1 :].take(corner), across)
                for start in (0, window.width)
            )
            out[:] = _between(upper, lower, down)
        return result

    def nearest(values: Floats) -> Floats:
        places = corner + (across >= 0.5) + (down >= 0.5) * window.width
        return values.reshape(len(values), -1).take(places, axis=1)

    return _from_valid(values, blend, nearest)


def _between(first: Floats, second: Floats, share: Floats) -> Floats:
    second -= first
    second *= share
    second += first
    return second


def _coarsening(own: Grid, target: Grid) -> float:
    """How many of its own pixels a source averages along each side before it is interpolated.

    Measured at the source's centre, so that every window gets the same answer.
    """
    xs, ys = own.to_map(own.width / 2 + np.array([0, 8, 0]), own.height / 2 + np.array([0, 0, 8]))
    if _needs_projecting(own, target):
        xs, ys = transformer(own.crs, target.crs).transform(xs, ys)
    area = abs((xs[1] - xs[0]) * (ys[2] - ys[0]) - (xs[2] - xs[0]) * (ys[1] - ys[0])) / 64
    ratio = math.sqrt(abs(target.transform.determinant) / area)
    return max(1, math.floor(ratio + 0.4)) if math.isfinite(ratio) else 1


def _positions(own: Grid, target: Grid) -> tuple[Array, Array]:
    """Columns and rows on `own` of the centres of the target's pixels."""
    step = max(target.shape)
    if _needs_projecting(own, target):
        # Projections bend with the Earth's radius: between nodes this close the error is 1e-5 px.
        step = min(64, max(1, int(math.sqrt(500 / (target.resolution or 1)))))
    nodes = [np.arange(0, size + step, step) + 0.5 for size in (target.width, target.height)]
    xs, ys = target.to_map(*np.meshgrid(*nodes))
    if _needs_projecting(own, target):
        xs, ys = np.nan_to_num(transformer(target.crs, own.crs).transform(xs, ys), posinf=1e12)

    def spread(values: Array, size: int) -> Array:
        node, rest = np.divmod(np.arange(size), step)
        result = np.diff(values, axis=0)[node]
        result *= (rest / step)[:, None]
        result += values[node]
        return result

    cols, rows = (
        _rounded(spread(np.ascontiguousarray(spread(at.T, target.width).T), target.height))
        for at in own.to_pixels(xs, ys)
    )
    return cols, rows
