"""The `compact` method: a small pretrained network, trained in many cheap steps."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from tussock.labels.edges import edge_shares
from tussock.learning.fitted_layers import LayerSettings, fitted_layers
from tussock.learning.method import Fit, Task
from tussock.learning.neural.fitting import Design, fit_segmenter, light_bands, sharpest_first
from tussock.models.predictor import InputGroup, Tiling
from tussock.networks.losses import PixelLoss
from tussock.training.augmentation import Relight, Reorient, Warp
from tussock.training.recipe import Recipe, on_logits

_COARSE_METRES = 0.5
_HALF_CELL = 4  # pixels; without detail, the network decides for cells twice this long
_EDGE_SHARE = 0.25
_PLENTY_OF_PIXELS = 1_000_000
_SMOOTH = (
    "It maps patches of about 8 pixels and more, because the labels show no finer edges. "
    "For single small plants, add --set detail=true."
)


class CompactSettings(LayerSettings, frozen=True):
    pretrained: bool = True
    detail: bool | None = None
    """Whether to decide pixel by pixel. The default follows from the labels and the pixel size."""


class CompactMethod:
    def fit(self, task: Task) -> Fit:
        settings = task.parse_settings(CompactSettings)
        # The encoder reads the first three as a picture, so those should show the most detail.
        layers = sharpest_first(task.survey, fitted_layers(task, task.layers))
        groups = (InputGroup("layers", layers),)
        reason = _reason_for_detail(task) if settings.detail is None else None
        detail = bool(settings.detail or reason)
        # Few labels need holding back from memorising. Resampling would blur fine edges, though.
        restrained = not detail and int(task.labels.class_pixels.sum()) < _PLENTY_OF_PIXELS
        warps = [Warp(0.25)] if restrained else []
        relight = Relight(light_bands(task.survey, groups), 0.1, 0.03)
        recipe = Recipe(
            loss=on_logits(PixelLoss(dice=1, smoothing=0.1 * restrained, most_pixels=16_000)),
            batch=8,
            rate=3e-3,
            encoder_rate=0.3 if restrained else 0.5,
            weight_decay=0.01,
            warmup_steps=40,
            hold=Fraction(1, 4),
            epochs=100,
            augmentations=(Reorient(), *warps, relight),
        )
        design = Design(
            architecture="compact",
            options={"detail": detail},
            groups=groups,
            tiling=Tiling(margin=64, align=32, mirror=True),
            recipe=recipe,
            patch=128 if detail or restrained else 160,
            pretrained=settings.pretrained,
            balance=0.7,
        )
        fit = fit_segmenter(task, design)
        if settings.detail is not None:
            return fit
        note = f"It decides pixel by pixel, because {reason}." if reason else _SMOOTH
        return replace(fit, notes=(note, *fit.notes))


def _reason_for_detail(task: Task) -> str | None:
    """Labels that show no edges cannot teach detail, which then only learns their noise."""
    if (task.survey.scenes[0].grid.resolution or 0) >= _COARSE_METRES:
        return "the pixels are coarse"
    if edge_shares(task.labels, reach=_HALF_CELL).max() > _EDGE_SHARE:
        return "the labels trace fine edges"
    if 1 < np.median(task.labels.regions.pixels) < (2 * _HALF_CELL) ** 2:
        return "the labelled objects are small"
    return None


METHODS = dict.fromkeys(("auto", "compact"), CompactMethod())
