"""The `compact` method: a small pretrained network, trained in many cheap steps."""

from fractions import Fraction

from pydantic import BaseModel

from tussock.methods.fitted_layers import fitted_layers
from tussock.methods.method import Fit, Task
from tussock.methods.neural.fitting import Design, fit_segmenter, light_bands
from tussock.models.predictor import InputGroup, Tiling
from tussock.networks.losses import PixelLoss
from tussock.training.augmentation import Relight, Reorient
from tussock.training.recipe import Recipe, on_logits


class CompactSettings(BaseModel):
    pretrained: bool = True


class CompactMethod:
    def fit(self, task: Task) -> Fit:
        settings = task.parse_settings(CompactSettings)
        groups = (InputGroup("layers", fitted_layers(task, task.layers)),)
        recipe = Recipe(
            loss=on_logits(PixelLoss(dice=1, most_pixels=16_000)),
            batch=8,
            rate=3e-3,
            encoder_rate=0.5,
            weight_decay=0.01,
            warmup_steps=40,
            hold=Fraction(1, 4),
            epochs=100,
            augmentations=(Reorient(), Relight(light_bands(task.survey, groups), 0.1, 0.03)),
        )
        design = Design(
            architecture="compact",
            groups=groups,
            tiling=Tiling(margin=48, align=16),
            recipe=recipe,
            patch=96,
            pretrained=settings.pretrained,
            balance=0.7,
        )
        return fit_segmenter(task, design)


METHODS = dict.fromkeys(("auto", "compact"), CompactMethod())
