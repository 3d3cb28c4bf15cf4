"""Train the fusion networks that `fuse` was asked for, on the same tiles."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from tussock.learning.fitted_layers import LayerSettings, fitted_layers
from tussock.learning.method import Task
from tussock.learning.neural.grassland.fusing import COMPOSITE, FusionPlan, fit_fusion, patch_side
from tussock.learning.neural.grassland.ground_patches import GroundPatches
from tussock.learning.neural.grassland.stack import colours_first, paper_layers, unread_bands
from tussock.models.fusion.fuser import Fuser
from tussock.models.predictor import InputGroup, Tiling
from tussock.storage.fingerprint import fingerprint
from tussock.survey.fitting import fitted_without_labels
from tussock.training.budget import Budget

_log = logging.getLogger(__name__)

_USUAL_SECONDS = 60


class FuseSettings(LayerSettings, frozen=True):
    recipe: Literal["paper", "short"] = "short"
    width: int = Field(64, ge=4, le=256, multiple_of=2)
    """Of the network's finest scale."""
    block: int = Field(512, ge=64, le=2048, multiple_of=16)
    """The side of the blocks that are fused and blended. They overlap by a quarter."""


@dataclass(frozen=True)
class Trained:
    fuser: Fuser
    steps: int
    composite: float | None
    """On held-out tiles, before post-processing. None if the survey is a single tile."""


def train_fusers(
    task: Task, networks: Sequence[str], seconds: float | None, work: Path
) -> tuple[dict[str, Trained], list[str]]:
    """Each network gets `seconds`, or the task's steps. Notes come second."""
    settings, survey, notes = task.parse_settings(FuseSettings), task.survey, []
    names = task.layers or paper_layers(survey) or None
    if not task.layers and names and (unread := unread_bands(survey, names)):
        sensors = ", ".join(dict.fromkeys(map(survey.sensor_of, unread)))
        notes.append(f"The paper's layers leave out {sensors}. Choose others with --layers.")
    layers, colour = colours_first(
        fitted_layers(task, names)
        if task.labels.classes
        else fitted_without_labels(survey, survey.layers(names))
    )
    group, short = InputGroup("layers", layers), settings.recipe == "short"
    if short and seconds is None and task.budget.steps is None:
        seconds = _USUAL_SECONDS
        _log.info("Training each network for %d s. Set another time with --budget.", seconds)
    source = GroundPatches(survey, group, side=patch_side(short), seed=task.seed)
    tiling = Tiling(align=4, tile=settings.block, overlap=settings.block // 4)
    trained = {}
    for network in networks:
        plan = FusionPlan(network, group, colour, short, settings.width, tiling)
        own = replace(
            task,
            budget=Budget(time.monotonic() + seconds) if seconds else task.budget,
            checkpoint=work
            / fingerprint(survey.fingerprint, plan, seconds, task.budget, task.seed),
        )
        fuser, fit = fit_fusion(own, plan, source, source.scaling, source.held_out)
        best = max((score for _, score in fit.curves.get(COMPOSITE, ())), default=None)
        trained[network] = Trained(fuser, fit.steps or 0, best)
        scored = "" if best is None else f" Its composite on held-out tiles is {best:.3f}."
        notes.append(f"{network}, {settings.recipe} recipe: {' '.join(fit.notes)}{scored}")
    return trained, notes
