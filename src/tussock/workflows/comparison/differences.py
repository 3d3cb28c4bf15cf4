"""Paired differences between methods on the same test labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array
from tussock.assessment.paired import Difference, holm, paired_bootstrap, sign_flip_p, unit_counts
from tussock.labels.tally import Tally

_FEWEST_BLOCKS = 20


@dataclass(frozen=True)
class PairedDifference:
    """A method's scores less the reference's. Pixels are never taken as independent."""

    method: str
    reference: str
    unit: str
    """`blocks`, for scores by pixel; or `regions`, for scores by region, where blocks are few."""
    units: int
    overall_accuracy: Difference
    kappa: Difference
    mean_iou: Difference
    p: float
    """For equal overall accuracy."""
    p_holm: float


def paired_differences(
    tests: Mapping[str, Tally], reference: str, seed: int
) -> list[PairedDifference]:
    pairs = {name: _units(tests[name], tests[reference]) for name in tests if name != reference}
    hits = [[np.einsum("uii->u", counts) for counts in pair] for _, *pair in pairs.values()]
    p_values = [sign_flip_p(own - other, seed=seed) for own, other in hits]
    return [
        PairedDifference(
            name,
            reference,
            unit,
            len(own),
            **paired_bootstrap(own, other, seed=seed),
            p=p,
            p_holm=float(adjusted),
        )
        for (name, (unit, own, other)), p, adjusted in zip(
            pairs.items(), p_values, holm(p_values), strict=True
        )
    ]


def _units(own: Tally, other: Tally) -> tuple[str, Array, Array]:
    if len(own.block_counts) >= _FEWEST_BLOCKS:
        return "blocks", own.block_counts, other.block_counts
    shared = np.intersect1d(own.votes[:, 0], other.votes[:, 0])

    def by_region(tally: Tally) -> Array:
        number, reference, majority = tally.votes[np.isin(tally.votes[:, 0], shared)].T
        return unit_counts(reference, majority, tally.block_counts.shape[1], number)

    return "regions", by_region(own), by_region(other)
