"""Medians over dates and the harmonic fit over months, for arrays with NaN as no data."""

from functools import cache

import numpy as np

from tussock.arrays import Array, Floats

FEWEST_MONTHS = 3
FEWEST_TO_FIT = 8

_MONTHS = np.arange(12)
_ANGLES = 2 * np.pi * (_MONTHS + 0.5) / 12
_TERMS = np.column_stack(
    [np.ones(12), *(wave(order * _ANGLES) for order in (1, 2) for wave in (np.cos, np.sin))]
)


def median(dates: Floats) -> Floats:
    """The median along the first axis. Sorting is several times faster than `np.nanmedian`."""
    if len(dates) == 1:
        return dates[0]
    ordered = np.sort(dates, axis=0)
    count = np.count_nonzero(~np.isnan(dates), axis=0)[None]
    lower = np.take_along_axis(ordered, np.maximum(count - 1, 0) // 2, axis=0)
    upper = np.take_along_axis(ordered, count // 2, axis=0)
    return (lower[0] + upper[0]) / 2


def harmonic_fit(months: Floats) -> Floats:
    """Twelve months, fitted by least squares with a mean and two harmonics of the year.

    A pixel with fewer than eight months is first interpolated linearly around the year, which
    keeps the fit from swinging in the gaps. One with fewer than three has no data.
    """
    flat = months.reshape(12, -1)
    patterns = (~np.isnan(flat) * (1 << _MONTHS).astype(np.uint16)[:, None]).sum(0, np.uint16)
    order = np.argsort(patterns, kind="stable")
    found, starts = np.unique(patterns[order], return_index=True)
    fitted = np.full(flat.shape, np.nan, np.float32)
    for pattern, pixels in zip(found.tolist(), np.split(order, starts[1:]), strict=True):
        if pattern.bit_count() >= FEWEST_MONTHS:
            fitted[:, pixels] = _operator(pattern) @ np.nan_to_num(flat[:, pixels], copy=False)
    return fitted.reshape(months.shape)


@cache
def _operator(pattern: int) -> Array:
    """The matrix from months to fitted months, for pixels that have the months in these bits."""
    present = np.flatnonzero(pattern >> _MONTHS & 1)
    operator = np.zeros((12, 12), np.float32)
    if len(present) >= FEWEST_TO_FIT:
        operator[:, present] = _TERMS @ np.linalg.pinv(_TERMS[present])
    else:
        spread = [np.interp(_MONTHS, present, unit, period=12) for unit in np.eye(len(present))]
        operator[:, present] = _TERMS @ np.linalg.pinv(_TERMS) @ np.column_stack(spread)
    return operator
