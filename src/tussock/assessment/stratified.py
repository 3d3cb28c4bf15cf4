"""Sizing a sample whose strata are the mapped classes, and estimating from it.

After Olofsson et al., "Good practices for estimating area and assessing accuracy of land change",
Remote Sensing of Environment 148 (2014). The paper's intervals take a stratum in which a class was
never found to hold none of it for certain, so those that rest on such strata are built otherwise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tussock.arrays import Array
from tussock.assessment.confusion import Confusion, Scores
from tussock.assessment.intervals import Interval, Intervals, Z, bases_of, intervals_around
from tussock.assessment.mover import Estimates
from tussock.assessment.resampling import margin_scores, margins_of

RARE_CLASS_POINTS = 50
_HOW = (
    "The 95 % intervals of areas, producer's accuracy, F1 and IoU combine each stratum's Jeffreys "
    "limits by the method of variance estimates recovery (Zou et al., 2009). The others are "
    "Wilson's, at the variance of the stratified estimators."
)


def points_for_margin(weights: Array, accuracy: float, margin: float) -> Array:
    """By stratum, for a 95 % `margin` of overall accuracy if each is mapped with `accuracy`."""
    total = accuracy * (1 - accuracy) * (Z / margin) ** 2
    return np.maximum(np.ceil(total * weights), RARE_CLASS_POINTS).astype(np.int64)


def share_points(weights: Array, count: int, room: Array) -> Array:
    """`count` points in proportion to area, once rare strata have theirs, and none over `room`."""
    points = np.minimum(room, min(RARE_CLASS_POINTS, count // int(np.count_nonzero(room))))
    for _ in range(min(count, int(room.sum())) - int(points.sum())):
        points[np.argmax(np.where(points < room, weights / (points + 0.5), -1))] += 1
    return points


def expected_margin(weights: Array, accuracy: float, points: Array) -> float:
    return Z * math.sqrt(accuracy * (1 - accuracy) * (weights**2 / np.maximum(points, 1)).sum())


@dataclass(frozen=True, eq=False)
class StratifiedSample:
    counts: Array
    """Points, with the class found in rows and the mapped class in columns."""
    weights: Array
    """Each mapped class's share of the area. One with a share must have points."""

    @property
    def shares(self) -> Array:
        """Of the area, by the class found."""
        return self._matrix.sum(axis=1)

    @property
    def share_errors(self) -> Array:
        """The paper's standard errors of `shares`."""
        return np.sqrt((self._rates * (1 - self._rates)) @ (self.weights**2 / self._freedom))

    @property
    def share_limits(self) -> tuple[Array, Array]:
        """The 95 % intervals of `shares`."""
        shares = self._proportions.summed(self.weights)
        return shares.low, np.minimum(shares.high, 1)

    def scores(self, names: Sequence[str], ids: Sequence[int]) -> Scores:
        """Weighted by area. The confusion matrix and the supports still count points."""
        weighted = Confusion(self._matrix).scores(names, ids)
        # No point confirms a class that is mapped but never found, which is a score of 0.
        unconfirmed: dict[str, Any] = {"users_accuracy": 0.0, "f1": 0.0, "iou": 0.0}
        classes = [
            replace(entry, support=int(found), **(unconfirmed if mapped and not found else {}))
            for entry, found, mapped in zip(
                weighted.classes, self.counts.sum(axis=1), self._points, strict=True
            )
        ]
        return replace(
            weighted,
            mean_iou=_mean([entry.iou for entry in classes]),
            macro_f1=_mean([entry.f1 for entry in classes]),
            classes=classes,
            confusion=self.counts.tolist(),
        )

    def variances(self) -> dict[str, Array]:
        """Of every score, by the delta method. For the accuracies these are the paper's."""
        margins, step = margins_of(self._matrix), 1e-7
        scores = margin_scores(margins)
        variances = {name: np.zeros_like(value) for name, value in scores.items()}
        for stratum in np.flatnonzero(self._points):
            found = np.flatnonzero(self.counts[:, stratum])
            nudged, each = np.repeat(margins[None], len(found), axis=0), np.arange(len(found))
            nudge = step * self.weights[stratum]
            nudged[found == stratum, 0, stratum] += nudge
            nudged[each, 1, found] += nudge
            nudged[:, 2, stratum] += nudge
            rates = self._rates[found, stratum]
            for name, values in margin_scores(nudged).items():
                slopes = (values - scores[name]) / step
                variances[name] += rates @ (slopes - rates @ slopes) ** 2 / self._freedom[stratum]
        return variances

    def intervals(self, scores: Scores) -> Intervals:
        found = self.counts.sum(axis=1)
        points, total = bases_of(found, self._points), int(found.sum())
        # The points of a rare class say little about the whole map.
        points["overall_accuracy"] = 1 / (self.weights**2 / np.maximum(self._points, 1)).sum()
        usual = intervals_around(
            scores, self.variances(), points, points, "sample points", total, _HOW
        )
        producers, f1, iou = self._omission_scores()
        classes = [
            replace(
                entry,
                producers_accuracy=entry.producers_accuracy and _limits(producers, index),
                f1=entry.f1 and _limits(f1, index),
                iou=entry.iou and _limits(iou, index),
            )
            for index, entry in enumerate(usual.classes)
        ]
        counted = np.array([entry.iou is not None for entry in scores.classes])

        # The delta method sees that one error costs two classes, but only errors that were met.
        def lowered(mean: Interval | None, of: Estimates) -> Interval | None:
            low = float(of.summed(counted / counted.sum()).low)
            return mean and Interval(min(mean.low, low), mean.high)

        mean_iou, macro_f1 = lowered(usual.mean_iou, iou), lowered(usual.macro_f1, f1)
        return replace(usual, classes=classes, mean_iou=mean_iou, macro_f1=macro_f1)

    def _omission_scores(self) -> tuple[Estimates, Estimates, Estimates]:
        """Producer's accuracy, F1 and IoU, which count a class's ground in the other strata."""
        own = np.diag(self.weights)
        hits = self._proportions.summed(own)
        odds = hits.over(self._proportions.summed(self.weights - own))
        iou = hits.over(self._proportions.summed(self.weights - own, plus=self.weights))
        with np.errstate(divide="ignore"):
            producers = [1 / (1 + 1 / each) for each in (odds.value, odds.low, odds.high)]
        ious = [np.nan_to_num(each).clip(0, 1) for each in (iou.value, iou.low, iou.high)]
        f1 = [2 * each / (1 + each) for each in ious]
        return Estimates(*np.nan_to_num(producers)), Estimates(*f1), Estimates(*ious)

    @cached_property
    def _proportions(self) -> Estimates:
        return Estimates.of_proportions(self.counts, self._points)

    @property
    def _points(self) -> Array:
        return self.counts.sum(axis=0)

    @property
    def _freedom(self) -> Array:
        return np.maximum(self._points - 1, 1)

    @property
    def _rates(self) -> Array:
        return self.counts / np.maximum(self._points, 1)

    @property
    def _matrix(self) -> Array:
        return self._rates * self.weights


def _limits(estimates: Estimates, index: int) -> Interval:
    return Interval(float(estimates.low[index]), float(estimates.high[index]))


def _mean(values: Sequence[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None
