"""The mean of the window around each pixel, over the pixels that have data."""

import numpy as np

from tussock.arrays import Array, Floats


def sliding_mean(values: Floats, window: int) -> Floats:
    """NaN where the whole window has no data. The window lies as a texture's does."""
    present = np.isfinite(values)
    reach = window // 2, (window - 1) // 2
    totals, counts = (
        _run_sums(_run_sums(np.pad(image, reach), window).T, window).T
        for image in (np.where(present, values, 0), present.astype(np.float32))
    )
    with np.errstate(invalid="ignore"):
        return (totals / counts).astype(np.float32, copy=False)


def _run_sums(values: Array, length: int) -> Array:
    """Sums of `length` consecutive rows, from runs of doubling length.

    Unlike a running sum, this rounds the same wherever a chunk begins, and one wild value spoils
    only the windows that hold it.
    """
    count = len(values) - length + 1
    sums = np.zeros_like(values[:count])
    start, run = 0, 1
    while run <= length:
        if length & run:
            sums += values[start : start + count]
            start += run
        if 2 * run <= length:
            values = values[:-run] + values[run:]
        run *= 2
    return sums
