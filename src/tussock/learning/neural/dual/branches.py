"""Which layers each branch reads, on which grid, and how they are scaled."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from tussock.arrays import Floats
from tussock.layers.layer import Layer
from tussock.learning.neural.fitting import sharpest_first
from tussock.models.predictor import InputGroup
from tussock.models.scaling import Scaling
from tussock.survey.survey import Survey, pixel_size

# Patches start on whole pixels of both grids, which come together every `numerator` fine pixels.
_LARGEST_NUMERATOR = 25
_RADAR_TAIL = 2


def branch_groups(survey: Survey, layers: Sequence[Layer]) -> tuple[InputGroup, ...]:
    """The sharpest sensor's layers; then, if there are others, all those on their finest grid."""

    def sensors(layer: Layer) -> set[str]:
        return set(map(survey.sensor_of, layer.bands))

    sharpest = sensors(sharpest_first(survey, layers)[0])
    fine = InputGroup("fine", tuple(layer for layer in layers if sensors(layer) <= sharpest))
    coarse = tuple(layer for layer in layers if layer not in fine.layers)
    if not coarse:
        return (fine,)
    scene, others = survey.scenes[0], set().union(*map(sensors, coarse)) - sharpest
    size = min(pixel_size(scene.sensor_grid(sensor)) for sensor in others)
    return fine, InputGroup("coarse", coarse, small_ratio(size / pixel_size(scene.grid)))


def small_ratio(ratio: float) -> Fraction:
    """The nearest fraction with a small numerator. Very large pixels are first cut evenly."""
    ratio = max(1, ratio / math.ceil(ratio / (_LARGEST_NUMERATOR + 0.5)))
    return 1 / Fraction(1 / ratio).limit_denominator(_LARGEST_NUMERATOR)


def radar_clipped(survey: Survey, group: InputGroup) -> Callable[[Floats], Scaling]:
    """Z-scores, for which radar is first clipped to its 2nd and 98th percentiles."""
    radar = {band.name for band in survey.bands if band.unit == "dB"}
    chosen = [layer.name in radar for layer in group.layers]

    def fit(samples: Floats) -> Scaling:
        plain, clipped = Scaling.standard(samples), Scaling.clipped_standard(samples, _RADAR_TAIL)
        return Scaling(
            **{key: np.where(chosen, getattr(clipped, key), own).tolist() for key, own in plain}
        )

    return fit
