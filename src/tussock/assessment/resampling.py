"""`Confusion`'s scores for thousands of matrices at once, and the bootstrap that draws them.

The scores need only a matrix's *margins*: its diagonal, row sums and column sums, as (3, classes).
"""

from collections.abc import Iterator

import numpy as np

from tussock.arrays import Array

_CELLS_AT_ONCE = 2_000_000


def margins_of(counts: Array) -> Array:
    """Of (..., classes, classes) counts with the reference in rows."""
    return np.stack([counts.diagonal(axis1=-2, axis2=-1), counts.sum(-1), counts.sum(-2)], axis=-2)


def margin_scores(margins: Array) -> dict[str, Array]:
    """Each score by its name in `Confusion`, with NaN where it is undefined."""
    hits, support, mapped = np.moveaxis(margins.astype(float), -2, 0)
    total, assessed = support.sum(axis=-1), (support > 0).sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        accuracy = hits.sum(axis=-1) / total
        chance = (support * mapped).sum(axis=-1) / total**2
        f1, iou = 2 * hits / (support + mapped), hits / (support + mapped - hits)
        return {
            "overall_accuracy": accuracy,
            "kappa": (accuracy - chance) / (1 - chance),
            "mean_iou": np.nansum(iou, axis=-1) / assessed,
            "macro_f1": np.nansum(f1, axis=-1) / assessed,
            "producers_accuracy": hits / support,
            "users_accuracy": hits / mapped,
            "f1": f1,
            "iou": iou,
        }


def resampled_sums(units: Array, resamples: int, seed: int) -> Iterator[Array]:
    """Sums of as many units as there are, drawn with replacement, a batch at a time."""
    # Units with the same counts are interchangeable, so single rows come down to a few kinds.
    kinds, frequency = np.unique(units, axis=0, return_counts=True)
    random = np.random.default_rng(seed)
    step = max(1, _CELLS_AT_ONCE // max(len(kinds), kinds[0].size))
    for done in range(0, resamples, step):
        draws = random.multinomial(len(units), frequency / len(units), min(step, resamples - done))
        yield np.tensordot(draws.astype(float), kinds, 1)
