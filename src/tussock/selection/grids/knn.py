"""Nearest neighbours: one search serves every k."""

import numpy as np

from tussock.arrays import Array

NEIGHBOURS = (7, 9, 11, 13, 15)


def knn_grid(distances: Array, classes: Array) -> Array:
    """Predicted classes as (settings, test rows), from (test rows, training rows) distances."""
    most = min(max(NEIGHBOURS), len(classes))
    nearest = np.argpartition(distances, most - 1, axis=1)[:, :most]
    order = np.lexsort((nearest, np.take_along_axis(distances, nearest, axis=1)))
    voters = classes[np.take_along_axis(nearest, order, axis=1)]
    votes = np.cumsum(voters[..., None] == np.arange(classes.max() + 1), axis=1)
    return votes[:, np.minimum(NEIGHBOURS, most) - 1].argmax(axis=2).T
