"""The choice between a paper's own recipe and the short one for a CPU."""

from dataclasses import replace
from typing import Literal

from tussock.learning.fitted_layers import LayerSettings
from tussock.learning.method import Fit
from tussock.learning.neural.fitting import Design
from tussock.training.budget import Budget


class RecipeSettings(LayerSettings, frozen=True):
    recipe: Literal["paper", "short"] | None = None
    """The default is `short` under a budget or a number of steps."""
    narrow: bool = False
    """A small fraction of the channels and blocks, for tests."""

    def is_short(self, budget: Budget) -> bool:
        return self.recipe == "short" if self.recipe else budget != Budget()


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
