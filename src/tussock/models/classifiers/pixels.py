"""A classifier of each pixel's own values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pydantic

from tussock.arrays import Array, Floats, Mask
from tussock.layers.layer import AnyLayer
from tussock.models.classifiers.classifier import Classifier, StoredClassifier
from tussock.models.predictor import (
    PROBABILITIES,
    InputGroup,
    Precision,
    Predictor,
    Runner,
    Tile,
    Tiling,
)

_GROUP = "layers"


class _Stored(pydantic.BaseModel):
    layers: tuple[AnyLayer, ...]
    classifier: StoredClassifier


@dataclass(frozen=True)
class PixelPredictor(Predictor):
    kind: ClassVar[str] = "pixels"
    layers: tuple[AnyLayer, ...]
    classifier: Classifier

    @property
    def inputs(self) -> tuple[InputGroup, ...]:
        return (InputGroup(_GROUP, self.layers),)

    @property
    def tiling(self) -> Tiling:
        return Tiling()

    @property
    def outputs(self) -> Mapping[str, tuple[str, ...]]:
        return {}

    def runner(self, precision: Precision) -> Runner:
        return self._run

    def _run(self, tile: Tile) -> Tile:
        values = tile[_GROUP]
        wanted = np.asarray(~np.isnan(values).all(axis=0))
        return {PROBABILITIES: self._probabilities(values, wanted)}

    def _probabilities(self, values: Floats, wanted: Mask) -> Floats:
        return self.classifier.probabilities(values, wanted)

    def store(self) -> tuple[dict[str, Any], dict[str, Array]]:
        classifier, arrays = self.classifier.store()
        stored = _Stored.model_validate({"layers": self.layers, "classifier": classifier})
        return stored.model_dump(mode="json"), arrays

    @classmethod
    def restore(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        stored = _Stored.model_validate(settings)
        return cls(stored.layers, Classifier.restore(stored.classifier, arrays, len(stored.layers)))
