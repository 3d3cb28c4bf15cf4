"""Minimum redundancy, maximum relevance (Peng, Long and Ding 2005), in its difference form."""

import numpy as np

from tussock.arrays import Array
from tussock.selection.information import mutual_information, quantile_bins
from tussock.selection.selector import Ranked, ThresholdSelector, first_best


class MRMR(ThresholdSelector):
    """Add the feature that maximises I(feature; class) − mean I(feature; chosen feature)."""

    def __init__(
        self, threshold: float = 0.105, min_features: int = 1, max_features: int | None = None
    ) -> None:
        super().__init__(threshold, min_features, max_features)

    def _rank(self, features: Array, classes: Array) -> Ranked:
        bins = quantile_bins(features)
        relevance = mutual_information(bins, classes)
        redundancy = np.zeros_like(relevance)
        for chosen in range(features.shape[1]):
            scores = relevance - redundancy / max(chosen, 1)
            column = first_best(scores)
            yield column, scores[column]
            relevance[column] = -np.inf
            redundancy += mutual_information(bins, bins[:, column])
