"""Mutual information between binned features, in nats."""

import numpy as np
from scipy.special import entr

from tussock.arrays import Array

BINS = 10


def quantile_bins(features: Array) -> Array:
    """The decile of each value in its column. Equal values share a bin."""
    edges = np.quantile(features, np.arange(1, BINS) / BINS, axis=0)
    # Values that equal an edge fall below it, unless that would leave nothing above.
    top = features.max(axis=0)
    return np.sum([(features > edge) | (features == top) for edge in edges], axis=0)


def mutual_information(bins: Array, codes: Array) -> Array:
    """I(column; codes) for every column of `bins`. Codes are integers from 0."""
    rows, columns = bins.shape
    levels = int(codes.max()) + 1
    cells = (np.arange(columns) * BINS + bins) * levels + codes[:, None]
    joint = np.bincount(cells.ravel(), minlength=columns * BINS * levels) / rows
    joint = joint.reshape(columns, BINS, levels)
    marginal = entr(joint.sum(axis=1)).sum(axis=1) + entr(joint.sum(axis=2)).sum(axis=1)
    return marginal - entr(joint).sum(axis=(1, 2))
