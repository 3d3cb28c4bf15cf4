"""AFDFNet and its six comparison networks. They share their recipes, so that a study is fair."""

import logging
from dataclasses import dataclass, field, replace

from torch import Tensor

from tussock.learning.fitted_layers import fitted_layers
from tussock.learning.method import Fit, Task
from tussock.learning.neural.fitting import Design, fit_segmenter, sharpest_first
from tussock.learning.neural.recipes import PretrainedSettings, noting_recipe, short_recipe
from tussock.models.predictor import InputGroup, Tiling
from tussock.networks.catalogue import Options
from tussock.networks.losses import PixelLoss, boundary_loss
from tussock.networks.network import LOGITS, Outputs
from tussock.networks.wetland.afdfnet import AUXILIARY
from tussock.networks.wetland.mcca import BOUNDARY
from tussock.training.augmentation import Reorient
from tussock.training.patches import Batch
from tussock.training.recipe import Recipe, cosine

_log = logging.getLogger(__name__)

_BOUNDARY_REACH = 2
# Deep Transformers from random weights tend to diverge at the convolutional networks' rate.
_TRANSFORMER_RATE = 4e-4
_NARROW_RATE = 6e-3  # narrow layers bear a higher one


class AblationSettings(PretrainedSettings, frozen=True):
    large_kernel: bool = True
    frequency: bool = True
    auxiliary: bool = True


@dataclass(frozen=True)
class HeadsLoss:
    """The sum over a network's heads, each with weight 1."""

    pixels: PixelLoss

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        loss = self.pixels(outputs[LOGITS], batch.labels)
        if AUXILIARY in outputs:
            loss = loss + self.pixels(outputs[AUXILIARY], batch.labels)
        if BOUNDARY in outputs:
            loss = loss + boundary_loss(outputs[BOUNDARY], batch.labels, _BOUNDARY_REACH)
        return loss


@dataclass(frozen=True)
class WetlandMethod:
    architecture: str
    options: Options = field(default_factory=dict)
    schema: type[PretrainedSettings] = PretrainedSettings
    has_weights: bool = True

    def fit(self, task: Task) -> Fit:
        settings = task.parse_settings(self.schema)
        design = self.design(task, settings)
        if not self.has_weights:
            _log.info("This network has no pretrained weights, so it starts from random ones.")
        return noting_recipe(fit_segmenter(task, design), design, settings.is_short(task.budget))

    def design(self, task: Task, settings: PretrainedSettings) -> Design:
        if self.has_weights:
            settings.check_weights()
        layers = sharpest_first(task.survey, fitted_layers(task, task.layers))
        groups = (InputGroup("layers", layers),)
        short = settings.is_short(task.budget)
        side = 64 if short else 256
        switches = settings.model_dump(exclude=set(PretrainedSettings.model_fields))
        options = {**self.options, **switches, "narrow": settings.narrow}
        if self.architecture == "transunet":
            options["side"] = side
        design = Design(
            architecture=self.architecture,
            options=options,
            groups=groups,
            pretrained=settings.pretrained and self.has_weights,
            patch=side,
            tiling=Tiling(align=8, tile=side, overlap=side // 4),
            validation=0.15,
            recipe=Recipe(
                HeadsLoss(PixelLoss()),
                batch=8,
                rate=1e-4,
                weight_decay=0.01,
                epochs=100,
                decay=cosine,
                augmentations=(Reorient(),),
            ),
        )
        if not short:
            return design
        recipe = short_recipe(task, groups, HeadsLoss(PixelLoss(dice=1)))
        if settings.narrow:
            recipe = replace(recipe, rate=_NARROW_RATE)
        elif self.architecture in ("segformer", "transunet"):
            recipe = replace(recipe, rate=_TRANSFORMER_RATE)
        return replace(design, recipe=recipe, balance=0.7, validation=0)


METHODS = {
    "afdfnet": WetlandMethod("afdfnet", schema=AblationSettings),
    "unet-transposed": WetlandMethod("unet", {"transposed": True}, has_weights=False),
    **{name: WetlandMethod(name) for name in ("deeplabv3", "dlinknet", "mcca")},
    **{name: WetlandMethod(name, has_weights=False) for name in ("segformer", "transunet")},
}
