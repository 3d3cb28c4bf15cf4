"""Fit the compact network by its plan, with whatever help was chosen, and calibrate it."""

import math
from dataclasses import replace

import numpy as np
import torch

from tussock.labels.labels import Labels
from tussock.learning.fitted_layers import LayerSettings
from tussock.learning.method import Fit, Task
from tussock.learning.neural.cells import Cells, kept_pixels
from tussock.learning.neural.compact.adapting import Start
from tussock.learning.neural.compact.calibrating import Calibration, calibrate, hold_back
from tussock.learning.neural.compact.choosing import (
    Dinov2Setting,
    Help,
    affords_dinov2,
    choose_help,
    dinov2_use,
    tile_side,
)
from tussock.learning.neural.compact.linear import Table
from tussock.learning.neural.compact.plan import Plan, plan_from_data
from tussock.learning.neural.compact.stages import Stages
from tussock.learning.neural.compact.teaching import Guide, TaughtPatches, guided, in_gaps_only
from tussock.learning.neural.compact.tiles import Tiles
from tussock.learning.neural.fitting import fit_of
from tussock.learning.neural.labelled_patches import LabelledPatches
from tussock.models.network.predictor import NetworkSettings
from tussock.models.predictor import Tiling
from tussock.models.scaling import Scaling
from tussock.networks.catalogue import NetworkSpec
from tussock.networks.combined import Combined
from tussock.networks.compact import CEILING, CELL, Compact
from tussock.training.budget import Budget
from tussock.training.loop import History
from tussock.training.patches import PatchSource

_BALANCE = 0.7
_TAUGHT_PIXELS = 16_000_000  # beside the tiles with labels
_SHARPENING = 1.3  # the penalty leaves a linear classifier too modest
_ADAPTING_RATE = 0.5


class CompactSettings(LayerSettings, frozen=True):
    pretrained: bool = True
    detail: bool | None = None
    """Whether to decide pixel by pixel. The default follows from the labels and the pixel size."""


class CompactMethod:
    def fit(self, task: Task) -> Fit:
        return fit_compact(task, task.parse_settings(CompactSettings), helped=False)


def fit_compact(
    task: Task, settings: CompactSettings, *, helped: bool, dinov2: Dinov2Setting | None = None
) -> Fit:
    """With `helped`, a linear classifier may teach the network or vote beside it."""
    start = Start.of(task.start) if task.start else None
    plan = start.plan(task, settings.detail) if start else plan_from_data(task, settings.detail)
    # A classifier could never vote for a class that has no labels.
    reminded = start if not task.labels.class_pixels.all() else None
    helped &= not reminded
    # DINOv2's tokens are too coarse for detail.
    by_budget = helped and not dinov2 and settings.pretrained and not plan.detail
    asked = dinov2 or ("try" if by_budget and affords_dinov2(task.budget) else "off")
    use = dinov2_use(task.survey) if asked == "try" else asked
    side = (reminded.predictor.tiling.tile if reminded else None) or tile_side(task.survey, use)
    tiles = _tiles(task, plan, start, side)
    help_ = choose_help(task, plan, tiles, use, forced=asked != "try") if helped else Help()

    torch.manual_seed(task.seed)
    network = Compact(
        tuple(len(group.layers) for group in plan.groups),
        len(task.labels.classes),
        pretrained=settings.pretrained and not start,
        detail=plan.detail,
        deep_detail=plan.deep_detail,
        stand_in=plan.stand_in,
        ceiling=CEILING,
    )
    if start:
        start.pass_weights_to(network)
    stages = _stages(task, plan, tiles, network, help_, start)
    if split := hold_back(task):
        history = stages.first(split.train)
        calibration = calibrate(network, help_, tiles, split, dense=not plan.sparse, seed=task.seed)
        history = stages.second(history)
        note = f"Confidence is calibrated on {len(split.test.regions):,} regions, learned last."
    else:
        history, calibration = stages.both(), Calibration.usual(help_)
        spare = "new labels" if start else "labels"
        note = f"Confidence is not calibrated, because there are too few {spare} to spare any."
    fit = _assembled(task, plan, tiles, network, help_.partner, calibration, history)
    notes = [*plan.notes, *help_.notes, note, *fit.notes]
    if reminded and asked != "off":
        notes.append("DINOv2 is left out, because it needs labels of every class.")
    if task.budget.deadline is not None and history.steps < stages.recipe.warmup_steps:
        notes.append("The time allowed too few steps to learn well. Give a longer --budget.")
    if by_budget and (asked == "try") != affords_dinov2(Budget(steps=history.steps)):
        notes.append(f"To repeat this run with --steps, add --set dinov2={asked}.")
    return replace(fit, notes=tuple(notes))


