"""Choose the fastest arithmetic that keeps every class, by measuring on the machine that maps."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from tussock.arrays import Array
from tussock.assessment.confusion import Confusion
from tussock.models.network.runtime import Inputs, Run, Runtime
from tussock.models.predictor import PROBABILITIES, Precision, Tile, Workload
from tussock.tiling.threads import in_threads

AGREEMENT = 0.97
"""The IoU against float32 that each class must keep. An overall share would hide a rare class."""

_LEAST_SECONDS = 5  # a shorter job ends before the measuring would
_LEAST_CLASS_PIXELS = 500
_FIRST_TILES, _MOST_TILES = 12, 48


def choose_precision(
    runtime: Runtime, workload: Workload, scale: Callable[[Tile], Inputs]
) -> Precision:
    exact = runtime.prepared("float32")
    samples = [scale(tile) for tile in workload.sample(4)]
    if not samples or PROBABILITIES not in exact(samples[0]):
        return "float32"
    job_seconds = _seconds_per_pixel(exact, samples) * workload.pixels
    candidates = runtime.reduced_precisions(job_seconds) if job_seconds > _LEAST_SECONDS else []
    if not candidates:
        return "float32"

    classes = len(exact(samples[0])[PROBABILITIES])
    for count in (_FIRST_TILES, _MOST_TILES):
        samples = [scale(tile) for tile in workload.sample(count)]
        reference = _classes(exact, samples)
        if np.bincount(reference, minlength=classes).min() >= _LEAST_CLASS_PIXELS:
            break
    else:
        return "float32"  # nothing can vouch for a class that the samples lack

    costs: dict[Precision, float] = {"float32": _seconds_per_pixel(exact, samples[:4])}
    for precision in candidates:
        # Half of the tiles stay unseen, so that calibration cannot flatter the check.
        runtime.calibrate(precision, samples[::2])
        run = runtime.prepared(precision)
        if Confusion.of(reference, _classes(run, samples), classes).iou.min() >= AGREEMENT:
            costs[precision] = _seconds_per_pixel(run, samples[:4])
    return min(costs, key=costs.__getitem__)


def _classes(run: Run, samples: Sequence[Inputs]) -> Array:
    """Of the pixels with data, which scale to something other than 0 in every band."""

    def classify(inputs: Inputs) -> Array:
        return run(inputs)[PROBABILITIES].argmax(0)[inputs[0][0].any(0)]

    return np.concatenate(list(in_threads(classify, samples)))


def _seconds_per_pixel(run: Run, samples: Sequence[Inputs]) -> float:
    start = time.perf_counter()
    for _ in in_threads(run, samples):
        pass
    return (time.perf_counter() - start) / sum(inputs[0][0, 0].size for inputs in samples)
