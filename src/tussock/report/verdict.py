"""A map's summary in plain words: how good it is, which classes are weak, and what would help."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tussock.maps.metrics import Metrics
from tussock.report.facts import MapFacts
from tussock.report.wording import in_words, percent
from tussock.selection.names import CLASSIFIERS

_WEAK = 0.7
"""A class is weak if its producer's or its user's accuracy is lower."""
_FEW_REGIONS = 10
_WIDE_INTERVAL = 0.15
_MUCH_GROUND = 0.1
_MOST_NAMED = 4
_OVERTESTED = 3


@dataclass(frozen=True)
class Verdict:
    quality: list[str]
    weaknesses: list[tuple[str, str]]
    """A subject, and what is said of it."""
    advice: list[str]
    """The likeliest to help first."""


def verdict(facts: MapFacts) -> Verdict:
    metrics = facts.scored
    if metrics is None:
        why = facts.metrics.split.sentence if facts.metrics else "No labels were given."
        quality = ["Its accuracy is unknown, and none is claimed.", why, *_reservations(facts)]
        return Verdict(quality, [], list(_advice(facts, [])))
    weak = [
        index
        for index, entry in enumerate(metrics.classes)
        if entry.support and min(entry.producers_accuracy or 0, entry.users_accuracy or 0) < _WEAK
    ]
    weak.sort(key=lambda index: metrics.classes[index].f1 or 0)
    quality = [*_quality(metrics), *_flattered(facts, metrics), *_reservations(facts)]
    return Verdict(quality, list(_weaknesses(metrics, weak)), list(_advice(facts, weak)))


def accuracy_interval(metrics: Metrics) -> str:
    """In brackets, to follow the overall accuracy in a sentence."""
    if metrics.intervals and (interval := metrics.intervals.overall_accuracy):
        return f" (95\u202f% interval {percent(interval.low)} to {percent(interval.high)})"
    return ""


def _quality(metrics: Metrics) -> Iterator[str]:
    between = accuracy_interval(metrics)
    right = percent(metrics.overall_accuracy)
    if metrics.split.kind == "sample":
        yield f"An estimated {right} of the mapped area has the right class{between}."
        yield metrics.split.sentence
        return
    regions = percent(metrics.by_region.overall_accuracy)
    yield (
        f"The map is right for {right} of the test pixels{between}, "
        f"and {regions} of the test regions."
    )
    support = [entry.support for entry in metrics.classes]
    if (commonest := max(support) / sum(support)) > 0.6:
        name = metrics.classes[int(np.argmax(support))].name
        yield f"Calling everything {name} would score {percent(commonest)}, so judge it by class."
    yield metrics.split.sentence
    yield "The scores hold for the whole map only as far as the labelled ground is typical."


def _flattered(facts: MapFacts, metrics: Metrics) -> Iterator[str]:
    """Few test pixels of the common classes leave few chances to confuse them with a rare one."""
    tested = np.sum(metrics.confusion, axis=0) / np.sum(metrics.confusion)
    shares = {area.id: area.share for area in facts.areas}
    names = [
        entry.name
        for entry, share in zip(metrics.classes, tested, strict=True)
        if entry.support and share >= _OVERTESTED * shares.get(entry.id, 0) > 0
    ]
    if names and metrics.split.kind != "sample":
        yield (
            f"Expect lower scores across the site for {in_words(names)}: at least {_OVERTESTED} "
            "times as common on the test pixels as on the whole map."
        )


def _reservations(facts: MapFacts) -> Iterator[str]:
    if (facts.novel_share or 0) >= _MUCH_GROUND:
        yield f"{percent(facts.novel_share)} of it is unlike anything labelled, and may be wrong."
    if facts.gap_pixels >= 0.01 * facts.pixels > 0:
        share = percent(facts.gap_pixels / facts.pixels)
        yield f"{share} of it was mapped from only some of the sensors, and is less certain."


def _weaknesses(metrics: Metrics, weak: list[int]) -> Iterator[tuple[str, str]]:
    for index in weak[:_MOST_NAMED]:
        entry = metrics.classes[index]
        text = f"the map finds {percent(entry.producers_accuracy)} of it"
        if entry.users_accuracy is not None:
            text += f", and is right {percent(entry.users_accuracy)} of the time that it names it"
        other = _confused_with(metrics, index)
        yield entry.name, f"{text}. Most confused with {other}." if other else f"{text}."
    if rest := [metrics.classes[index].name for index in weak[_MOST_NAMED:]]:
        yield "Also weak", f"{in_words(rest)}."
    if not weak:
        least = f"{100 * _WEAK:.0f}\u202f%"
        yield (
            "None of those tested",
            f"the map finds at least {least} of each, and is right that often where it names it.",
        )
    if few := [c.name for c in metrics.by_region.classes if 0 < c.support < _FEW_REGIONS]:
        unit = "points" if metrics.split.kind == "sample" else "regions"
        yield "Only roughly known", f"{in_words(few)}, with under {_FEW_REGIONS} test {unit}."
    if untested := [entry.name for entry in metrics.classes if not entry.support]:
        yield "Not tested", f"{in_words(untested)}."


def _advice(facts: MapFacts, weak: list[int]) -> Iterator[str]:
    metrics = facts.scored
    if (facts.novel_share or 0) >= _MUCH_GROUND:
        yield "Label some of the ground that the novelty layer marks, and train again."
    if metrics and weak:
        names = in_words([metrics.classes[index].name for index in weak], 3)
        by_pixel = facts.model and facts.model.card.training.method in ("forest", *CLASSIFIERS)
        if by_pixel and (facts.maps[0].grid.resolution or 0) < 1:
            yield "Try `--method auto`: it also sees texture, where this method sees single pixels."
        if facts.plan:
            yield (
                f"Add labels of {names}, in new places across the site. `tussock sample "
                "--uncertain` lists places where the model is least sure."
            )
        else:
            yield f"Train again with more labels of {names}, from places across the site."
        if other := _confused_with(metrics, weak[0]):
            yield (
                f"If more labels do not separate {metrics.classes[weak[0]].name} from {other}, "
                "add a sensor or a season in which they differ."
            )
    if metrics and metrics.split.kind == "random":
        yield "Test in spatial blocks: with a random split, neighbouring labels flatter the score."
    interval = metrics and metrics.intervals and metrics.intervals.overall_accuracy
    if interval and interval.high - interval.low > _WIDE_INTERVAL:
        yield "Test in more places, to narrow the intervals."
    if not (metrics and metrics.adjusted_areas):
        aim = "For areas with confidence intervals" if metrics else "To measure its accuracy"
        yield (
            f"{aim}, draw random points with `tussock sample`, label them in the field, and give "
            "them to `tussock assess`."
        )


def _confused_with(metrics: Metrics, index: int) -> str | None:
    errors = np.add(metrics.confusion[index], [row[index] for row in metrics.confusion])
    errors[index] = 0
    return metrics.classes[int(errors.argmax())].name if errors.any() else None
