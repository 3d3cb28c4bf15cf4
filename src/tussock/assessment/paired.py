"""Whether one classification is better than another on the same test labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from tussock.arrays import Array, Mask
from tussock.assessment.resampling import margin_scores, margins_of, resampled_sums


@dataclass(frozen=True)
class McNemar:
    first_only: int
    """How many only the first got right."""
    second_only: int
    p: float


@dataclass(frozen=True)
class Difference:
    """The first's score less the second's, and its 95 % interval."""

    value: float
    low: float
    high: float


def mcnemar(first_right: Mask, second_right: Mask) -> McNemar:
    """The exact two-sided test. It takes the labels to be independent of each other."""
    first = int(np.count_nonzero(first_right & ~second_right))
    second = int(np.count_nonzero(second_right & ~first_right))
    p = 2 * float(bdtr(min(first, second), first + second, 0.5))
    return McNemar(first, second, min(1.0, p))


def sign_flip_p(differences: Array, *, resamples: int = 10_000, seed: int = 0) -> float:
    """The two-sided permutation test that independent units' differences sum to zero.

    It is McNemar's test for units that hold many labels each.
    """
    sizes, frequency = np.unique(np.abs(differences), return_counts=True)
    positive = np.random.default_rng(seed).binomial(frequency, 0.5, (resamples, len(sizes)))
    as_extreme = np.abs((2 * positive - frequency) @ sizes) >= abs(differences.sum())
    return float((np.count_nonzero(as_extreme) + 1) / (resamples + 1))


def holm(p_values: Sequence[float] | Array) -> Array:
    """Holm's step-down adjustment for testing them all, in the order given."""
    order = np.argsort(p_values)
    stepped = np.asarray(p_values, dtype=float)[order] * np.arange(len(order), 0, -1)
    return np.minimum(1, np.maximum.accumulate(stepped))[np.argsort(order)]


def unit_counts(reference: Array, predicted: Array, classes: int, units: Array) -> Array:
    """A confusion matrix for each distinct value of `units`, as `paired_bootstrap` takes them."""
    names, index = np.unique(units, return_inverse=True)
    counts = np.zeros((len(names), classes, classes), dtype=np.int32)
    np.add.at(counts, (index, reference, predicted), 1)
    return counts


def paired_bootstrap(
    first: Array, second: Array, *, resamples: int = 10_000, seed: int = 0
) -> dict[str, Difference]:
    """Percentile intervals for the differences in `overall_accuracy`, `kappa` and `mean_iou`.

    `first` and `second` are (units, classes, classes) counts with the reference in rows. A unit
    is what is resampled: a row, or a plot or block whose labels are not independent. With fewer
    than two units the limits are NaN.
    """
    margins = np.stack([margins_of(first), margins_of(second)], axis=1)
    resampled = np.hstack([_differences(s) for s in resampled_sums(margins, resamples, seed)])
    observed = _differences(margins.sum(axis=0))
    differences = {}
    for name, value, values in zip(_SCORES, observed, resampled, strict=True):
        defined = values[np.isfinite(values)]
        enough = len(first) > 1 and defined.size
        low, high = np.percentile(defined, [2.5, 97.5]) if enough else (np.nan, np.nan)
        differences[name] = Difference(float(value), float(low), float(high))
    return differences


_SCORES = "overall_accuracy", "kappa", "mean_iou"


def _differences(margins: Array) -> Array:
    """From (..., 2, 3, classes) margins to (scores, ...)."""
    scores = margin_scores(margins)
    return np.stack([scores[name][..., 0] - scores[name][..., 1] for name in _SCORES])
