"""A one-against-one RBF support vector machine, as matrix products."""

import math
from collections.abc import Mapping
from typing import Any

import numba
import numpy as np

from tussock.arrays import Array
from tussock.models.classifiers.rule import Rule, checked, require

# A block of kernel values this size stays in the processor's cache between its three passes.
_PIXELS, _VECTORS = 512, 256
# Log-odds for each unit of a decision value: a pixel on the margin wins its pair at 0.88.
_SLOPE = 2.0
# Times the size of the terms, a generous estimate of float32's error in a decision value.
_ROUNDING = 5 * float(np.finfo(np.float32).eps)


class SupportVectors(Rule):
    """`vectors` are grouped by class. Each has a coefficient against every other class."""

    name = "svm"

    def __init__(self, arrays: Mapping[str, Array], features: int, classes: int) -> None:
        super().__init__(arrays, features, classes)
        vectors = checked(arrays, "vectors", np.float64, None, features)
        coefficients = checked(arrays, "coefficients", np.float64, classes - 1, len(vectors))
        sizes = checked(arrays, "sizes", np.int64, classes)
        self._first, self._second = np.triu_indices(classes, 1)
        self._intercepts = checked(arrays, "intercepts", np.float64, len(self._first))[:, None]
        gamma = checked(arrays, "gamma", np.float64, 1)[0]
        require((sizes >= 0) & (sizes <= len(vectors)) & (sizes.sum() == len(vectors)), "sizes")
        require(gamma > 0, "gamma")
        # In these units the kernel is 2^-|x - v|², and the exponent is one matrix product.
        self._unit = math.sqrt(gamma / math.log(2))
        vectors *= self._unit
        lengths = (vectors**2).sum(axis=1)
        extended = np.column_stack([2 * vectors, -lengths, -np.ones(len(vectors))])
        ends = np.cumsum(sizes)
        parts = [
            (owner, slice(start, min(start + _VECTORS, end)))
            for owner, end in enumerate(ends)
            for start in range(end - sizes[owner], end, _VECTORS)
        ]
        self._parts = {
            dtype: [
                (owner, extended[part].astype(dtype), coefficients[:, part].astype(dtype))
                for owner, part in parts
            ]
            for dtype in (np.float32, np.float64)
        }

    @staticmethod
    def extract(estimator: Any) -> dict[str, Array]:
        # scikit-learn turns the signs round for two classes alone.
        sign = -1 if len(estimator.classes_) == 2 else 1
        return {
            "vectors": estimator.support_vectors_,
            "coefficients": sign * estimator.dual_coef_,
            "intercepts": sign * estimator.intercept_,
            "sizes": estimator.n_support_,
            "gamma": np.array([estimator._gamma], np.float64),
        }

    def decide(self, values: Array) -> tuple[Array, Array]:
        scaled = values * self._unit
        lengths = (scaled**2).sum(axis=0)
        extended = np.vstack([scaled, np.ones(len(lengths)), lengths])
        decisions, sizes = self._decisions(extended, np.float32)
        # Where rounding could turn a vote, float64 decides, so classes are scikit-learn's.
        close = ~(np.abs(decisions) > _ROUNDING * (2 + lengths) * sizes).all(axis=0)
        decisions[:, close] = self._decisions(extended[:, close], np.float64)[0]
        votes = np.zeros((self.classes, len(lengths)), np.int32)
        against = np.ones((self.classes, len(lengths)), np.float32)
        for first, second, decision in zip(self._first, self._second, decisions, strict=True):
            votes[first] += decision > 0
            votes[second] += decision <= 0
            odds = np.exp(np.clip(_SLOPE * decision, -30, 30).astype(np.float32))
            against[first] += 1 / odds
            against[second] += odds
        # Pairwise odds are coupled by the rule of Price and others (1995).
        return 1 / (against * (1 / against).sum(axis=0)), votes.argmax(axis=0)

    def _decisions(self, extended: Array, dtype: Any) -> tuple[Array, Array]:
        """For each pair of classes, a value positive where the first wins, and its terms' size."""
        sums = np.zeros((self.classes, self.classes - 1, extended.shape[1]))
        with np.errstate(over="ignore", invalid="ignore"):  # wild values are redone in float64
            for start in range(0, extended.shape[1], _PIXELS):
                block = extended[:, start : start + _PIXELS].astype(dtype)
                for owner, vectors, coefficients in self._parts[dtype]:
                    kernel = vectors @ block
                    if dtype is np.float32:
                        _exp2(kernel.reshape(-1))
                    else:
                        np.exp2(np.minimum(kernel, 0), out=kernel)
                    sums[owner, :, start : start + _PIXELS] += coefficients @ kernel
        pros, cons = sums[self._first, self._second - 1], sums[self._second, self._first]
        return pros + cons + self._intercepts, pros - cons


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _exp2(values: Array) -> None:
    """2^x in place for float32 x ≤ 0, to 2e-7. NumPy's own is several times slower."""
    single = np.float32
    for index in range(len(values)):
        x = values[index]
        x = x if x > single(-60) else single(-60)  # clear of subnormals, which are slow
        # Adding 1.5·2^23 rounds x to a whole number, which the low bits then hold.
        shifted = single(x + single(12582912))
        rest = x - (shifted - single(12582912))
        power = single(1.5461444e-4) * rest + single(1.3400428e-3)
        power = (power * rest + single(9.6180567e-3)) * rest + single(5.5503272e-2)
        power = (power * rest + single(0.24022651)) * rest + single(0.69314718)
        exponent = np.int32((shifted.view(np.int32) + 127) << 23)
        values[index] = (power * rest + single(1)) * exponent.view(np.float32)
