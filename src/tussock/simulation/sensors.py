"""What each simulated instrument records of the ground."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from tussock.arrays import Array, Floats
from tussock.simulation.sward import Sward

# Lush, straw and soil.
_COLOURS = ((70, 166, 168), (102, 153, 146), (48, 98, 116))
_SPECTRA = {
    "blue": (0.030, 0.085, 0.10),
    "green": (0.080, 0.135, 0.14),
    "red": (0.040, 0.165, 0.19),
    "rededge": (0.230, 0.240, 0.22),
    "nir": (0.500, 0.330, 0.26),
}


@dataclass(frozen=True)
class Camera:
    """An instrument that writes a raster."""

    file: str
    bands: tuple[str, ...]
    ratio: int
    """The length of its pixels, in the RGB camera's."""
    dtype: str
    nodata: float
    render: Callable[[Sward, int], Array]
    unit: str = ""

    def record(self, sward: Sward) -> Array:
        values = self.render(sward, self.ratio).astype(self.dtype)
        flown = sward.flown if self.ratio == 1 else _mean(sward.flown, self.ratio) > 0
        np.copyto(values, values.dtype.type(self.nodata), where=~flown)
        return values


def _colour(sward: Sward, ratio: int) -> Array:
    light = 1 + 0.07 * sward.mottle + 0.12 * sward.grain * (1 - sward.bare)
    return np.clip([_blend(sward, *ends) * light for ends in _COLOURS], 1, 254)


def _reflectance(sward: Sward, ratio: int) -> Array:
    light = 1 + 0.07 * sward.mottle
    bands = []
    for name, (lush, straw, soil) in _SPECTRA.items():
        leaves = sward.trait("near_infrared") if name == "nir" else 1.0
        band = _mean(_blend(sward, lush * leaves, straw * leaves, soil) * light, ratio)
        bands.append(band * (1 + 0.04 * sward.sensor_noise(name, ratio)))
    return np.clip(bands, 0.002, 1)


def _temperature(sward: Sward, ratio: int) -> Array:
    celsius = _mean(_blend(sward, 23, 29, 37) - 0.9 * sward.mottle, ratio)
    return (celsius + 0.25 * sward.sensor_noise("thermal", ratio))[None]


def _canopy(sward: Sward, ratio: int) -> Array:
    metres = _mean(sward.height, ratio) + 0.03 * sward.sensor_noise("chm", ratio)
    return np.maximum(metres, 0)[None]


def _class_ids(sward: Sward, ratio: int) -> Array:
    return sward.community[None] + 1


def _blend(sward: Sward, lush: float | Floats, straw: float | Floats, soil: float) -> Array:
    leaves = lush + (straw - lush) * sward.dryness
    return leaves + (soil - leaves) * sward.bare


def _mean(values: Array, ratio: int) -> Array:
    size = values.shape[1] // ratio, values.shape[0] // ratio
    return cv2.resize(np.asarray(values, np.float32), size, interpolation=cv2.INTER_AREA)


CAMERAS = {
    "rgb": Camera("rgb.tif", ("red", "green", "blue"), 1, "uint8", 0, _colour),
    "ms": Camera("ms.tif", tuple(_SPECTRA), 2, "float32", -10000, _reflectance, "reflectance"),
    "thermal": Camera("thermal.tif", ("thermal",), 8, "float32", -10000, _temperature, "celsius"),
    "chm": Camera("chm.tif", ("chm",), 4, "float32", -10000, _canopy, "metres"),
}
TRUTH = Camera("truth.tif", ("class",), 1, "uint8", 255, _class_ids)
