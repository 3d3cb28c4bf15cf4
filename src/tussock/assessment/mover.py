"""95 % limits of sums and ratios of independent proportions, from each proportion's own limits.

This is the method of variance estimates recovery (MOVER): of Zou, Huang and Zhang (2009) for sums,
and of Donner and Zou (2012) for ratios. Unlike a standard error, it leaves room for what a sample
met rarely or never.
"""

from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array


@dataclass(frozen=True, eq=False)
class Estimates:
    value: Array
    low: Array
    high: Array

    @classmethod
    def of_proportions(cls, hits: Array, trials: Array) -> "Estimates":
        """With Jeffreys' limits."""
        from scipy.special import betaincinv

        low, high = (betaincinv(hits + 0.5, trials - hits + 0.5, p) for p in (0.025, 0.975))
        value = hits / np.maximum(trials, 1)
        return cls(value, np.where(hits > 0, low, 0), np.where(hits < trials, high, 1))

    def summed(self, weights: Array, plus: Array | float = 0.0) -> "Estimates":
        """Along the last axis. No weight may be negative, and `plus` is known exactly."""
        value = (weights * self.value).sum(axis=-1) + plus
        below, above = (
            np.linalg.norm(weights * (limit - self.value), axis=-1)
            for limit in (self.low, self.high)
        )
        return Estimates(value, np.maximum(value - below, 0), value + above)

    def over(self, other: "Estimates") -> "Estimates":
        """Infinite or NaN where `other` is 0."""
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = self._least_over(other), 1 / other._least_over(self)
            return Estimates(self.value / other.value, low, high)

    def _least_over(self, other: "Estimates") -> Array:
        # The quadratic's root, in the form that holds when either estimate is 0.
        product = self.value * other.value
        above, below = (
            limit * (2 * value - limit)
            for value, limit in ((self.value, self.low), (other.value, other.high))
        )
        root = np.sqrt(np.maximum(product**2 - above * below, 0))
        return np.where(above > 0, above / (product + root), 0)
