"""Whether a linear classifier helps the network, on which features, and in which way."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from tussock.arrays import Array, Floats
from tussock.assessment.confusion import Confusion
from tussock.errors import TussockError
from tussock.labels.splits import spatial_folds
from tussock.learning.method import Task
from tussock.learning.neural.cells import kept_pixels
from tussock.learning.neural.compact.linear import Features, Table
from tussock.learning.neural.compact.plan import Plan
from tussock.learning.neural.compact.tiles import Tiles
from tussock.networks.frozen import Dinov2, Resnet
from tussock.survey.survey import Survey
from tussock.training.budget import Budget

Dinov2Use = Literal["off", "teach", "keep"]
Dinov2Setting = Literal["try"] | Dinov2Use

_SMALL_SURVEY = 40_000_000  # pixels, which DINOv2 maps in about half a minute on two cores
_LARGEST_TILE, _SAMPLING_TILE = 640, 320
_DESCRIBED_PIXELS = {"keep": 32_000_000, "teach": 20_000_000, "off": 12_000_000}
_LEAST_SECONDS, _LEAST_STEPS = 55, 200
_LEAST_GAIN, _MOST_SHORTFALL = 0.015, 0.02  # in mean IoU
_FOLDS = 3


@dataclass(frozen=True)
class Help:
    teacher: Table | None = None
    """Its classifier labels the ground between the labels, for the network to learn."""
    gap_teacher: Table | None = None
    """Its classifier does so only for patches with a sensor hidden, which labels teach slowly."""
    partner: Table | None = None
    """Its classifier stays in the model, beside the network."""
    partner_leads: bool = False
    """Whether the picture's texture adds nothing to the layers, so that a network mostly errs."""
    notes: tuple[str, ...] = ()


def affords_dinov2(budget: Budget) -> bool:
    if budget.whole_seconds is not None:
        return budget.whole_seconds >= _LEAST_SECONDS
    return budget.steps is None or budget.steps >= _LEAST_STEPS


def dinov2_use(survey: Survey) -> Dinov2Use:
    """What it would be used for, should it prove better."""
    pixels = sum(math.prod(scene.grid.shape) for scene in survey.scenes)
    return "keep" if pixels < _SMALL_SURVEY else "teach"


def tile_side(survey: Survey, use: Dinov2Use) -> int:
    """Large tiles waste less in mapping, and small ones reach more scattered labels."""
    usual = np.median([max(scene.grid.shape) for scene in survey.scenes])
    return min(_LARGEST_TILE if use == "keep" else _SAMPLING_TILE, 32 * math.ceil(usual / 32))


def choose_help(task: Task, plan: Plan, tiles: Tiles, use: Dinov2Use, *, forced: bool) -> Help:
    # With one camera's bands, the network does all that a linear classifier could.
    spectral = len(plan.sensors) > 1 or len(plan.groups[0].layers) > 4
    if use == "off" and not spectral:
        return Help()
    most = min(_DESCRIBED_PIXELS[use], kept_pixels(plan.groups) // 2)
    points = tiles.points(task.labels, most, task.seed)

    def table(encoder: type[Dinov2 | Resnet] | None) -> Table:
        built = encoder(tiles.side, pretrained=True) if encoder else None
        return Features(tiles, built, detail=plan.detail).at(points)

    usual = Help()
    if spectral:
        usual = Help(partner=table(None), notes=("A linear classifier of the layers also votes.",))
    if use == "off":
        return usual
    if forced:
        return _with_dinov2(usual, table(Dinov2), use, "As asked")
    if len(folds := spatial_folds(task.labels, _FOLDS, task.seed)) < 2:
        return usual
    score = partial(_mean_iou, points.classes)
    try:
        best = (small := table(Resnet)).out_of_fold(folds)
    except TussockError as missing:  # a model to start from has its own
        return _untried(usual, missing)
    if usual.partner and score(plain := usual.partner.out_of_fold(folds)) > score(best):
        note = "A linear classifier of the layers has the main vote: texture did not improve on it."
        best, usual = plain, replace(usual, partner_leads=True, notes=(note,))
    elif len(plan.sensors) > 1 and plan.sparse:
        usual = replace(usual, gap_teacher=small)
    if not score(best) < 1 - _LEAST_GAIN:
        return usual
    try:
        large = table(Dinov2)
    except TussockError as missing:
        return _untried(usual, missing)
    found = large.out_of_fold(folds)
    gain = score(best + found) - score(best)
    # Any second opinion gains a little, so it must also hold its own alone.
    if gain < _LEAST_GAIN or score(found) < score(best) - _MOST_SHORTFALL:
        note = "DINOv2 is left out: in folds of the training labels, it saw no more than ResNet."
        return replace(usual, notes=(*usual.notes, note))
    why = f"In folds of the training labels, DINOv2's features added {gain:.2f} mean IoU"
    return _with_dinov2(Help(partner=usual.partner), large, use, why)


def _untried(usual: Help, missing: TussockError) -> Help:
    note = f"DINOv2, which often adds accuracy, was not tried. {missing}"
    return replace(usual, notes=(*usual.notes, note))


def _mean_iou(classes: Array, logits: Floats) -> float:
    tested = ~np.isnan(logits[:, 0])
    return Confusion.of(classes[tested], logits[tested].argmax(1), logits.shape[1]).mean_iou


def _with_dinov2(usual: Help, large: Table, use: Dinov2Use, why: str) -> Help:
    if use == "teach":
        note = f"{why}: a linear classifier on DINOv2 labels more ground for the network to learn."
        return replace(usual, teacher=large, notes=(note,))
    note = (
        f"{why}: a linear classifier on DINOv2 and the layers votes beside the network. That maps "
        "several times more slowly. For a much larger survey, add --set dinov2=teach."
    )
    return Help(partner=large, notes=(note,))
