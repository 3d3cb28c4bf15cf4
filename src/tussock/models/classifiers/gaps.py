"""A classifier of pixels, with a second one for those that some sensor does not cover."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from tussock.arrays import Array, Floats, Mask
from tussock.layers.layer import layers_by_sensor
from tussock.models.classifiers.classifier import Classifier
from tussock.models.classifiers.pixels import PixelPredictor
from tussock.models.predictor import Tiling

_PARTIAL = "partial."


@dataclass(frozen=True)
class GapPredictor(PixelPredictor):
    kind: ClassVar[str] = "pixels-with-gaps"
    partial: Classifier

    @property
    def tiling(self) -> Tiling:
        return Tiling(gaps=True)

    def _probabilities(self, values: Floats, wanted: Mask) -> Floats:
        blank, sensors = np.isnan(values), layers_by_sensor(self.layers).values()
        gap = wanted & np.any([blank[own].all(0) for own in sensors], 0)
        found = self.classifier.probabilities(values, wanted & ~gap)
        return np.where(gap, self.partial.probabilities(values, gap), found) if gap.any() else found

    def store(self) -> tuple[dict[str, Any], dict[str, Array]]:
        settings, arrays = super().store()
        others = self.partial.store()[1]
        return settings, arrays | {_PARTIAL + name: values for name, values in others.items()}

    @classmethod
    def restore(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        own = {name: values for name, values in arrays.items() if not name.startswith(_PARTIAL)}
        others = {name.removeprefix(_PARTIAL): arrays[name] for name in arrays.keys() - own.keys()}
        whole, partial = (PixelPredictor.restore(settings, each) for each in (own, others))
        return cls(whole.layers, whole.classifier, partial.classifier)
