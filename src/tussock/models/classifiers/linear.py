"""Multinomial logistic regression."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tussock.arrays import Array
from tussock.models.classifiers.rule import Rule, checked


class Linear(Rule):
    name = "lr"

    def __init__(self, arrays: Mapping[str, Array], features: int, classes: int) -> None:
        super().__init__(arrays, features, classes)
        self.weights = checked(arrays, "weights", np.float64, classes, features)
        self.intercepts = checked(arrays, "intercepts", np.float64, classes)

    @staticmethod
    def extract(estimator: Any) -> dict[str, Array]:
        # With two classes scikit-learn keeps only the second's score; the first's is 0.
        missing = len(estimator.classes_) - len(estimator.coef_)
        return {
            "weights": np.pad(estimator.coef_, ((missing, 0), (0, 0))),
            "intercepts": np.pad(estimator.intercept_, (missing, 0)),
        }

    def decide(self, values: Array) -> tuple[Array, Array]:
        scores = self.weights @ values + self.intercepts[:, None]
        odds = np.exp((scores - scores.max(axis=0)).astype(np.float32))
        return odds / odds.sum(axis=0), scores.argmax(axis=0)
