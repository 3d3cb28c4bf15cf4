"""From class probabilities to one class and its confidence."""

import numpy as np

from tussock.arrays import Array, Floats


def decide(probabilities: Floats) -> tuple[Array, Floats]:
    """The index and probability of each pixel's likeliest class. Ties go to the first."""
    # Plane by plane this is several times faster than NumPy's argmax over the first axis.
    best = probabilities[0].copy()
    index = np.zeros(best.shape, np.min_scalar_type(len(probabilities)))
    for number in range(1, len(probabilities)):
        better = probabilities[number] > best
        np.maximum(index, better * index.dtype.type(number), out=index)
        np.maximum(best, probabilities[number], out=best)
    return index, best
