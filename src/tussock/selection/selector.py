"""What the selectors share: a ranking, cut at a threshold, behind scikit-learn's interface."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tussock.arrays import Array, Mask

Ranked = Iterator[tuple[int, float]]


class RankingSelector(SelectorMixin, BaseEstimator):
    """After `fit`, `order_` holds the kept columns, best first, and `scores_` their scores.

    `transform` keeps the columns in their original order, as scikit-learn's selectors do.
    """

    def fit(self, X: Any, y: Any) -> Self:
        features, classes = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(classes)
        kept = list(self._keep(features, np.unique(classes, return_inverse=True)[1]))
        self.order_ = np.array([column for column, _ in kept])
        self.scores_ = np.array([score for _, score in kept])
        return self

    @abstractmethod
    def _keep(self, features: Array, classes: Array) -> Ranked: ...

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class ThresholdSelector(RankingSelector):
    """Stops at the first score below `threshold` once it has `min_features`."""

    def __init__(self, threshold: float, min_features: int, max_features: int | None) -> None:
        self.threshold = threshold
        self.min_features = min_features
        self.max_features = max_features

    @abstractmethod
    def _rank(self, features: Array, classes: Array) -> Ranked:
        """Columns and their scores, best first, computed only as far as they are read."""

    def _keep(self, features: Array, classes: Array) -> Ranked:
        if self.min_features < 1 or (self.max_features is not None and self.max_features < 1):
            raise ValueError("min_features and max_features must be at least 1.")
        varying = np.flatnonzero(np.ptp(features, axis=0) > 0)
        if not varying.size:
            yield 0, 0.0
            return
        ranked = islice(self._rank(features[:, varying], classes), self.max_features)
        for count, (column, score) in enumerate(ranked):
            if score < self.threshold and count >= self.min_features:
                return
            yield int(varying[column]), float(score)


def first_best(scores: Array) -> int:
    """The first of the highest scores, where rounding does not break a tie."""
    return int(np.argmax(np.isclose(scores, np.max(scores), rtol=1e-10, atol=1e-12)))
