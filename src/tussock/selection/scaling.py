"""Imputation and standardisation, with statistics from training rows only."""

from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array


@dataclass(frozen=True, eq=False)
class Scaling:
    """For each column, what stands in for a missing value, and its centre and spread."""

    fill: Array
    centre: Array
    spread: Array

    @classmethod
    def of(cls, features: Array) -> "Scaling":
        features = np.asarray(features, dtype=np.float64)
        known = np.isfinite(features)
        # A column with no value at all becomes zeros, which no classifier can use.
        medians = np.nanmedian(np.where(known, features, np.where(known.any(0), np.nan, 0)), axis=0)
        filled = np.where(known, features, medians)
        varies = np.ptp(filled, axis=0) > 0
        means = np.where(varies, filled.mean(axis=0), medians)
        return cls(medians, means, np.where(varies, filled.std(axis=0), 1.0))

    def filling_only(self) -> "Scaling":
        return Scaling(self.fill, np.zeros_like(self.centre), np.ones_like(self.spread))

    def impute(self, features: Array) -> Array:
        return np.where(np.isfinite(features), features, self.fill)

    def apply(self, features: Array) -> Array:
        """From (rows, columns) to finite float64."""
        filled = self.impute(features)
        filled -= self.centre
        filled /= self.spread
        return filled
