"""A map's accuracy and its classes' true areas, from a sample that came back labelled."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from tussock.arrays import Array
from tussock.assessment.confusion import Confusion
from tussock.assessment.stratified import StratifiedSample
from tussock.errors import InputError
from tussock.labels.classes import ClassTable
from tussock.labels.holdout import SplitDescription
from tussock.labels.naming import build_classes
from tussock.maps.adjusted import adjusted_areas
from tussock.maps.keys import PointKey
from tussock.maps.metrics import Metrics
from tussock.maps.returned import Returned, numbers_of, points_of
from tussock.phrases import counted, listing

_MOST_SKIPPED = 0.35


def estimate(returned: Returned) -> tuple[Metrics, ClassTable, list[str]]:
    """The metrics, the map's classes followed by any that only the labels have, and notes."""
    found = returned.strata.found
    labelled = {key: tag for key, tag in returned.labels.items() if tag}
    classes, index = build_classes(Counter(labelled.values()), found.classes)
    found.check_named_alike(classes, list(index.values()), returned.source)
    keys, count = list(labelled), len(classes)
    reference = np.array([index[tag] for tag in labelled.values()])
    mapped = points_of(keys).mapped(found.maps, found.classes)
    counts = Confusion.of(reference, mapped, count).counts
    sentence = (
        f"Tested on {counted(len(keys), 'point')} of a random sample, stratified by mapped class. "
        f"Scores are weighted by area.{_left_blank(keys, returned.source)}"
    )
    _check_strata(returned, counts.sum(axis=0))
    weights = np.pad(returned.strata.weights, (0, count - len(found.classes)))
    whole = StratifiedSample(counts, weights)
    areas = adjusted_areas(whole, classes, found.extent[1])

    # A field label tells the truth about any ground. Only the map's score there would flatter.
    unseen = np.array([not key.learned for key in keys])
    scored = Confusion.of(reference[unseen], mapped[unseen], count).counts
    weights = weights * scored.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    sample = StratifiedSample(scored, weights / (weights.sum() or 1))
    if seen := int((~unseen).sum()):
        sentence += (
            f" The scores are of ground outside the training labels, so they leave out "
            f"{counted(seen, 'point')} inside them. The areas use every point."
        )
    scores = sample.scores([entry.name for entry in classes], [entry.id for entry in classes])
    intervals = sample.intervals(scores) if unseen.any() else None
    split = SplitDescription(
        kind="sample",
        train_regions=0,
        train_pixels=0,
        test_regions=len(keys) - seen,
        test_pixels=len(keys) - seen,
        sentence=sentence,
    )
    metrics = Metrics(
        **vars(scores),
        by_region=scores,
        unmapped_pixels=0,
        split=split,
        intervals=intervals,
        region_intervals=intervals,
        adjusted_areas=areas,
    )
    notes = list(returned.notes)
    if new := [entry.name for entry in classes[len(found.classes) :]]:
        notes.append(f"Found in the field but not a class of the map: {listing(new)}.")
    return metrics, classes, notes


def _left_blank(keys: Sequence[PointKey], source: str) -> str:
    """Points are numbered at random, so stopping early does no harm. Picking among them does."""
    draws = defaultdict(list)
    for key in keys:
        draws[key.draw, key.count].append(key.number)
    reached = sum(map(max, draws.values()))
    skipped, unreached = reached - len(keys), sum(count for _, count in draws) - reached
    if skipped > _MOST_SKIPPED * reached:
        raise InputError(
            f"{source}: {skipped:,} of the first {reached:,} points have no class, so the rest "
            "may not represent the map. Label more of them. If time is short, label every point "
            "from number 1 up to some number, and leave the later ones empty."
        )
    text = f" The last {unreached:,} of the points drawn were not labelled." if unreached else ""
    if skipped:
        text += f" Left blank, and taken to be like the rest: {counted(skipped, 'point')}."
    return text


def _check_strata(returned: Returned, points: Array) -> None:
    found = returned.strata.found
    needed = np.minimum(returned.strata.pixels.sum(axis=0), 2)
    for index in np.flatnonzero(points[: len(needed)] < needed):
        blank = [key for key, tag in returned.labels.items() if not tag]
        strata = points_of(blank).mapped(found.maps, found.classes)
        wanted = [key for key, stratum in zip(blank, strata, strict=True) if stratum == index]
        which = f"the points {numbers_of(wanted)}" if wanted else "the points that were removed"
        raise InputError(
            f"{returned.source}: each mapped class needs two labelled points, and "
            f"{found.classes[index].name} has {points[index]}. Label some of {which}."
        )
