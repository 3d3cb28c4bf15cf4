"""The successive projections algorithm, guided by the Fisher score."""

import numpy as np

from tussock.arrays import Array
from tussock.selection.information import mutual_information, quantile_bins
from tussock.selection.scaling import Scaling
from tussock.selection.selector import Ranked, ThresholdSelector, first_best

# The Fisher score ignores scale, so it would rank the rounding noise left of a dependent column.
_SMALLEST_RESIDUAL = 1e-6


class SPA(ThresholdSelector):
    """Start from the most informative feature, then add the one whose residual separates best.

    A residual is what the features already chosen leave unexplained, so no linear combination of
    them is chosen again. The scores are Fisher scores, the first feature's too.
    """

    def __init__(
        self, threshold: float = 0.007, min_features: int = 1, max_features: int | None = None
    ) -> None:
        super().__init__(threshold, min_features, max_features)

    def _rank(self, features: Array, classes: Array) -> Ranked:
        residuals = Scaling.of(features).apply(features)
        members = np.eye(classes.max() + 1)[classes]
        # Residuals have mean zero, so the squares of this product sum to the between-class part.
        class_sums = (members / np.sqrt(members.sum(axis=0))).T
        column: int | None = first_best(mutual_information(quantile_bins(features), classes))
        while True:
            total = np.square(residuals).sum(axis=0)
            usable = total > _SMALLEST_RESIDUAL**2 * len(features)
            if not usable.any():
                return
            between = np.square(class_sums @ residuals).sum(axis=0)
            fisher = between / np.maximum(total - between, 1e-12 * total + 1e-300)
            if column is None:
                column = first_best(np.where(usable, fisher, -1))
            yield column, fisher[column]
            direction = residuals[:, column] / np.sqrt(total[column])
            residuals -= np.outer(direction, direction @ residuals)
            column = None
