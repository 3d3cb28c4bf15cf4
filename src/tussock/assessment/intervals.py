"""95 % intervals of a map's scores, from units that can be taken as independent."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array
from tussock.assessment.confusion import Scores
from tussock.assessment.resampling import margin_scores, resampled_sums

Z = 1.96
"""Standard errors in the half-width of a 95 % interval."""
RESAMPLES = 2000

_OF_MAP = ("overall_accuracy", "mean_iou", "macro_f1")
_OF_CLASS = ("producers_accuracy", "users_accuracy", "f1", "iou")


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


@dataclass(frozen=True)
class ClassIntervals:
    id: int
    name: str
    producers_accuracy: Interval | None
    users_accuracy: Interval | None
    f1: Interval | None
    iou: Interval | None


@dataclass(frozen=True)
class Intervals:
    """None stands for a score that is undefined, or that rests on a single unit."""

    unit: str
    """`blocks`, `regions` or `sample points`."""
    units: int
    overall_accuracy: Interval | None
    mean_iou: Interval | None
    macro_f1: Interval | None
    classes: list[ClassIntervals]
    sentence: str


def resampled_intervals(scores: Scores, reference: Array, ballots: Array, unit: Array) -> Intervals:
    """From each region's class, its counts by mapped class, and the unit that it lies in."""
    _, unit = np.unique(unit, return_inverse=True)
    count, classes = int(unit.max()) + 1, ballots.shape[1]
    margins = np.zeros((count, 3, classes))
    np.add.at(margins[:, 0], (unit, reference), ballots[np.arange(len(unit)), reference])
    np.add.at(margins[:, 1], (unit, reference), ballots.sum(axis=1))
    np.add.at(margins[:, 2], unit, ballots)
    draws = [margin_scores(sums) for sums in resampled_sums(margins, RESAMPLES, seed=0)]
    with warnings.catch_warnings(action="ignore"):  # about scores that are never defined
        variances = {
            name: np.nanvar(np.concatenate([draw[name] for draw in draws]), axis=0)
            for name in (*_OF_MAP, *_OF_CLASS)
        }
    units = bases_of(_effective(margins[:, 1]), _effective(margins[:, 2]))
    units |= dict.fromkeys(_OF_MAP, _effective(margins[:, 1].sum(axis=1)))
    regions = bases_of(np.bincount(reference, minlength=classes), np.count_nonzero(ballots, axis=0))
    for name, n in units.items():  # a bootstrap of n units understates the variance
        variances[name] = variances[name] * n / np.where(n > 1.001, n - 1, np.nan)
    kind = "regions" if count == len(unit) else "blocks"
    what = f"{count:,} spatial blocks of whole regions" if kind == "blocks" else f"{count} regions"
    sentence = (
        f"The 95 % intervals come from resampling the test labels as {what}, {RESAMPLES:,} times."
        if count > 1
        else "The test labels lie in one place, which gives no intervals."
    )
    return intervals_around(scores, variances, units, regions, kind, count, sentence)


def intervals_around(
    scores: Scores,
    variances: Mapping[str, Array],
    units: Mapping[str, Array],
    labels: Mapping[str, Array],
    kind: str,
    count: int,
    sentence: str,
) -> Intervals:
    """By score: its variance, the units behind that, and how many labels it rests on."""
    whole = [
        _interval(getattr(scores, name), variances[name], units[name], labels[name])
        for name in _OF_MAP
    ]
    classes = [
        ClassIntervals(
            entry.id,
            entry.name,
            *(
                _interval(getattr(entry, name), *(of[name][i] for of in (variances, units, labels)))
                for name in _OF_CLASS
            ),
        )
        for i, entry in enumerate(scores.classes)
    ]
    return Intervals(kind, count, whole[0], whole[1], whole[2], classes, sentence)


def bases_of(support: Array, mapped: Array) -> dict[str, Array]:
    """The count that each score rests on, from each class's in the reference and in the map."""
    of_class = dict.fromkeys(_OF_CLASS, support) | {"users_accuracy": mapped}
    # A mean of classes rests most on the rarest, and one error lowers the IoU of two classes.
    tested = support[support > 0]
    even = len(tested) ** 2 / (1 / tested).sum()
    return of_class | {"overall_accuracy": support.sum(), "macro_f1": even, "mean_iou": even / 2}


def _effective(sizes: Array) -> Array:
    """Kish's number of equal units that are worth as much as these."""
    return sizes.sum(axis=0) ** 2 / np.maximum((sizes**2).sum(axis=0), 1)


def _interval(value: float | None, variance: Array, units: Array, labels: Array) -> Interval | None:
    """Wilson's interval at the sample size that gives this variance, after Korn and Graubard.

    Resampling cannot show errors of a kind that the labels happened to miss. So no limit claims
    more than that many labels would if every one of them were right, or every one wrong.
    """
    from scipy.special import stdtrit

    if value is None or units < 1.001 or np.isnan(variance):
        return None
    # Student's t grows without bound below one degree of freedom.
    spread = stdtrit(max(units - 1, 1), 0.975) ** 2 * variance / max(value * (1 - value), 1e-12)
    centre = (value + spread / 2) / (1 + spread)
    half = np.sqrt(spread * value * (1 - value) + spread**2 / 4) / (1 + spread)
    flawless = labels / (labels + Z**2)
    low, high = min(centre - half, flawless, value), max(centre + half, 1 - flawless, value)
    return Interval(float(max(low, 0)), float(min(high, 1)))
