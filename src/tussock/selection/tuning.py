"""Cross-validation of the classifiers' grids on any set of columns of the training rows."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array
from tussock.selection.folds import Fold
from tussock.selection.grids import knn, logistic, svm
from tussock.selection.scaling import Scaling
from tussock.selection.selector import first_best

Settings = dict[str, float | str]

GRIDS: dict[str, list[Settings]] = {
    "svm": [{"C": cost, "gamma": gamma} for cost in svm.COSTS for gamma in svm.GAMMAS],
    "knn": [{"n_neighbors": count} for count in knn.NEIGHBOURS],
    "lr": [{"C": cost} for cost in logistic.COSTS],
}
CLASSIFIERS = tuple(GRIDS)
MOST_ROWS = 3000
"""Kernels grow with the square of the rows, so a fold keeps this many on each side at most."""


@dataclass(frozen=True)
class Tuned:
    settings: Settings
    accuracy: float


class Tuner:
    """Scores sets of columns. A set that several schemes share is scored once."""

    def __init__(self, features: Array, classes: Array, folds: Sequence[Fold]) -> None:
        self._folds = [_ScaledFold.of(features, classes, fold) for fold in folds]
        self._known: dict[tuple[frozenset[int], str], Array] = {}

    def tune(
        self, columns: Sequence[int], classifiers: Sequence[str] = CLASSIFIERS
    ) -> dict[str, Tuned]:
        """Each classifier's best settings; of equals, the first in its grid."""
        tuned = {}
        for name, scores in self.accuracies(columns, classifiers).items():
            best = first_best(scores)
            tuned[name] = Tuned(GRIDS[name][best], float(scores[best]))
        return tuned

    def accuracies(self, columns: Sequence[int], classifiers: Sequence[str]) -> dict[str, Array]:
        """The mean accuracy over the folds of every setting in `GRIDS`."""
        key = frozenset(columns)
        if missing := [name for name in classifiers if (key, name) not in self._known]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                scores = list(pool.map(lambda fold: fold.score(sorted(key), missing), self._folds))
            for name in missing:
                self._known[key, name] = np.mean([fold[name] for fold in scores], axis=0)
        return {name: self._known[key, name] for name in classifiers}


@dataclass(frozen=True, eq=False)
class _ScaledFold:
    """Imputation and scaling work by column, so they are done once for every set of columns."""

    features: Array
    """The training rows, sorted by class, and then the test rows."""
    codes: Array
    """For each training row, its place in `present`."""
    present: Array
    answers: Array

    @classmethod
    def of(cls, features: Array, classes: Array, fold: Fold) -> "_ScaledFold":
        train, test = (_thinned(np.asarray(rows), classes) for rows in fold)
        scaled = Scaling.of(features[train]).apply(features[np.concatenate([train, test])])
        present, codes = np.unique(classes[train], return_inverse=True)
        return cls(scaled, codes, present, classes[test])

    def score(self, columns: list[int], classifiers: Sequence[str]) -> dict[str, Array]:
        rows = self.features[:, columns]
        train, test = np.split(rows, [len(self.codes)])
        predicted = {}
        if "svm" in classifiers:
            distances = _squared_distances(train, rows).astype(np.float32)
            predicted["svm"] = svm.svm_grid(train, self.codes, distances)
        if "knn" in classifiers:
            predicted["knn"] = knn.knn_grid(_squared_distances(test, train), self.codes)
        if "lr" in classifiers:
            predicted["lr"] = logistic.logistic_grid(train, self.codes, test)
        return {
            name: (self.present[codes] == self.answers).mean(axis=1)
            for name, codes in predicted.items()
        }


def _thinned(rows: Array, classes: Array) -> Array:
    """The rows sorted by class, and evenly thinned if they are too many."""
    rows = rows[np.argsort(classes[rows], kind="stable")]
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_ROWS)).round().astype(int)]


def _squared_distances(first: Array, second: Array) -> Array:
    """|a|² − 2a·b + |b|², as one matrix product."""
    left = np.c_[-2 * first, np.square(first).sum(axis=1), np.ones(len(first))]
    right = np.c_[second, np.ones(len(second)), np.square(second).sum(axis=1)]
    return left @ right.T
