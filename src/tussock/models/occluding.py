"""Hide layers from a predictor, by putting their training means in their place."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from tussock.arrays import Array
from tussock.labels.labels import Labels
from tussock.labels.sampling import sample_pixels
from tussock.layers.layer import Layer, layers_by_sensor
from tussock.models.classifiers.pixels import PixelPredictor
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.predictor import InputGroup, Precision, Predictor, Runner, Tile, Tiling
from tussock.survey.survey import Survey

_PIXELS_PER_CLASS = 100


def stages_of(predictor: Predictor) -> tuple[Runner, Predictor]:
    """What comes before the point where layers are hidden, and what comes after it.

    For a region model that is at its features. A flat band would give it textures unlike any
    that it learned, and so make a useless sensor seem vital.
    """
    return getattr(predictor, "stages", lambda: (dict, predictor))()


def layers_of(predictor: Predictor) -> list[Layer]:
    groups = stages_of(predictor)[1].inputs
    return list(dict.fromkeys(layer for group in groups for layer in group.layers))


def sensor_layers(predictor: Predictor) -> dict[str, list[str]]:
    """The names of the layers that need each sensor."""
    layers = layers_of(predictor)
    names = np.array([layer.name for layer in layers])
    return {sensor: names[own].tolist() for sensor, own in layers_by_sensor(layers).items()}


def training_means(predictor: Predictor, survey: Survey, labels: Labels) -> dict[str, float]:
    """Each layer's mean where the predictor learned, which was on `labels`."""
    if isinstance(predictor, NetworkPredictor):
        scalings = predictor.settings.scalings
        # Z-scores hold the means already. A scaling from 0 to 1 is centred on its lower limit.
        if all(scaling.centre != scaling.low for scaling in scalings):
            names = (layer.name for group in predictor.inputs for layer in group.layers)
            return dict(zip(names, (mean for s in scalings for mean in s.centre), strict=True))
    layers, last = layers_of(predictor), stages_of(predictor)[1]
    if last is not predictor and isinstance(last, PixelPredictor):
        centres = last.classifier.scaling.centre.tolist()
        return {layer.name: centre for layer, centre in zip(layers, centres, strict=True)}
    values, classes, _ = sample_pixels(survey, labels, layers, per_class=_PIXELS_PER_CLASS, seed=0)
    weights = labels.class_pixels[classes] / np.bincount(classes)[classes]
    means = np.ma.filled(np.ma.average(np.ma.masked_invalid(values), axis=0, weights=weights), 0)
    return {layer.name: float(mean) for layer, mean in zip(layers, means, strict=True)}


def occlude(
    tile: Tile, groups: Sequence[InputGroup], means: Mapping[str, float], hidden: Collection[str]
) -> Tile:
    """A copy of the tile with each hidden layer at its mean. No data stays no data."""
    changed = {group.name: tile[group.name].copy() for group in groups}
    for group in groups:
        for layer, plane in zip(group.layers, changed[group.name], strict=True):
            if layer.name in hidden:
                np.copyto(plane, means[layer.name], where=~np.isnan(plane))
    return changed


@dataclass(frozen=True)
class Occluded(Predictor):
    """A predictor that cannot see the `hidden` layers. It is for scoring, and is never saved."""

    kind: ClassVar[str] = "occluded"
    predictor: Predictor
    means: Mapping[str, float]
    hidden: Collection[str]

    @property
    def inputs(self) -> tuple[InputGroup, ...]:
        return self.predictor.inputs

    @property
    def tiling(self) -> Tiling:
        return self.predictor.tiling

    @property
    def outputs(self) -> Mapping[str, tuple[str, ...]]:
        return self.predictor.outputs

    def runner(self, precision: Precision) -> Runner:
        prepare, last = stages_of(self.predictor)
        run = last.runner(precision)
        return lambda tile: run(occlude(prepare(tile), last.inputs, self.means, self.hidden))

    def store(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Only so that its digest differs from the whole predictor's."""
        settings, arrays = self.predictor.store()
        return {**settings, "hidden": {name: self.means[name] for name in self.hidden}}, arrays

    @classmethod
    def restore(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        raise TypeError("an occluded predictor is never saved")
