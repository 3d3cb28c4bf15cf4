"""What every kind of classifier gives, and the checks on the arrays that it is made of."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from tussock.arrays import Array


class Rule:
    """Decides among classes. Arrays may come from a damaged file, and compiled loops do not check
    bounds, so a rule refuses with ValueError any array that would lead outside another.
    """

    name: ClassVar[str]

    def __init__(self, arrays: Mapping[str, Array], features: int, classes: int) -> None:
        self.arrays, self.features, self.classes = arrays, features, classes

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """The rule that decides as this fitted scikit-learn estimator does."""
        return cls(cls.extract(estimator), estimator.n_features_in_, len(estimator.classes_))

    @staticmethod
    def extract(estimator: Any) -> dict[str, Array]:
        raise NotImplementedError

    def decide(self, values: Array) -> tuple[Array, Array]:
        """From finite float64 (features, n): probabilities (classes, n) and the class chosen."""
        raise NotImplementedError


def checked(arrays: Mapping[str, Array], name: str, dtype: type, *shape: int | None) -> Array:
    """That array, if it is finite and has this kind and shape. None is any length but 0."""
    array = arrays.get(name)
    if (
        array is None
        or array.dtype.kind != np.dtype(dtype).kind
        or array.ndim != len(shape)
        or any(
            wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        or not array.size
        or not np.isfinite(array).all()
    ):
        raise ValueError(f"the classifier's array {name} is absent or malformed")
    return np.array(array, dtype, order="C")


def require(condition: Any, name: str) -> None:
    if not np.all(condition):
        raise ValueError(f"the classifier's array {name} holds values out of range")
