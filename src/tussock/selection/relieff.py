"""ReliefF (Kononenko 1994): features that differ between neighbours of different classes."""

import numpy as np
from scipy.spatial.distance import cdist

from tussock.arrays import Array
from tussock.selection.folds import thinned
from tussock.selection.selector import Ranked, ThresholdSelector

_CELLS_AT_ONCE = 2_000_000
_MOST_VISITED = 5000


class ReliefF(ThresholdSelector):
    """Weigh each feature by its difference to near misses, less its difference to near hits.

    Misses count by the prior of their class. A class with fewer than `n_neighbors` rows gives
    all that it has. Of over 5,000 rows, that many are visited, evenly through each class, and
    their neighbours are sought among all. So time and memory are linear in the rows.
    """

    def __init__(
        self,
        threshold: float = 0.09,
        min_features: int = 1,
        max_features: int | None = None,
        n_neighbors: int = 10,
    ) -> None:
        super().__init__(threshold, min_features, max_features)
        self.n_neighbors = n_neighbors

    def _rank(self, features: Array, classes: Array) -> Ranked:
        weights = self._weights(features, classes)
        order = np.argsort(-weights.round(12), kind="stable")
        return zip(order, weights[order], strict=True)

    def _weights(self, features: Array, classes: Array) -> Array:
        scaled = (features - features.min(axis=0)) / np.ptp(features, axis=0)
        by_class = [scaled[classes == code] for code in range(classes.max() + 1)]
        weights = np.zeros(features.shape[1])
        step = max(1, _CELLS_AT_ONCE // max(len(scaled), self.n_neighbors * len(weights)))
        sample = thinned(classes, _MOST_VISITED)
        for code, own in enumerate(by_class):
            visited, found = scaled[sample[classes[sample] == code]], np.zeros_like(weights)
            for start in range(0, len(visited), step):
                rows = visited[start : start + step]
                for other in by_class:
                    if other is not own:
                        prior = len(other) / (len(scaled) - len(own))
                        count = min(self.n_neighbors, len(other))
                        found += prior * _differences(rows, other, count) / count
                # Each row is its own nearest hit, and adds nothing to the sum.
                hits = min(self.n_neighbors, len(own) - 1)
                found -= _differences(rows, own, hits + 1) / max(hits, 1)
            weights += found * len(own) / len(visited)
        return weights / len(scaled)


def _differences(rows: Array, others: Array, count: int) -> Array:
    """For each feature, the summed difference between rows and their nearest `count` others."""
    nearest = np.argpartition(cdist(rows, others, "cityblock"), count - 1, axis=1)[:, :count]
    return np.abs(others[nearest] - rows[:, None]).sum(axis=(0, 1))
