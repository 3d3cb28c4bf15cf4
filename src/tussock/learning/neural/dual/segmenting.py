"""The dual-branch methods' two recipes: the paper's, and one for a few hundred steps on a CPU."""

import logging
import math
from dataclasses import replace
from fractions import Fraction

from tussock.errors import InputError
from tussock.learning.catalogue import DUAL_BRANCH
from tussock.learning.fitted_layers import fitted_layers
from tussock.learning.method import Fit, Task
from tussock.learning.neural.dual.branches import branch_groups, radar_clipped
from tussock.learning.neural.fitting import Design, fit_segmenter, light_bands
from tussock.learning.neural.recipes import RecipeSettings, noting_recipe
from tussock.models.predictor import InputGroup, Tiling
from tussock.networks.catalogue import Options
from tussock.networks.losses import PixelLoss
from tussock.training.augmentation import Jitter, Reorient
from tussock.training.recipe import Recipe, linear, on_logits

_log = logging.getLogger(__name__)

PAPER_SIDE = 200
_SHORT_SIDE, _SHORT_BATCH_PIXELS = 34, 14_400


class DualBranchMethod:
    def __init__(self, name: str) -> None:
        self._name = name
        self._backbone, _, fusion = name.partition("-")
        self._options: Options = {"fusion": fusion} if fusion else {}

    def fit(self, task: Task) -> Fit:
        settings = task.parse_settings(RecipeSettings)
        design = self.design(task, settings)
        return noting_recipe(fit_segmenter(task, design), design, settings.is_short(task.budget))

    def design(self, task: Task, settings: RecipeSettings) -> Design:
        offered = branch_groups(task.survey, fitted_layers(task, task.layers))
        groups = self._groups_read(task, offered)
        fine_light, *others = light_bands(task.survey, groups)
        recipe = Recipe(
            on_logits(PixelLoss(dice=1, smoothing=0.01)),
            batch=4,
            rate=1e-4,
            weight_decay=0.01,
            epochs=120,
            hold=Fraction(1, 120),
            decay=lambda _: 1,
            halve_after=10,
            augmentations=(Reorient(), Jitter([fine_light, *(x & False for x in others)], 0.2)),
        )
        short = settings.is_short(task.budget)
        # A baseline takes the patches of its fusion models, so that only the sensors differ.
        side = whole_side(_SHORT_SIDE if short else PAPER_SIDE, offered[-1].ratio)
        align = groups[-1].ratio.numerator
        paper = Design(
            architecture=self._backbone,
            options={**self._options, "narrow": settings.narrow},
            groups=groups,
            scalings=[radar_clipped(task.survey, group) for group in groups],
            pretrained=False,
            patch=side,
            tiling=Tiling(align=align, tile=side, overlap=align * math.ceil(side // 4 / align)),
            validation=0.2,
            recipe=recipe,
        )
        if not short:
            return paper
        recipe = replace(
            recipe,
            batch=max(8, round(_SHORT_BATCH_PIXELS / side**2)),
            rate=3e-3 if settings.narrow else 1e-3,  # narrow layers bear a higher rate
            warmup_steps=10,
            hold=Fraction(1, 4),
            decay=linear,
            halve_after=None,
        )
        options = {**paper.options, "eager": True}
        return replace(paper, recipe=recipe, options=options, balance=0.5, validation=0)

    def _groups_read(self, task: Task, offered: tuple[InputGroup, ...]) -> tuple[InputGroup, ...]:
        fused, sensor = (
            "fusion" in self._options,
            task.survey.sensor_of(offered[0].layers[0].bands[0]),
        )
        if fused and len(offered) == 1:
            raise InputError(
                f"--method {self._name} joins a fine image to coarser sensors, and has only "
                f"{sensor}: it lacks a second sensor, such as ndvi, radar, ms or height. Add one "
                f"to the inputs and to any --layers, or use --method {self._backbone}."
            )
        if not fused and len(offered) > 1:
            _log.info("%s reads only %s. %s-se reads all.", self._name, sensor, self._backbone)
        return offered if fused else offered[:1]


def whole_side(wanted: int, ratio: Fraction) -> int:
    """The side near `wanted` that holds whole coarse pixels, and that tiles can overlap."""
    return ratio.numerator * max(2, round(wanted / ratio.numerator))


METHODS = {name: DualBranchMethod(name) for name in DUAL_BRANCH}
