"""Whether a linear classifier helps the network, on which features, and in which way."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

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

_SMALL_SURVEY = 40_000_000  # pixels, which DINOv2 maps in about half a minute on two cores
_LARGEST_TILE, _SAMPLING_TILE = 640, 320
_DESCRIBED_PIXELS = {"keep": 32_000_000, "teach": 20_000_000, "off": 12_000_000}
_LEAST_SECONDS, _LEAST_STEPS = 55, 200
_LEAST_GAIN = 0.03  # in mean IoU
_FOLDS = 3


@dataclass(frozen=True)
class Help:
    teacher: Table | None = None
    """Its classifier labels the ground between the labels, for the network to learn."""
    partner: Table | None = None
    """Its classifier stays in the model, beside the network."""
    notes: tuple[str, ...] = ()


def affords_dinov2(budget: Budget) -> bool:
    if budget.whole_seconds is not None:
        return budget.whole_seconds >= _LEAST_SECONDS
    return budget.steps is None or budget.steps >= _LEAST_STEPS


def dinov2_use(task: Task, plan: Plan) -> Dinov2Use:
    """What it would be used for, should it prove better. Its tokens are too coarse for detail."""
    if plan.detail or not affords_dinov2(task.budget):
        return "off"
    pixels = sum(math.prod(scene.grid.shape) for scene in task.survey.scenes)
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

    def without_dinov2(*notes: str) -> Help:
        joined = ("A linear classifier of all the layers votes beside it.",) if spectral else ()
        return Help(partner=table(None) if spectral else None, notes=(*notes, *joined))

    if use == "off":
        return without_dinov2()
    if forced:
        large, why = table(Dinov2), "As asked"
    else:
        if len(folds := spatial_folds(task.labels, _FOLDS, task.seed)) < 2:
            return without_dinov2()
        if not (small := table(Resnet).cross_validated(folds)) < 1 - _LEAST_GAIN:
            return without_dinov2()
        try:
            large = table(Dinov2)
        except TussockError as missing:
            return without_dinov2(f"DINOv2, which often adds accuracy, was not tried. {missing}")
        gain = large.cross_validated(folds) - small
        why = f"On the training labels, DINOv2's features score {gain:+.2f} mean IoU over ResNet's"
        if gain < _LEAST_GAIN:
            return without_dinov2(f"{why}, so it is left out.")
    if use == "teach":
        note = f"{why}: a linear classifier on DINOv2 labels more ground for the network to learn."
        return replace(without_dinov2(note), teacher=large)
    note = (
        f"{why}: a linear classifier on DINOv2 and the layers votes beside the network. That maps "
        "several times more slowly. For a much larger survey, add --set dinov2=teach."
    )
    return Help(partner=large, notes=(note,))
