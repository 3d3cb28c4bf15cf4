"""Whether one classification is better than another on the same test labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from tussock.arrays import Array, Mask

_CELLS_AT_ONCE = 2_000_000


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
    margins = np.stack(
        [[part.diagonal(axis1=1, axis2=2), part.sum(2), part.sum(1)] for part in (first, second)]
    )
    # Units with the same counts are interchangeable, so single rows come down to a few kinds.
    kinds, frequency = np.unique(np.moveaxis(margins, 2, 0), axis=0, return_counts=True)
    random = np.random.default_rng(seed)
    step = max(1, _CELLS_AT_ONCE // max(len(kinds), kinds[0].size))
    draws = (
        random.multinomial(len(first), frequency / len(first), min(step, resamples - done))
        for done in range(0, resamples, step)
    )
    resampled = np.hstack([_differences(weights, kinds) for weights in draws])
    observed = _differences(frequency[None], kinds)[:, 0]
    differences = {}
    for name, value, values in zip(_SCORES, observed, resampled, strict=True):
        defined = values[np.isfinite(values)]
        enough = len(first) > 1 and defined.size
        low, high = np.percentile(defined, [2.5, 97.5]) if enough else (np.nan, np.nan)
        differences[name] = Difference(float(value), float(low), float(high))
    return differences


_SCORES = "overall_accuracy", "kappa", "mean_iou"


def _differences(weights: Array, kinds: Array) -> Array:
    """`Confusion`'s scores for thousands of resamples at once, as (scores, resamples)."""
    hits, support, mapped = np.moveaxis(np.tensordot(weights.astype(float), kinds, 1), 2, 0)
    total = support.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        accuracy = hits.sum(axis=-1) / total
        chance = (support * mapped).sum(axis=-1) / total**2
        overlap = np.nansum(hits / (support + mapped - hits), axis=-1) / (support > 0).sum(axis=-1)
        scores = np.stack([accuracy, (accuracy - chance) / (1 - chance), overlap])
    return scores[..., 0] - scores[..., 1]
