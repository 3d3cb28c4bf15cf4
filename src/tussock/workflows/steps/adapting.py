"""Train on from an earlier model, without ever testing on what that model learned."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tussock.arrays import Mask
from tussock.errors import InputError
from tussock.labels.blocking import lay_blocks
from tussock.labels.holdout import parse_holdout
from tussock.labels.labels import Labels
from tussock.labels.learned import LearnedLabels
from tussock.labels.splits import Split, SplitPlan, plan_split
from tussock.learning.catalogue import FAMILIES, family_of
from tussock.models.model import Model
from tussock.models.storing import load_model
from tussock.phrases import counted
from tussock.storage.files import FilePath
from tussock.workflows.steps.options import FitOptions

_ALL_LEARNED = "the earlier model learned from the ground of every label that could test this one"


def open_start(path: FilePath | None, options: FitOptions) -> Model | None:
    if path is None:
        return None
    able = " or ".join(name for family in FAMILIES if family.adapts for name in family.names)
    if not family_of(options.method).adapts:
        raise InputError(
            f"--start-from: {options.method} cannot continue from a model. Use --method {able}, "
            "or leave --start-from out and train on all the labels."
        )
    if options.layers:
        raise InputError("--start-from keeps the layers of that model. Leave --layers out.")
    model = load_model(Path(path))
    if not family_of(method := model.card.training.method).adapts:
        raise InputError(
            f"--start-from {path}: a model of {method} cannot be trained further, only one of "
            f"{able}. Leave --start-from out, and train on all the labels."
        )
    return model


def plan_after(
    start: Model, labels: Labels, holdout: str | float | Labels | None, seed: int
) -> SplitPlan:
    """As `plan_split`, with the earlier model's labels counted as training labels."""
    learned = LearnedLabels.from_text(start.card.learned_labels)
    if isinstance(holdout, Labels):
        return _given(learned, labels, holdout, seed)
    rule = None if holdout is None else parse_holdout(holdout)
    if holdout is not None and (rule is None or rule.kind == "none"):
        return plan_split(labels, holdout, seed)
    seen = _near_learned(learned, labels, max(5, rule.folds if rule else 0))
    if not seen.any():
        return plan_split(labels, holdout, seed)
    # As drafts they train and never test. Once the split is made they are ordinary labels again.
    marked = replace(labels, is_draft=labels.is_draft | seen)
    if marked.regions.draft.all():
        if rule:
            raise InputError(
                f"--holdout {holdout}: {_ALL_LEARNED}. Add labels on other ground, or give "
                "--holdout 0 to train without claiming an accuracy."
            )
        return _saying(plan_split(labels, 0, seed), f"No accuracy is claimed: {_ALL_LEARNED}.")
    plan = plan_split(marked, holdout, seed)

    def restored(part: Labels) -> Labels:
        return replace(part, is_draft=labels.is_draft)

    splits = tuple(Split(restored(split.train), split.test) for split in plan.splits)
    return _saying(
        replace(plan, final=restored(plan.final), splits=splits),
        f"{plan.description.sentence} Never tested on, because the earlier model learned from "
        f"that ground or beside it: {counted(int(seen.sum()), 'region')}.",
    )


def _given(learned: LearnedLabels, labels: Labels, holdout: Labels, seed: int) -> SplitPlan:
    unseen = learned.remove_from(holdout)
    if not len(unseen.regions):
        raise InputError(f"--holdout: {_ALL_LEARNED}. Give labels from other ground, or 0.")
    plan = plan_split(labels, unseen, seed)
    return _saying(plan, " ".join([plan.description.sentence, *unseen.notes[len(holdout.notes) :]]))


def _near_learned(learned: LearnedLabels, labels: Labels, parts: int) -> Mask:
    """By region number. The buffer is the widest that the split of the remaining labels has."""
    seen, margins = np.zeros(len(labels.class_of), bool), (0,) * len(labels.places)
    while True:
        covers = [learned.footprint.on(*at) for at in zip(labels.places, margins, strict=True)]
        clear = labels.without(covers, least_left=1)
        seen[np.setdiff1d(labels.regions.number, clear.regions.number)] = True
        testable = clear.subset(~clear.regions.draft)
        if not len(testable.regions):
            return seen
        needed = [lay_blocks(testable, count).margins for count in (2, parts)]
        wider = tuple(np.max([margins, *needed], axis=0).tolist())
        if wider == margins:
            return seen
        margins = wider


def _saying(plan: SplitPlan, sentence: str) -> SplitPlan:
    return replace(plan, description=plan.description.model_copy(update={"sentence": sentence}))