def _tiles(task: Task, plan: Plan, start: Start | None, side: int) -> Tiles:
    # Training crops want small cells, and a tile should be whole cells.
    align = math.lcm(CELL, side // 2 if side > 2 * 256 else side)
    cells = Cells(task.survey, None, plan.groups, align, mirror=True)
    source = LabelledPatches(
        task.survey, task.labels, plan.groups, side=128, balance=_BALANCE, cells=cells
    )
    if start:
        source.scalings = start.scalings
    else:
        source.fit_scalings([Scaling.standard] * len(plan.groups))
    return Tiles(task.survey, source, side)


def _stages(
    task: Task,
    plan: Plan,
    tiles: Tiles,
    network: Compact,
    help_: Help,
    start: Start | None,
) -> Stages:
    reminder = start.reminder(task, tiles) if start else None
    teacher, taught = help_.teacher or help_.gap_teacher, bool(help_.teacher)
    taught_places = teacher.points.places if teacher else []
    if teacher and taught:
        most = min(_TAUGHT_PIXELS, kept_pixels(plan.groups) // 3)
        taught_places = [*taught_places, *tiles.spread(most)]
        for place in taught_places:  # now, so that the stages share only the time that is left
            teacher.features(place)

    def lesson(teacher: Table, labels: Labels) -> Guide:
        classifier = teacher.fit(labels)
        return Guide.of(
            tiles,
            taught_places,
            lambda place: (_SHARPENING * classifier(teacher.features(place))).softmax(1),
        )

    def patches_of(labels: Labels) -> PatchSource:
        guide = lesson(teacher, labels) if teacher else reminder
        source = LabelledPatches(
            task.survey,
            labels,
            plan.groups,
            side=plan.patch(taught=taught),
            balance=_BALANCE,
            align=CELL if guide else 1,
            cells=tiles.source.cells,
        )
        source.scalings = tiles.source.scalings
        share = 0 if help_.gap_teacher else 0.75 if taught and plan.sparse else 0.4
        return TaughtPatches(source, guide, share) if guide else source

    recipe = plan.recipe(task.survey, taught=taught)
    if help_.gap_teacher:
        recipe = replace(recipe, augmentations=(*recipe.augmentations, in_gaps_only))
    if teacher or reminder:
        recipe = replace(recipe, loss=guided(recipe.loss))
    if start:
        recipe = replace(recipe, rate=_ADAPTING_RATE * recipe.rate)
    # The first fold encodes the tiles for all. Left to pay alone, it would have no time to train.
    return Stages(replace(task, budget=task.budget.renewed()), network, recipe, patches_of)


def _assembled(
    task: Task,
    plan: Plan,
    tiles: Tiles,
    network: Compact,
    partner: Table | None,
    calibration: Calibration,
    history: History,
) -> Fit:
    encoder = partner.features.encoder if partner else None
    side = tiles.side if encoder else None
    spec = NetworkSpec(
        architecture="combined",
        bands=tuple(len(group.layers) for group in plan.groups),
        classes=len(task.labels.classes),
        options={
            "detail": plan.detail,
            "deep_detail": plan.deep_detail,
            "stand_in": plan.stand_in,
            "ceiling": CEILING,
            "linear": partner is not None,
            "side": side,
        },
    )
    with torch.device("meta"):  # every part is replaced by a fitted one
        combined = spec.build(pretrained=False)
    assert isinstance(combined, Combined)
    combined.compact, combined.weights = network, torch.tensor(calibration.weights)
    combined.bias = torch.zeros(spec.classes, 1, 1) + torch.tensor(calibration.bias).float().view(
        -1, 1, 1
    )
    varies = np.ones(sum(spec.bands), bool)
    if partner:
        combined.classifier = partner.fit(task.labels)
        combined.encoder = encoder and encoder.cpu()  # type: ignore[assignment]
        varies = (partner.values[:, : len(varies)] == 0).mean(0) < 0.5
    combined.watched = torch.tensor(varies, dtype=torch.float32)[:, None, None]
    tiling = Tiling(margin=64, align=32)
    if side:
        tiling = Tiling(align=CELL, tile=side, overlap=CELL * math.ceil(side / 10 / CELL))
    settings = NetworkSettings(
        network=spec,
        inputs=plan.groups,
        scalings=tiles.source.scalings,
        tiling=replace(tiling, mirror=True, gaps=len(plan.sensors) > 1),
    )
    return fit_of(combined, settings, history)


METHODS = {"compact": CompactMethod()}
