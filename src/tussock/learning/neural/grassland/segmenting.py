"""The four segmenters' two recipes: the paper's, and one for a few hundred steps on a CPU."""

from dataclasses import replace
from fractions import Fraction
from typing import Literal

import numpy as np

from tussock.layers.layer import Layer
from tussock.learning.fitted_layers import fitted_layers
from tussock.learning.method import Fit, Task
from tussock.learning.neural.fitting import Design, fit_segmenter
from tussock.learning.neural.grassland.stack import (
    above_ground,
    colours_first,
    paper_layers,
    unread_bands,
)
from tussock.learning.neural.recipes import PretrainedSettings, noting_recipe, short_recipe
from tussock.models.predictor import InputGroup, Tiling
from tussock.models.scaling import Scaling
from tussock.networks.losses import PixelLoss
from tussock.training.augmentation import Jitter, Reorient
from tussock.training.recipe import Recipe, on_logits

LOSSES = {
    "focal": PixelLoss(focus=2),
    "dice": PixelLoss(cross_entropy=0, dice=1),
    "focal-dice": PixelLoss(cross_entropy=0.5, dice=0.5, focus=2),
}
_HELD = Fraction(1, 10)


class SegmenterSettings(PretrainedSettings, frozen=True):
    loss: Literal["focal", "dice", "focal-dice"] = "focal-dice"


class SegmenterMethod:
    def __init__(self, name: str) -> None:
        self._decoder, _, self._attention = name.partition("-")

    def fit(self, task: Task) -> Fit:
        settings = task.parse_settings(SegmenterSettings)
        design = self.design(task, settings, *stack_of(task))
        return noting_recipe(fit_segmenter(task, design), design, settings.is_short(task.budget))

    def design(
        self, task: Task, settings: SegmenterSettings, layers: tuple[Layer, ...], colour: bool
    ) -> Design:
        settings.check_weights()
        groups = (InputGroup("layers", layers),)
        loss = on_logits(LOSSES[settings.loss])
        jitter = Jitter([np.arange(len(layers)) < 3 * colour], 0.1)
        paper = Design(
            architecture=self._decoder,
            options={"attention": self._attention or None, "narrow": settings.narrow},
            groups=groups,
            scalings=[above_ground(layers, Scaling.clipped_standard)],
            pretrained=settings.pretrained,
            patch=256,
            tiling=Tiling(align=32, tile=256, overlap=32),
            balance=1,
            validation=0.15 / 0.85,
            recipe=Recipe(
                loss,
                batch=4,
                rate=1e-4,
                epochs=100,
                hold=_HELD,
                decay=_halved_every_30_epochs,
                augmentations=(Reorient(turns=False), jitter),
            ),
        )
        if not settings.is_short(task.budget):
            return paper
        recipe = short_recipe(task, groups, loss)
        # The other decoders pool or normalise over the tile, so they map the size that they learn.
        patch, tile = (64, 128) if self._decoder == "unetpp" else (64, 64)
        tiling = Tiling(align=8, tile=tile, overlap=16)
        return replace(paper, recipe=recipe, patch=patch, tiling=tiling, balance=0.7, validation=0)


def stack_of(task: Task) -> tuple[tuple[Layer, ...], bool]:
    """The task's layers, and whether the first three are red, green and blue."""
    names = paper_layers(task.survey)
    names += unread_bands(task.survey, names)
    return colours_first(fitted_layers(task, task.layers or names))


def _halved_every_30_epochs(passed: float) -> float:
    epoch = 100 * (_HELD + (1 - _HELD) * passed)
    return 0.5 ** ((epoch + 1e-9) // 30)
