"""A classifier of regions, which maps by treating the window around each pixel as one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Self, cast

import numpy as np
import pydantic

from tussock.arrays import Array, Floats
from tussock.layers.computing import sliding_textures
from tussock.layers.layer import LARGEST_WINDOW, AnyLayer, BandLayer, Layer
from tussock.layers.means import sliding_mean
from tussock.layers.summaries import averaged_bands, shared_matrices
from tussock.models.classifiers.classifier import Classifier, StoredClassifier
from tussock.models.classifiers.pixels import PixelPredictor
from tussock.models.predictor import (
    PROBABILITIES,
    InputGroup,
    Precision,
    Predictor,
    Runner,
    Tile,
    Tiling,
)


class View(pydantic.BaseModel, frozen=True):
    """How one sensor is seen: on pixels `ratio` times the working grid's, `window` at a time."""

    sensor: str
    bands: tuple[str, ...] = pydantic.Field(min_length=1)
    ratio: Fraction = pydantic.Field(ge=1)
    window: int = pydantic.Field(ge=1, le=LARGEST_WINDOW)


class _Stored(pydantic.BaseModel):
    views: tuple[View, ...]
    features: tuple[AnyLayer, ...]
    classifier: StoredClassifier


@dataclass(frozen=True)
class RegionPredictor(Predictor):
    kind: ClassVar[str] = "regions"
    views: tuple[View, ...]
    features: tuple[Layer, ...]
    """Those that were selected. Bands and formulas are taken of the window's mean bands."""
    classifier: Classifier

    @property
    def inputs(self) -> tuple[InputGroup, ...]:
        return tuple(
            InputGroup(view.sensor, tuple(BandLayer(name=band) for band in view.bands), view.ratio)
            for view in self.views
        )

    @property
    def tiling(self) -> Tiling:
        return Tiling(
            margin=max(math.ceil((view.window // 2 + 1) * view.ratio) for view in self.views),
            align=math.lcm(*(view.ratio.numerator for view in self.views)),
        )

    @property
    def outputs(self) -> Mapping[str, tuple[str, ...]]:
        return {}

    def runner(self, precision: Precision) -> Runner:
        return self._run

    def _run(self, tile: Tile) -> Tile:
        finest = min(self.views, key=lambda view: view.ratio)
        wanted = np.asarray(~np.isnan(tile[finest.sensor]).all(axis=0))
        # The margin is cropped from the result, so the classifier need not run there.
        edge = int(self.tiling.margin / finest.ratio)
        wanted[:edge] = wanted[len(wanted) - edge :] = False
        wanted[:, :edge] = wanted[:, wanted.shape[1] - edge :] = False
        probabilities = self.classifier.probabilities(self.window_features(tile), wanted)
        return {PROBABILITIES: _enlarged(probabilities, finest.ratio)}

    def stages(self) -> tuple[Runner, Predictor]:
        """The same model in two steps: its features, and a classifier of each pixel's."""
        last = PixelPredictor(cast("tuple[AnyLayer, ...]", self.features), self.classifier)
        name, ratio = last.inputs[0].name, min(view.ratio for view in self.views)
        return lambda tile: {name: _enlarged(self.window_features(tile), ratio)}, last

    def window_features(self, tile: Tile) -> Floats:
        """The features of the window around each pixel of the finest sensor that is used."""
        finest = min(view.ratio for view in self.views)
        averaged = averaged_bands(self.features)
        means: dict[str, Floats] = {}
        textures: dict[Layer, Floats] = {}
        for view in self.views:
            bands, ratio = (
                dict(zip(view.bands, tile[view.sensor], strict=True)),
                view.ratio / finest,
            )
            for band in bands.keys() & averaged:
                means[band] = _enlarged(sliding_mean(bands[band], view.window), ratio)
            for layers in shared_matrices(self.features, bands):
                found = _enlarged(sliding_textures(layers, bands, view.window), ratio)
                textures.update(zip(layers, found, strict=True))
        return np.stack([textures[f] if f in textures else f.compute(means) for f in self.features])

    def store(self) -> tuple[dict[str, Any], dict[str, Array]]:
        classifier, arrays = self.classifier.store()
        parts = {"views": self.views, "features": self.features, "classifier": classifier}
        return _Stored.model_validate(parts).model_dump(mode="json"), arrays

    @classmethod
    def restore(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        stored = _Stored.model_validate(settings)
        read = {band for view in stored.views for band in view.bands}
        if not all(layer.fitted and read >= set(layer.bands) for layer in stored.features):
            raise ValueError("a feature lacks its bands or its constants")
        classifier = Classifier.restore(stored.classifier, arrays, len(stored.features))
        return cls(stored.views, stored.features, classifier)


def _enlarged(values: Floats, ratio: Fraction) -> Floats:
    """On pixels `ratio` times finer, each with the value under its centre."""
    for axis in (-1, -2) if ratio != 1 else ():
        doubled_centres = 2 * np.arange(int(values.shape[axis] * ratio)) + 1
        values = values.take(doubled_centres * ratio.denominator // (2 * ratio.numerator), axis)
    return values
