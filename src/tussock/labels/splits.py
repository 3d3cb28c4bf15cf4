"""Dividing labels between training and test, so that no score is inflated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tussock.arrays import Array, Mask
from tussock.errors import InputError
from tussock.labels.blocking import Blocking, lay_blocks, share_blocks
from tussock.labels.footprint import Footprint
from tussock.labels.holdout import Holdout, Kind, SplitDescription, parse_holdout
from tussock.labels.labels import Labels
from tussock.labels.learned import LearnedLabels
from tussock.labels.runs import groups
from tussock.phrases import counted

_DEFAULT, _DEFAULT_FOR_FEW = Holdout("blocks", 0.2), Holdout("folds", folds=5)
_FEWEST_TEST_REGIONS = 30
# A sliver is a poor example. What stays is enough for LearnedLabels to know the region again.
_LEAST_LEFT = 0.25


@dataclass(frozen=True)
class Split:
    """No region is on both sides. Test regions are whole; training ones yield the buffer."""

    train: Labels
    test: Labels


@dataclass(frozen=True)
class SplitPlan:
    final: Labels
    """What the delivered model learns from."""
    splits: tuple[Split, ...]
    description: SplitDescription


def plan_split(labels: Labels, holdout: str | float | Labels | None, seed: int) -> SplitPlan:
    """Follow `--holdout`. Test labels must have been opened with `known=labels.classes`."""
    if isinstance(holdout, Labels):
        return _given(labels, holdout)
    if holdout is None:
        plan = _by_rule(labels, _DEFAULT, seed)
        if plan.description.test_regions < _FEWEST_TEST_REGIONS:
            return _by_rule(labels, _DEFAULT_FOR_FEW, seed)
        return plan
    rule = parse_holdout(holdout)
    if rule is None:
        raise InputError(
            f"--holdout {holdout} is not understood. Give a fraction such as 0.2, 5fold, "
            "random:0.25, 0, or a file of test labels."
        )
    plan = _by_rule(labels, rule, seed)
    if rule.kind != "none" and not plan.splits:
        raise InputError(
            f"--holdout {holdout}: {_why_untestable(labels)}. "
            "Add labels, or give --holdout 0 to map without claiming an accuracy."
        )
    return plan


def carve_validation(labels: Labels, fraction: float, seed: int) -> Split | None:
    """Spatial blocks of training labels to make choices on, or None if they are too few."""
    splits, _ = _divide(labels, _for_choices(labels), Holdout("blocks", fraction), seed)
    return splits[0] if splits else None


def spatial_folds(labels: Labels, k: int, seed: int) -> tuple[Split, ...]:
    """Up to `k` folds of training labels, to make choices on."""
    return _divide(labels, _for_choices(labels), Holdout("folds", folds=k), seed)[0]


def _for_choices(labels: Labels) -> Mask:
    """Drafts may guide choices, since no accuracy is claimed, but only if there is no better."""
    return ~labels.regions.draft | labels.regions.draft.all()


def _by_rule(labels: Labels, rule: Holdout, seed: int) -> SplitPlan:
    if rule.kind == "none":
        return _plan("none", labels, (), "No labels were held out, so no accuracy is claimed.")
    splits, blocks = _divide(labels, ~labels.regions.draft, rule, seed)
    if not splits:
        return _plan("none", labels, (), f"No accuracy is claimed: {_why_untestable(labels)}.")
    tested = counted(sum(len(split.test.regions) for split in splits), "region")
    if blocks is None:
        sentence = (
            f"Tested on {tested} drawn at random. The split is not spatial, so the accuracy may "
            "be higher than on new ground."
        )
        return _plan("random", splits[0].train, splits, sentence)
    side, buffer = (f"{_rounded(size):,g} {blocks.unit}" for size in (blocks.side, blocks.buffer))
    layout = f"spatial blocks of {side}, with no training label within {buffer} of a test label"
    if rule.kind == "folds":
        sentence = (
            f"Tested on {tested} by {len(splits)}-fold cross-validation in {layout}. "
            "The final model learned from all the labels."
        )
        return _plan("folds", labels, splits, sentence, blocks)
    sentence = f"Tested on {tested} held out in {layout}."
    return _plan("blocks", splits[0].train, splits, sentence, blocks)


def _given(labels: Labels, holdout: Labels) -> SplitPlan:
    if holdout.classes[: len(labels.classes)] != labels.classes:
        raise ValueError("The test labels were not opened with the training classes as known.")
    # Drafts may cover all the ground, so it is they that give way to the test labels.
    test = LearnedLabels.of(labels.subset(~labels.regions.draft)).remove_from(holdout)
    if not len(test.regions):
        raise InputError(
            "Every label given to --holdout is a draft or an --uncertain point, or overlaps the "
            "training labels. Give labels from other ground, or a fraction such as 0.2."
        )
    unknown = ", ".join(entry.name for entry in test.classes[len(labels.classes) :])
    if not test.class_pixels[: len(labels.classes)].any():
        raise InputError(
            f"The classes given to --holdout ({unknown}) match none of the training labels' "
            f"({', '.join(entry.name for entry in labels.classes)}). Name them alike, or use "
            "--classes."
        )
    train = _away_from(test, labels, (0,) * len(labels.places), _LEAST_LEFT)
    tested = f"Tested on {counted(len(test.regions), 'region')} given as test labels."
    sentence = " ".join([tested, *test.notes[len(holdout.notes) :]])
    if unknown:
        sentence += f" Counted as wrong, for lack of training labels: {unknown}."
    return _plan("given", train, (Split(train, test),), sentence)


def _divide(
    labels: Labels, testable: Mask, rule: Holdout, seed: int
) -> tuple[tuple[Split, ...], Blocking | None]:
    if not testable.any():
        return (), None
    candidates = labels if testable.all() else labels.subset(testable)
    part, blocks = np.full(len(testable), -1), None
    if rule.kind == "random":
        part[testable] = _random_parts(candidates.regions.class_index, rule.fraction, seed)
    else:
        shares = [1 / rule.folds] * rule.folds if rule.folds else [rule.fraction, 1 - rule.fraction]
        blocks = lay_blocks(candidates, len(shares))
        part[testable] = share_blocks(candidates, blocks.block, shares, seed)
    margins = blocks.margins if blocks else (0,) * len(labels.places)
    splits = (_separate(labels, part == index, margins) for index in range(rule.folds or 1))
    return tuple(split for split in splits if len(split.test.regions)), blocks


def _random_parts(class_index: Array, fraction: float, seed: int) -> Array:
    """0 for the test regions of each class, and 1 for the others."""
    random, part = np.random.default_rng(seed), np.ones(len(class_index), np.int64)
    for members in groups(class_index):
        count = min(max(1, round(fraction * len(members))), len(members) - 1)
        part[random.choice(members, count, replace=False)] = 0
    return part


def _separate(labels: Labels, held: Mask, margins: Sequence[int]) -> Split:
    """Hold regions out, but never so that a class is left with nothing to learn from."""
    test = labels.subset(held)
    train = _away_from(test, labels.subset(~held), margins, _LEAST_LEFT)
    starved = ((train.class_regions == 0) & (labels.class_regions > 0))[labels.regions.class_index]
    if not starved.any():
        return Split(train, test)
    test = _away_from(labels.subset(starved), test, margins, least_left=1)
    held = np.isin(labels.regions.number, test.regions.number)
    return Split(_away_from(test, labels.subset(~held), margins, _LEAST_LEFT), test)


def _away_from(others: Labels, labels: Labels, margins: Sequence[int], least_left: float) -> Labels:
    footprint = Footprint.of(others)
    covers = [
        footprint.on(place, margin) if len(runs) else runs
        for place, runs, margin in zip(labels.places, labels.runs, margins, strict=True)
    ]
    return labels.without(covers, least_left=least_left)


def _plan(
    kind: Kind,
    final: Labels,
    splits: tuple[Split, ...],
    sentence: str,
    blocks: Blocking | None = None,
) -> SplitPlan:
    tests = [split.test for split in splits]
    tested = {index for test in tests for index in np.flatnonzero(test.class_regions)}
    untested = tuple(
        final.classes[index].name
        for index in np.flatnonzero(final.class_regions)
        if tests and index not in tested
    )
    if untested:
        sentence += f" Not tested, for lack of separate labels: {', '.join(untested)}."
    blocks = blocks and replace(blocks, side=_rounded(blocks.side), buffer=_rounded(blocks.buffer))
    description = SplitDescription(
        kind=kind,
        spatial=blocks is not None,
        folds=len(splits) if kind == "folds" else 0,
        block_size=blocks.side if blocks else None,
        buffer=blocks.buffer if blocks else 0,
        unit=blocks.unit if blocks else None,
        train_regions=len(final.regions),
        train_pixels=int(final.class_pixels.sum()),
        test_regions=sum(len(test.regions) for test in tests),
        test_pixels=sum(int(test.class_pixels.sum()) for test in tests),
        untested_classes=untested,
        sentence=sentence,
    )
    return SplitPlan(final, splits, description)


def _why_untestable(labels: Labels) -> str:
    if labels.regions.draft.all():
        return "all the labels are drafts or --uncertain points, which never become test labels"
    return "no class has labels far enough apart to be both learned and tested"


def _rounded(length: float) -> float:
    return float(f"{length:.3g}")
