"""Which classes a feature tells apart: Kruskal–Wallis, then Dunn's test shown as letters."""

from dataclasses import dataclass
from itertools import product
from string import ascii_lowercase

import numpy as np
from scipy import stats

from tussock.arrays import Array, Mask
from tussock.assessment.paired import holm

ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class Separability:
    classes: Array
    """Those that have values. The other fields follow their order."""
    h: float
    p: float
    dunn: Array
    """For each pair of classes, the two-sided p after Holm's adjustment."""
    letters: tuple[str, ...]
    """Two classes share a letter exactly when they do not differ. The highest mean has `a`."""


def separability(values: Array, classes: Array) -> Separability:
    """Missing values are left out. No pair differs unless the Kruskal–Wallis test says some do."""
    known = np.isfinite(values)
    values = values[known]
    present, codes, sizes = np.unique(classes[known], return_inverse=True, return_counts=True)
    dunn = np.ones((len(present), len(present)))
    if len(present) < 2 or np.ptp(values) == 0:
        return Separability(present, 0.0, 1.0, dunn, ("a",) * len(present))
    ranks = stats.rankdata(values)
    # The variance of mid-ranks is N(N+1)/12 less the usual correction for ties.
    variance = ranks.var(ddof=1)
    mean_ranks = np.bincount(codes, ranks) / sizes
    h = float(sizes @ np.square(mean_ranks - ranks.mean()) / variance)
    p = float(stats.chi2.sf(h, len(present) - 1))
    one, other = np.triu_indices(len(present), 1)
    spread = np.sqrt(variance * (1 / sizes[one] + 1 / sizes[other]))
    z = (mean_ranks[one] - mean_ranks[other]) / spread
    dunn[one, other] = dunn[other, one] = holm(2 * stats.norm.sf(np.abs(z)))
    differ = (dunn < ALPHA) & (p < ALPHA)
    return Separability(present, h, p, dunn, letters(differ, np.bincount(codes, values) / sizes))


def letters(differ: Mask, means: Array) -> tuple[str, ...]:
    """A compact letter display, by insertion and absorption (Piepho 2004)."""
    order = np.argsort(-means, kind="stable")
    alike = {frozenset(range(len(order)))}
    for pair in np.argwhere(np.triu(differ[np.ix_(order, order)])).tolist():
        broken = {group for group in alike if group.issuperset(pair)}
        alike -= broken
        halves = {group - {member} for group, member in product(broken, pair)}
        alike |= {half for half in halves if not any(half < group for group in alike)}
    names = [ascii_lowercase[number % 26] + "′" * (number // 26) for number in range(len(alike))]
    named = list(zip(names, sorted(map(sorted, alike)), strict=True))
    return tuple(
        "".join(name for name, group in named if rank in group) for rank in np.argsort(order)
    )
