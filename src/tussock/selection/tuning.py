"""Cross-validation of the classifiers' grids on any set of columns of the training rows."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain

import numpy as np
from threadpoolctl import ThreadpoolController

from tussock.arrays import Array
from tussock.selection.folds import Fold, thinned
from tussock.selection.grids import knn, logistic, svm
from tussock.selection.names import CLASSIFIERS
from tussock.selection.scaling import Scaling
from tussock.selection.selector import first_best
from tussock.tiling.threads import thread_count

Settings = dict[str, float | str]
Columns = Sequence[int] | dict[int, Sequence[int]]
"""One set of columns for all the folds, or a set for each fold by its number."""

GRIDS: dict[str, list[Settings]] = {
    "svm": [{"C": cost, "gamma": gamma} for cost in svm.COSTS for gamma in svm.GAMMAS],
    "knn": [{"n_neighbors": count} for count in knn.NEIGHBOURS],
    "lr": [{"C": cost} for cost in logistic.COSTS],
}
MOST_ROWS = 3000
"""Kernels grow with the square of the rows, so a fold keeps this many on each side at most."""


@dataclass(frozen=True)
class Tuned:
    settings: Settings
    accuracy: float


class Tuner:
    """Scores sets of columns. A set that several schemes share in a fold is scored once."""

    def __init__(self, features: Array, classes: Array, folds: Sequence[Fold]) -> None:
        self._folds = [_ScaledFold.of(features, classes, fold) for fold in folds]
        self._known: dict[object, dict[str, Array]] = {}
        self._libraries = ThreadpoolController()

    def tune(
        self, sets: Sequence[Columns], classifiers: Sequence[str] = CLASSIFIERS
    ) -> list[dict[str, Tuned]]:
        """For each set of columns, each classifier's best settings; of equals, the first."""
        return [
            {name: _best(name, scores) for name, scores in grids.items()}
            for grids in self.accuracies(sets, classifiers)
        ]

    def accuracies(
        self, sets: Sequence[Columns], classifiers: Sequence[str]
    ) -> list[dict[str, Array]]:
        """For each set of columns, the mean accuracy over the folds of every setting."""
        keys = [
            [
                (fold, _in_fold(columns, number), tuple(classifiers))
                for number, fold in enumerate(self._folds)
            ]
            for columns in sets
        ]
        new = [key for key in dict.fromkeys(chain(*keys)) if key not in self._known]
        pool = ThreadPoolExecutor(thread_count())
        try:
            with self._libraries.limit(limits=1, user_api="blas"):
                scores = pool.map(lambda key: _ScaledFold.score(*key), new)
                self._known.update(zip(new, scores, strict=True))
        finally:
            pool.shutdown(cancel_futures=True)
        return [
            {name: np.mean([self._known[key][name] for key in row], axis=0) for name in classifiers}
            for row in keys
        ]


def _in_fold(columns: Columns, number: int) -> tuple[int, ...]:
    return tuple(sorted(columns[number] if isinstance(columns, dict) else columns))


def _best(classifier: str, scores: Array) -> Tuned:
    best = first_best(scores)
    return Tuned(GRIDS[classifier][best], float(scores[best]))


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
        train, test = (np.asarray(rows)[thinned(classes[rows], MOST_ROWS)] for rows in fold)
        scaled = Scaling.of(features[train]).apply(features[np.concatenate([train, test])])
        present, codes = np.unique(classes[train], return_inverse=True)
        return cls(scaled, codes, present, classes[test])

    def score(self, columns: Sequence[int], classifiers: Sequence[str]) -> dict[str, Array]:
        rows = self.features[:, list(columns)]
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


def _squared_distances(first: Array, second: Array) -> Array:
    """|a|² − 2a·b + |b|², as one matrix product."""
    left = np.c_[-2 * first, np.square(first).sum(axis=1), np.ones(len(first))]
    right = np.c_[second, np.ones(len(second)), np.square(second).sum(axis=1)]
    return left @ right.T
