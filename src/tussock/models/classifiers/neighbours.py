"""k nearest neighbours, searched exactly among small boxes of training samples."""

from collections.abc import Mapping
from typing import Any

import numba
import numpy as np

from tussock.arrays import Array
from tussock.models.classifiers.rule import Rule, checked, require

_BOX = 64


class Neighbours(Rule):
    """Euclidean and unweighted. Among samples at one distance, the earlier is the nearer."""

    name = "knn"

    def __init__(self, arrays: Mapping[str, Array], features: int, classes: int) -> None:
        super().__init__(arrays, features, classes)
        samples = checked(arrays, "samples", np.float64, None, features)
        self._labels = checked(arrays, "labels", np.int64, len(samples))
        self._neighbours = int(checked(arrays, "neighbours", np.int64, 1)[0])
        require((self._labels >= 0) & (self._labels < classes), "labels")
        require(1 <= self._neighbours <= len(samples), "neighbours")
        # Bands are strongly correlated, so boxes along the principal axes are far tighter.
        centred = samples - samples.mean(axis=0)
        self._axes = np.ascontiguousarray(np.linalg.eigh(centred.T @ centred)[1].T)
        turned = _turn(self._axes, np.ascontiguousarray(samples.T)).T
        boxes = _boxes(turned, np.arange(len(samples)))
        self._members = np.zeros((len(boxes), _BOX), np.int64)
        self._points = np.full((len(boxes), features, _BOX), np.inf)
        for box, members in enumerate(boxes):
            self._members[box, : len(members)] = members
            self._points[box, :, : len(members)] = turned[members].T
        self._low = np.stack([turned[members].min(axis=0) for members in boxes], axis=1)
        self._high = np.stack([turned[members].max(axis=0) for members in boxes], axis=1)

    @staticmethod
    def extract(estimator: Any) -> dict[str, Array]:
        return {
            "samples": np.asarray(estimator._fit_X, np.float64),
            "labels": estimator._y.astype(np.int32),
            "neighbours": np.array([estimator.n_neighbors]),
        }

    def decide(self, values: Array) -> tuple[Array, Array]:
        queries = np.ascontiguousarray(_turn(self._axes, np.ascontiguousarray(values)).T)
        boxes = self._points, self._members, self._low, self._high
        labels = self._labels[_nearest(queries, *boxes, self._neighbours)]
        votes = np.stack([(labels == label).sum(axis=1) for label in range(self.classes)])
        return votes / self._neighbours, votes.argmax(axis=0)


def _boxes(points: Array, members: Array) -> list[Array]:
    """Halve along the widest axis until each part fits a box, filling as many as can be."""
    if len(members) <= _BOX:
        return [members]
    ordered = members[np.argsort(points[members, points[members].var(axis=0).argmax()])]
    middle = -(-len(members) // (2 * _BOX)) * _BOX
    return _boxes(points, ordered[:middle]) + _boxes(points, ordered[middle:])


@numba.njit(cache=True, nogil=True)
def _turn(axes: Array, values: Array) -> Array:
    """`axes @ values`, rounded alike for every column, so that ties fall alike in any chunk."""
    turned = np.zeros(values.shape)
    for axis in range(len(axes)):
        for feature in range(len(axes)):
            weight = axes[axis, feature]
            for column in range(values.shape[1]):
                turned[axis, column] += weight * values[feature, column]
    return turned


@numba.njit(cache=True, nogil=True)
def _nearest(
    queries: Array, points: Array, members: Array, low: Array, high: Array, wanted: int
) -> Array:
    """Search the nearest box, then every box that is no further than the last neighbour so far."""
    found = np.zeros((len(queries), wanted), np.int64)
    gaps, distances, best = np.empty(len(points)), np.empty(_BOX), np.empty(wanted)
    for row in range(len(queries)):
        gaps[:] = 0
        for feature in range(queries.shape[1]):
            value = queries[row, feature]
            for box in range(len(gaps)):
                gaps[box] += max(low[feature, box] - value, value - high[feature, box], 0.0) ** 2
        best[:] = np.inf
        home = int(gaps.argmin())
        for turn in range(-1, len(gaps)):
            box = home if turn < 0 else turn
            if turn == home or gaps[box] > best[wanted - 1]:
                continue
            distances[:] = 0
            for feature in range(queries.shape[1]):
                value = queries[row, feature]
                for slot in range(_BOX):
                    distances[slot] += (points[box, feature, slot] - value) ** 2
            for slot in range(_BOX):
                if distances[slot] > best[wanted - 1]:
                    continue
                candidate, place = (distances[slot], members[box, slot]), wanted
                while place > 0 and candidate < (best[place - 1], found[row, place - 1]):
                    if place < wanted:
                        best[place], found[row, place] = best[place - 1], found[row, place - 1]
                    place -= 1
                if place < wanted:
                    best[place], found[row, place] = candidate
    return found
