"""A classifier refitted on the training rows, with the columns and settings chosen for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from tussock.arrays import Array
from tussock.selection.folds import thinned
from tussock.selection.grids.svm import gamma_value
from tussock.selection.scaling import Scaling
from tussock.selection.tuning import Tuned

MOST_SVM_ROWS = 10_000
"""Its time grows with the square of the rows, and a study refits it dozens of times."""
SVM_NOTE = f"The SVM learned from an even sample of {MOST_SVM_ROWS:,} of the training rows."


@dataclass(frozen=True, eq=False)
class FittedScheme:
    columns: tuple[int, ...]
    """Best first."""
    scaling: Scaling
    """Of those columns, in that order."""
    settings: dict[str, float]
    estimator: Any
    """scikit-learn's SVC, KNeighborsClassifier or LogisticRegression."""
    cv_accuracy: float
    """Optimistic, since it chose the columns and the settings. Never an accuracy to report."""
    notes: tuple[str, ...] = ()

    def predict(self, features: Array) -> Array:
        return self.estimator.predict(self.scaling.apply(features[:, list(self.columns)]))


def refit(
    features: Array, classes: Array, columns: tuple[int, ...], classifier: str, tuned: Tuned
) -> FittedScheme:
    chosen = features[:, list(columns)]
    scaling = Scaling.of(chosen)
    rows = scaling.apply(chosen)
    settings: dict[str, Any] = dict(tuned.settings)
    notes: tuple[str, ...] = ()
    if classifier == "svm":
        if len(rows) > MOST_SVM_ROWS:
            notes, kept = (SVM_NOTE,), np.sort(thinned(classes, MOST_SVM_ROWS))
            rows, classes = rows[kept], classes[kept]
        settings["gamma"] = gamma_value(settings["gamma"], rows)
        estimator = SVC(**settings)
    elif classifier == "knn":
        settings["n_neighbors"] = min(settings["n_neighbors"], len(rows))
        estimator = KNeighborsClassifier(**settings)
    else:
        estimator = logistic_regression(settings["C"], solver="newton-cg", tol=1e-6, max_iter=1000)
    estimator.fit(rows, classes)
    return FittedScheme(columns, scaling, settings, estimator, tuned.accuracy, notes)


def logistic_regression(C: float, **options: Any) -> LogisticRegression:
    """scikit-learn 1.10 replaced `C` by its inverse, which earlier releases lack."""
    estimator = LogisticRegression(**options)
    return estimator.set_params(**{"alpha": 1 / C} if hasattr(estimator, "alpha") else {"C": C})
