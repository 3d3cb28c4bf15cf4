"""Training a user's own PyTorch module as Tussock trains its own."""

from dataclasses import dataclass, replace

import pydantic
import torch

from tussock.errors import InputError
from tussock.learning.fitted_layers import LayerSettings, fitted_layers
from tussock.learning.method import Fit, Method, Task
from tussock.learning.neural.fitting import Design, fit_segmenter
from tussock.learning.neural.recipes import short_recipe
from tussock.learning.registering import register_method
from tussock.limits import NETWORK_TILE
from tussock.models.predictor import InputGroup, Tiling
from tussock.networks.losses import PixelLoss
from tussock.networks.registered import BUILDERS, Builder
from tussock.storage.fingerprint import fingerprint
from tussock.training.recipe import on_logits

METHODS: dict[str, Method] = {}


def register_network(name: str, build: Builder) -> None:
    """Make a PyTorch module available as the method `name`, in this Python process.

    `build(bands, classes)` returns the module. It takes z-scores of shape (batch, bands, height,
    width), with 0 for no data, and gives logits of shape (batch, classes, height, width).
    """
    if isinstance(build, torch.nn.Module) or not callable(build):
        raise InputError(
            f"{name}: give the module's class, or a function of the numbers of bands and classes "
            "that returns it. Each fold needs a fresh module."
        )
    register_method(name, "neural.registered", "your own PyTorch module", timed=True)
    BUILDERS[name], METHODS[name] = build, RegisteredMethod(name)


class RegisteredSettings(LayerSettings, frozen=True):
    tile: int = pydantic.Field(64, ge=16, le=NETWORK_TILE.most, multiple_of=16)
    """It maps the size that it learns, so a module may pool over its whole input."""
    batch: int = pydantic.Field(8, ge=1)
    rate: float = pydantic.Field(2e-3, gt=0, allow_inf_nan=False)


@dataclass(frozen=True)
class RegisteredMethod:
    name: str

    def fit(self, task: Task) -> Fit:
        settings = task.parse_settings(RegisteredSettings)
        groups = (InputGroup("layers", fitted_layers(task, task.layers)),)
        module = self._tried(len(groups[0].layers), len(task.labels.classes), settings.tile)
        if task.checkpoint:  # the name may have meant another module when a run was interrupted
            own = fingerprint(task.checkpoint.name, repr(module))
            task = replace(task, checkpoint=task.checkpoint.with_name(own))
        recipe = short_recipe(task, groups, on_logits(PixelLoss(dice=1)))
        design = Design(
            architecture="registered",
            options={"name": self.name},
            groups=groups,
            tiling=Tiling(align=4, tile=settings.tile, overlap=settings.tile // 4),
            recipe=replace(recipe, batch=settings.batch, rate=settings.rate),
            patch=settings.tile,
            balance=0.7,
        )
        return fit_segmenter(task, design)

    def _tried(self, bands: int, classes: int, side: int) -> torch.nn.Module:
        module, wanted = BUILDERS[self.name](bands, classes).eval(), (1, classes, side, side)
        with torch.no_grad():
            logits = module(torch.zeros(1, bands, side, side))
        found = tuple(logits.shape) if torch.is_tensor(logits) else type(logits).__name__
        if found != wanted:
            raise InputError(
                f"For {bands} bands of {side} × {side} pixels, {self.name} gives {found}. It must "
                f"give one tensor of shape {wanted}: a logit for each class at each pixel."
            )
        return module
