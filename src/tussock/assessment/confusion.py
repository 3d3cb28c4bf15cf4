"""The confusion matrix that every accuracy figure comes from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array


@dataclass(frozen=True, eq=False)
class Confusion:
    """Counts with the reference in rows and the map in columns.

    A score that its counts leave undefined is NaN. A class with no reference labels is not
    assessed, and stays out of the means; pixels wrongly given to it still count against the
    classes that they belong to. Shares of an area may stand in for the counts.
    """

    counts: Array

    @classmethod
    def of(cls, reference: Array, predicted: Array, classes: int) -> "Confusion":
        """Count pairs of class indices, each from 0 to `classes` - 1."""
        pairs = np.ravel(reference).astype(np.int64) * classes + np.ravel(predicted)
        return cls(np.bincount(pairs, minlength=classes**2).reshape(classes, classes))

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(self.counts + other.counts)

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def support(self) -> Array:
        return self.counts.sum(axis=1)

    @property
    def mapped(self) -> Array:
        return self.counts.sum(axis=0)

    @property
    def overall_accuracy(self) -> float:
        return float(_ratio(np.trace(self.counts), self.counts.sum()))

    @property
    def kappa(self) -> float:
        chance = _ratio(self.support.astype(float) @ self.mapped, float(self.counts.sum()) ** 2)
        return float(_ratio(self.overall_accuracy - chance, 1 - chance))

    @property
    def producers_accuracy(self) -> Array:
        """Recall: the share of each class's reference that the map found."""
        return _ratio(self.counts.diagonal(), self.support)

    @property
    def users_accuracy(self) -> Array:
        """Precision: the share of each mapped class that the reference confirms."""
        return self._assessed(_ratio(self.counts.diagonal(), self.mapped))

    @property
    def f1(self) -> Array:
        return self._assessed(_ratio(2 * self.counts.diagonal(), self.support + self.mapped))

    @property
    def iou(self) -> Array:
        hits = self.counts.diagonal()
        return self._assessed(_ratio(hits, self.support + self.mapped - hits))

    @property
    def mean_iou(self) -> float:
        return float(_ratio(np.nansum(self.iou), int(np.count_nonzero(self.support))))

    @property
    def macro_f1(self) -> float:
        return float(_ratio(np.nansum(self.f1), int(np.count_nonzero(self.support))))

    def scores(self, names: Sequence[str], ids: Sequence[int] | None = None) -> "Scores":
        """Every score as plain values, with None for those that are undefined."""
        columns = self.producers_accuracy, self.users_accuracy, self.f1, self.iou
        rows = zip(ids or range(1, len(names) + 1), names, self.support, *columns, strict=True)
        return Scores(
            overall_accuracy=_defined(self.overall_accuracy),
            kappa=_defined(self.kappa),
            mean_iou=_defined(self.mean_iou),
            macro_f1=_defined(self.macro_f1),
            classes=[
                ClassScores(class_id, name, int(support), *map(_defined, values))
                for class_id, name, support, *values in rows
            ],
            confusion=self.counts.tolist(),
        )

    def _assessed(self, values: Array) -> Array:
        return np.where(self.support > 0, values, np.nan)


@dataclass(frozen=True)
class ClassScores:
    id: int
    name: str
    support: int
    producers_accuracy: float | None
    users_accuracy: float | None
    f1: float | None
    iou: float | None


@dataclass(frozen=True)
class Scores:
    overall_accuracy: float | None
    kappa: float | None
    mean_iou: float | None
    macro_f1: float | None
    classes: list[ClassScores]
    confusion: list[list[int]]


def _ratio(numerator: Array | float, denominator: Array | float) -> Array:
    return np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator))


def _defined(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
