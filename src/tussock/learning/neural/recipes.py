"""The choice between a paper's own recipe and the short one for a CPU."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Literal

from tussock.errors import InputError
from tussock.learning.fitted_layers import LayerSettings
from tussock.learning.method import Fit, Task
from tussock.learning.neural.fitting import Design, light_bands
from tussock.models.predictor import InputGroup
from tussock.training.augmentation import Relight, Reorient
from tussock.training.budget import Budget
from tussock.training.recipe import Loss, Recipe


class RecipeSettings(LayerSettings, frozen=True):
    recipe: Literal["paper", "short"] | None = None
    """The default is `short` under a budget or a number of steps."""
    narrow: bool = False
    """A small fraction of the channels and blocks, for tests."""

    def is_short(self, budget: Budget) -> bool:
        return self.recipe == "short" if self.recipe else budget != Budget()


class PretrainedSettings(RecipeSettings, frozen=True):
    pretrained: bool = True

    def check_weights(self) -> None:
        if self.narrow and self.pretrained:
            raise InputError(
                "--set narrow=true: the narrow network has no pretrained weights. Add "
                "--set pretrained=false to train it from random ones."
            )


def short_recipe(task: Task, groups: Sequence[InputGroup], loss: Loss) -> Recipe:
    """For a few hundred steps on patches of about 64 pixels."""
    return Recipe(
        loss,
        batch=8,
        rate=2e-3,
        encoder_rate=0.5,
        warmup_steps=10,
        epochs=100,
        hold=Fraction(1, 4),
        augmentations=(Reorient(), Relight(light_bands(task.survey, groups), 0.1, 0.03)),
    )


def noting_recipe(fit: Fit, design: Design, short: bool) -> Fit:
    recipe = "short (--set recipe=paper gives the paper's)" if short else "the paper's"
    start = "ImageNet" if design.pretrained else "random"
    layers = "; ".join(
        ", ".join(layer.name for layer in group.layers)
        + (f" on pixels {float(group.ratio):g} times as long" if group.ratio != 1 else "")
        for group in fit.predictor.inputs
    )
    notes = f"Layers: {layers}.", f"Recipe: {recipe}, from {start} weights."
    return replace(fit, notes=(*notes, *fit.notes))
