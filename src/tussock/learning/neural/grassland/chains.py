"""A fusion network and the segmenter that learns from its image, as one method."""

import logging
import tempfile
from dataclasses import replace

import numpy as np
from pydantic import Field

from tussock.layers.layer import BandLayer
from tussock.learning.method import Fit, Task
from tussock.learning.neural.fitting import Design, fit_segmenter
from tussock.learning.neural.grassland.fused_survey import fused_survey
from tussock.learning.neural.grassland.fusing import (
    HELD_OUT_PATCHES,
    FusionPlan,
    fit_fusion,
    patch_side,
)
from tussock.learning.neural.grassland.segmenting import (
    SegmenterMethod,
    SegmenterSettings,
    stack_of,
)
from tussock.learning.neural.grassland.stack import above_ground
from tussock.learning.neural.labelled_patches import LabelledPatches
from tussock.learning.neural.recipes import noting_recipe
from tussock.models.fusion.chain import ChainPredictor, block_tiling
from tussock.models.fusion.fuser import Fuser
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.scaling import Scaling
from tussock.storage.cache import cache_folder
from tussock.training.budget import Budget

_log = logging.getLogger(__name__)

# The same under any budget that allows, so that --steps, the segmenter's, repeats a timed run.
_LIMITED_STEPS = 100
_MOST_TIME = 0.5  # of a budget, for fusion


class ChainSettings(SegmenterSettings, frozen=True):
    width: int | None = Field(None, ge=4, le=256, multiple_of=2)
    """Of the fusion network's finest scale: 64 in the paper's recipe, and 16 in the short one."""
    fusion_steps: int | None = Field(None, ge=1)


class ChainMethod:
    def __init__(self, fusion: str, segmenter: str) -> None:
        self._fusion, self._segmenter = fusion, SegmenterMethod(segmenter)

    def fit(self, task: Task) -> Fit:
        settings = task.parse_settings(ChainSettings)
        layers, colour = stack_of(task)
        unfused = self._segmenter.design(task, settings, layers, colour)
        fuser, first = self._fit_fusion(task, settings, unfused, colour)
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=cache_folder()) as scratch:
            fused = replace(task, survey=fused_survey(task.survey, fuser, scratch))
            groups = (
                replace(
                    unfused.groups[0],
                    layers=tuple(BandLayer(name=b.name) for b in fused.survey.bands),
                ),
            )
            design = replace(unfused, groups=groups, scalings=None)
            second = fit_segmenter(fused, design)
        assert isinstance(second.predictor, NetworkPredictor)
        width = fuser.network.settings.network.options["width"]
        note = f"Fusion: {self._fusion} of width {width}, trained for {first.steps:,} steps first."
        if task.budget.deadline and not settings.fusion_steps and first.steps != _LIMITED_STEPS:
            note += " It stopped early, so --steps may not repeat this run."
        curves = {**second.curves, **{f"fusion {k}": curve for k, curve in first.curves.items()}}
        predictor = ChainPredictor(fuser, second.predictor)
        chained = Fit(predictor, second.steps, (note, *second.notes), curves)
        return noting_recipe(chained, design, settings.is_short(task.budget))

    def _fit_fusion(
        self, task: Task, settings: ChainSettings, segmenter: Design, colour: bool
    ) -> tuple[Fuser, Fit]:
        """On the pixels of the training labels alone, so that no test pixel enters a loss."""
        short, (group,) = settings.is_short(task.budget), segmenter.groups
        width = settings.width or (8 if settings.narrow else 16 if short else 64)
        plan = FusionPlan(self._fusion, group, colour, short, width, block_tiling(segmenter.tiling))
        side, labels, held_out = patch_side(short), task.labels, []
        if segmenter.validation and (split := task.validation_split(segmenter.validation)):
            labels, random = split.train, np.random.default_rng(0)
            others = LabelledPatches(task.survey, split.test, [group], side=side, balance=0)
            held_out = [others.draw(random) for _ in range(HELD_OUT_PATCHES)]
        source = LabelledPatches(task.survey, labels, [group], side=side, balance=0.5)
        source.fit_scalings([above_ground(group.layers, Scaling.unit_range)])
        limited = _LIMITED_STEPS if short or task.budget != Budget() else None
        budget = replace(task.budget.share(_MOST_TIME), steps=limited)
        own = replace(
            task,
            budget=Budget(steps=settings.fusion_steps) if settings.fusion_steps else budget,
            checkpoint=task.checkpoint and task.checkpoint.with_suffix(".fusion"),
        )
        _log.info("Training the fusion network, then the segmenter.")
        return fit_fusion(own, plan, source, source.scalings[0], held_out)
