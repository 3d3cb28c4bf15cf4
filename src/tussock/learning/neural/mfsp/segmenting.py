"""MFSP-Net's two recipes: the full one, and one for a few hundred steps on a CPU."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np
import pydantic
import torch
from torch import Tensor

from tussock.arrays import Mask
from tussock.errors import InputError
from tussock.layers.layer import Layer
from tussock.learning.fitted_layers import fitted_layers
from tussock.learning.method import Fit, Task
from tussock.learning.neural.fitting import Design, fit_segmenter, light_bands, sharpest_first
from tussock.learning.neural.grassland.stack import colours_first
from tussock.learning.neural.mfsp.scenes import scene_centres
from tussock.learning.neural.recipes import PretrainedSettings, noting_recipe, short_recipe
from tussock.models.predictor import InputGroup, Tiling
from tussock.networks.mfsp.loss import BETA, loss_terms, total
from tussock.networks.mfsp.network import FUSED, WEIGHTS
from tussock.networks.network import Outputs
from tussock.survey.survey import Survey
from tussock.training.augmentation import Reorient
from tussock.training.patches import Batch, Patch
from tussock.training.recipe import Recipe

_PAPER_SIDE, _SHORT_SIDE = 512, 64
_HELD = Fraction(1, 100)


class MfspSettings(PretrainedSettings, frozen=True):
    heads: Literal["standard", "light"] | None = None
    """The size of all behind the backbone. The default is `light` in the short recipe."""
    frozen: bool | None = None
    """Whether the backbone stays as it starts. A pretrained one does, in the short recipe."""
    shared_stages: int | None = pydantic.Field(None, ge=0, le=4)
    """The default is 2, or all 4 of a frozen backbone, whose copies would stay equal."""
    feedback: bool = True
    temperature: float = pydantic.Field(BETA, ge=0.001, le=100)
    redundancy: float = pydantic.Field(BETA, ge=0, le=100)


@dataclass(frozen=True)
class Brighten:
    """In half of the patches, the chosen bands of each group take one gain of 0.7 to 1.3."""

    bands: Sequence[Mask]

    def __call__(self, patch: Patch, random: np.random.Generator) -> Patch:
        gain = random.uniform(0.7, 1.3) if random.random() < 0.5 else 1.0
        pairs = zip(patch.inputs, self.bands, strict=True)
        return replace(
            patch, inputs=tuple(np.where(lit[:, None, None], x * gain, x) for x, lit in pairs)
        )


class JointLoss:
    """The recipe's loss. It keeps each term's values, for the model's notes."""

    def __init__(self, task: Task, side: int, settings: MfspSettings) -> None:
        self._centres = torch.from_numpy(scene_centres(task.labels, side, task.seed))
        self._betas = {"temperature": settings.temperature, "redundancy": settings.redundancy}
        self.history: dict[str, list[float]] = {}

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        terms = loss_terms(
            outputs, batch.inputs, batch.labels, batch.valid, self._centres, **self._betas
        )
        for name, term in terms.items():
            self.history.setdefault(name, []).append(term.item())
        return total(terms)


class MfspMethod:
    def fit(self, task: Task) -> Fit:
        settings = task.parse_settings(MfspSettings)
        design = self.design(task, settings)
        fit = noting_recipe(fit_segmenter(task, design), design, settings.is_short(task.budget))
        assert isinstance(design.recipe.loss, JointLoss)
        means = ", ".join(
            f"{name} {np.mean(values[-10:]):.3f}"
            for name, values in design.recipe.loss.history.items()
        )
        # A continued run that had no steps left has seen no loss.
        notes = (f"Loss terms over the last steps: {means}.",) if means else ()
        return replace(fit, notes=(*fit.notes, *notes))

    def design(self, task: Task, settings: MfspSettings) -> Design:
        settings.check_weights()
        groups = sensor_groups(task.survey, fitted_layers(task, task.layers))
        short = settings.is_short(task.budget)
        side = _SHORT_SIDE if short else _PAPER_SIDE
        lit = zip(light_bands(task.survey, groups), groups, strict=True)
        brighten = Brighten([bands & (group.name.split(".")[-1] == "rgb") for bands, group in lit])
        loss = JointLoss(task, side, settings)
        recipe = Recipe(
            loss,
            batch=4,
            rate=1e-4,
            encoder_rate=0.1,
            weight_decay=0.05,
            gradient_clip=1,
            epochs=100,
            hold=_HELD,
            decay=lambda passed: (1 - passed) ** 0.9,
            augmentations=(Reorient(vertical=False, turns=False), brighten),
        )
        if short:
            recipe = replace(
                short_recipe(task, groups, loss),
                rate=5e-3 if settings.narrow else 1e-3,  # narrow layers bear a higher rate
                encoder_rate=0.1,
                gradient_clip=1,
                augmentations=(Reorient(), brighten),
            )
        heads = settings.heads or ("light" if short else "standard")
        frozen = short and settings.pretrained if settings.frozen is None else settings.frozen
        shared = (4 if frozen else 2) if settings.shared_stages is None else settings.shared_stages
        return Design(
            architecture="mfsp",
            options={
                "size": "narrow" if settings.narrow else heads,
                "shared_stages": shared,
                "feedback": settings.feedback,
                "eager": short,
                "frozen": frozen,
            },
            groups=groups,
            outputs={FUSED: ("red", "green", "blue"), WEIGHTS: tuple(g.name for g in groups)},
            pretrained=settings.pretrained,
            patch=side,
            tiling=Tiling(align=8, tile=side, overlap=max(16, side // 8)),
            balance=0.5 if short else 0,
            validation=0 if short else 0.2,
            recipe=recipe,
        )


def sensor_groups(survey: Survey, layers: Sequence[Layer]) -> tuple[InputGroup, ...]:
    """One group for each sensor, sharpest first. An index joins the sensor of its first band."""
    found: dict[str, list[Layer]] = {}
    for layer in sharpest_first(survey, layers):
        found.setdefault(survey.sensor_of(layer.bands[0]), []).append(layer)
    if len(found) < 2:
        raise InputError(
            f"--method mfsp fuses two or more sensors, and has only {', '.join(found)}. Add "
            "another, such as ms, thermal or height, to the inputs and to any --layers, or use "
            "--method auto."
        )
    # Pretrained weights expect three colours as red, green, blue.
    ordered = {name: colours_first(own)[0] if len(own) == 3 else own for name, own in found.items()}
    return tuple(InputGroup(name, tuple(own)) for name, own in ordered.items())


METHODS = {"mfsp": MfspMethod()}
