"""Train a fusion network on its own input, and keep the weights with the best composite."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial, reduce
from operator import add

import numpy as np
import torch
from torch import Tensor

from tussock.arrays import UNLABELLED, Floats
from tussock.assessment.image_quality import QualitySums
from tussock.learning.method import Fit, Task
from tussock.learning.neural.fitting import Design, fit_network
from tussock.models.fusion.finishing import Finishing
from tussock.models.fusion.fuser import Fuser
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.predictor import InputGroup, Tiling
from tussock.models.scaling import Scaling
from tussock.networks.fusion.loss import fusion_loss
from tussock.networks.fusion.networks import FUSED
from tussock.networks.network import Outputs
from tussock.training.augmentation import Reorient
from tussock.training.patches import Batch, Patch, PatchSource
from tussock.training.recipe import Recipe, cosine
from tussock.training.validation import Validation

COMPOSITE = "validation composite"
HELD_OUT_PATCHES = 12

_EPOCHS, _WARMUP_EPOCHS = 80, 5
_GAMMA_PATCHES = 16


@dataclass(frozen=True)
class FusionPlan:
    network: str
    group: InputGroup
    colour: bool
    """Whether the first three layers are red, green and blue."""
    short: bool
    width: int
    tiling: Tiling

    def design(self, epoch_patches: int) -> Design:
        recipe = Recipe(
            partial(_loss, colour=self.colour),
            batch=2,
            rate=3e-4,
            weight_decay=1e-4,
            epochs=_EPOCHS,
            warmup_steps=_WARMUP_EPOCHS * math.ceil(epoch_patches / 2),
            hold=Fraction(_WARMUP_EPOCHS, _EPOCHS),
            decay=cosine,
            gradient_clip=1.0,
            stop_after=10,
        )
        if self.short:
            recipe = replace(
                recipe, rate=1e-3, warmup_steps=10, hold=Fraction(1, 4), augmentations=(Reorient(),)
            )
        return Design(
            architecture=self.network,
            options={"width": self.width, "colour": self.colour},
            groups=(self.group,),
            outputs={FUSED: tuple(layer.name for layer in self.group.layers)},
            tiling=self.tiling,
            recipe=recipe,
            patch=patch_side(self.short),
            pretrained=False,
        )


def patch_side(short: bool) -> int:
    return 64 if short else 512


def fit_fusion(
    task: Task, plan: FusionPlan, source: PatchSource, scaling: Scaling, held_out: Sequence[Patch]
) -> tuple[Fuser, Fit]:
    """Only a patch's labelled pixels count, whatever their class. The rest is context."""
    patches = [source.scaled(patch) for patch in held_out]
    validation = Validation(COMPOSITE, patches, _composite) if patches else None
    fit = fit_network(task, plan.design(source.epoch_patches), 0, source, (scaling,), validation)
    assert isinstance(fit.predictor, NetworkPredictor)
    network, random, images = fit.predictor.module(), np.random.default_rng(0), []
    for _ in range(min(_GAMMA_PATCHES, 2 * source.epoch_patches)):
        batch = Batch.of([source.scaled(source.draw(random))], "cpu")
        with torch.no_grad():
            images += _on_ground(network(*batch.inputs)[FUSED], batch)
    return Fuser(fit.predictor, Finishing.fit(images, colour=plan.colour)), fit


def _ground(batch: Batch) -> Tensor:
    return batch.valid & (batch.labels != UNLABELLED)


def _loss(outputs: Outputs, batch: Batch, colour: bool) -> Tensor:
    return fusion_loss(outputs[FUSED], batch.inputs[0], _ground(batch), colour=colour)


def _on_ground(images: Tensor, batch: Batch) -> list[Floats]:
    return list(images.float().where(_ground(batch)[:, None], torch.nan).cpu().numpy())


def _composite(results: Iterable[tuple[Outputs, Batch]]) -> float:
    fused: list[QualitySums] = []
    unfused: list[QualitySums] = []
    for outputs, batch in results:
        fused += map(QualitySums.of, _on_ground(outputs[FUSED], batch))
        unfused += map(QualitySums.of, _on_ground(batch.inputs[0], batch))
    return reduce(add, fused).quality.composite(reduce(add, unfused).quality)
