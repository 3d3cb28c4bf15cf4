"""Choose the fastest arithmetic that keeps every class, by measuring on the machine that maps."""

import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tussock.arrays import Array
from tussock.assessment.confusion import Confusion
from tussock.models.network.runtime import Inputs, Run, Runtime, tiles_in
from tussock.models.predictor import PROBABILITIES, Precision, Tile, Workload

AGREEMENT = 0.97
"""The IoU against float32 that each class must keep. An overall share would hide a rare class."""

_LEAST_SECONDS = 5  # a shorter job ends before the measuring would
_LEAST_CLASS_PIXELS = 500
_FIRST_SAMPLES, _MOST_SAMPLES = 12, 48
_SAMPLE_PIXELS = 4 * 64**2  # so few small tiles would seldom hold every class


def choose_precision(
    runtime: Runtime, workload: Workload, scale: Callable[[Tile], Inputs]
) -> Precision:
    """`workload.pixels` must count each overlap as often as it is run."""
    exact = runtime.prepared(full := runtime.full_precision(workload.pixels, workload.scenes))
    timed = [scale(tile) for tile in workload.sample(max(4, exact.size))]
    if not timed:
        return "float32"
    # These first calls also prepare the kernels, which the timing must leave out.
    first = runtime.prepared("float32").many(timed[:1])[0]
    if full != "float32" and not _alike(exact.many(timed[:1])[0], first):
        return "float32"  # another release of the compiler may treat the rewritten graph otherwise
    if PROBABILITIES not in first:
        return full
    costs: dict[Precision, float] = {full: _seconds_per_pixel(exact, timed)}
    seconds = costs[full] * workload.pixels
    candidates = runtime.reduced_precisions(full, seconds) if seconds > _LEAST_SECONDS else []
    if not candidates:
        return full

    classes, _, side = first[PROBABILITIES].shape
    for count in (_FIRST_SAMPLES, _MOST_SAMPLES):
        samples = [scale(tile) for tile in workload.sample(count * tiles_in(_SAMPLE_PIXELS, side))]
        reference = _classes(exact, samples)
        if np.bincount(reference, minlength=classes).min() >= _LEAST_CLASS_PIXELS:
            break
    else:
        return full  # nothing can vouch for a class that the samples lack

    for precision in candidates:
        # Half of the tiles stay unseen, so that calibration cannot flatter the check.
        runtime.calibrate(precision, samples[::2])
        run = runtime.prepared(precision)
        if Confusion.of(reference, _classes(run, samples), classes).iou.min() >= AGREEMENT:
            costs[precision] = _seconds_per_pixel(run, timed)
    return min(costs, key=costs.__getitem__)


def _alike(found: Tile, expected: Tile) -> bool:
    return all(np.allclose(found[name], expected[name], 1e-3, 1e-3) for name in expected)


def _outputs(run: Run, samples: Sequence[Inputs]) -> Iterator[Tile]:
    for start in range(0, len(samples), run.size):
        yield from run.many(samples[start : start + run.size])


def _classes(run: Run, samples: Sequence[Inputs]) -> Array:
    """Of the pixels with data, which scale to something other than 0 in every band."""
    pairs = zip(_outputs(run, samples), samples, strict=True)
    return np.concatenate([out[PROBABILITIES].argmax(0)[x[0][0].any(0)] for out, x in pairs])


def _seconds_per_pixel(run: Run, samples: Sequence[Inputs]) -> float:
    start = time.perf_counter()
    run.many(samples)
    return (time.perf_counter() - start) / sum(inputs[0][0, 0].size for inputs in samples)
