"""Spearman's rank correlation between features."""

import numpy as np
import pandas as pd
from scipy import stats

from tussock.arrays import Array

STRONG, WEAK = 0.8, 0.4


def spearman(features: Array) -> tuple[Array, Array]:
    """The matrices of rho and of its two-sided p, each pair on the rows that have both values."""
    known = np.isfinite(features).astype(float)
    freedom = known.T @ known - 2
    rho = pd.DataFrame(features).corr("spearman").to_numpy().clip(-1, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return rho, 2 * stats.t.sf(np.abs(rho) * np.sqrt(freedom / (1 - rho**2)), freedom)
