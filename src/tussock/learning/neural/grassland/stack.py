"""The paper's ten layers, as far as a survey has them."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from tussock.arrays import Floats
from tussock.errors import InputError
from tussock.layers.layer import BandLayer, Layer
from tussock.models.scaling import Scaling
from tussock.survey.survey import Survey

_COLOURS = ("red", "green", "blue")
_OTHERS = ("thermal", "ndvi", "gndvi", "pvi", "rvi", "vci", "chm")


def paper_layers(survey: Survey) -> list[str]:
    """The names of those that the survey has. Without a camera, colours come from other sensors."""
    colours = [f"rgb.{name}" for name in _COLOURS] if "rgb" in survey.sensors else _COLOURS
    found = []
    for name in (*colours, *_OTHERS):
        with suppress(InputError):
            found += [layer.name for layer in survey.layers([name])]
    return found


def unread_bands(survey: Survey, names: Sequence[str]) -> list[str]:
    """The predictors of every sensor that none of these layers reads."""
    layers = survey.layers(names) if names else ()
    read = {survey.sensor_of(band) for layer in layers for band in layer.bands}
    return [layer.name for layer in survey.layers() if survey.sensor_of(layer.name) not in read]


def colours_first(layers: Sequence[Layer]) -> tuple[tuple[Layer, ...], bool]:
    """The layers, led by one sensor's red, green and blue, and whether there are such."""
    bands = {layer.name: layer for layer in layers if isinstance(layer, BandLayer)}
    for sensor in ("rgb", *(name.rpartition(".")[0] for name in bands)):
        names = [f"{sensor}.{colour}" for colour in _COLOURS]
        if bands.keys() >= set(names):
            return tuple(dict.fromkeys([*(bands[name] for name in names), *layers])), True
    return tuple(layers), False


def above_ground(
    layers: Sequence[Layer], fit: Callable[[Floats], Scaling]
) -> Callable[[Floats], Scaling]:
    """`fit`, for a scaling that also clips negative canopy heights to 0."""
    floors = np.array([0 if x.name.endswith(".chm") else -np.inf for x in layers], np.float32)
    return lambda samples: fit(np.maximum(samples, floors))
