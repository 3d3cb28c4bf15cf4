"""Dealing rows into parts that keep the classes in proportion and every group whole."""

from collections.abc import Sequence

import numpy as np

from tussock.arrays import Array

Fold = tuple[Array, Array]
"""The numbers of the training rows, and of the test rows."""


def deal(classes: Array, groups: Array | None, shares: Sequence[float], seed: int) -> Array:
    """The part of each row, where part `i` gets about `shares[i]` of every class.

    Groups go in random order to the part that lacks their classes most. Unlike scikit-learn's
    splitters, this takes unequal shares, and classes with fewer rows than there are parts.
    """
    codes = np.unique(classes, return_inverse=True)[1]
    units = np.arange(len(codes)) if groups is None else np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((units.max() + 1, codes.max() + 2))
    np.add.at(counts, (units, codes), 1)
    # A column of totals spreads the groups of rare classes, which would otherwise tie.
    counts[:, -1] = counts.sum(axis=1)
    weights = counts / counts.sum(axis=0)
    filled = np.zeros((len(shares), weights.shape[1]))
    parts = np.empty(len(weights), dtype=np.intp)
    for unit in np.random.default_rng(seed).permutation(len(weights)):
        parts[unit] = np.argmin((2 * filled + weights[unit]) @ weights[unit] / shares)
        filled[parts[unit]] += weights[unit]
    return parts[units]


def make_folds(classes: Array, groups: Array | None, count: int, seed: int) -> list[Fold]:
    """`count` stratified folds, or as many as there are groups."""
    parts = deal(classes, groups, [1 / count] * count, seed)
    return [
        (np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in np.unique(parts)
    ]


def thinned(classes: Array, most: int) -> Array:
    """The numbers of about `most` rows at most, sorted by class. Every class keeps some."""
    kept = []
    for name in np.unique(classes):
        own = np.flatnonzero(classes == name)
        count = min(len(own), -(-len(own) * most // len(classes)))
        kept.append(own[np.arange(count) * len(own) // count])
    return np.concatenate(kept)
