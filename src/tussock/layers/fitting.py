"""The constants of derived layers: fitted once on training pixels, then frozen."""

import logging
from collections.abc import Iterable, Mapping

import numpy as np

from tussock.arrays import Array, Floats, Mask
from tussock.errors import InputError
from tussock.layers.layer import FormulaLayer, Layer, TextureLayer

log = logging.getLogger(__name__)


def bands_to_fit(layers: Iterable[Layer]) -> tuple[str, ...]:
    """The bands that `fit_layers` needs samples of; none when every constant is fitted."""
    return tuple(dict.fromkeys(b for layer in layers if not layer.fitted for b in layer.bands))


def fit_layers(
    layers: Iterable[Layer], samples: Mapping[str, Floats], soil: Mask | None = None
) -> tuple[Layer, ...]:
    """Fit VCI's range, PVI's soil line and the grey ranges of textures.

    `samples` holds each band's values at the same pixels, and `soil` marks those of bare ground.
    """
    return tuple(_fitted(layer, samples, soil) for layer in layers)


def _fitted(layer: Layer, samples: Mapping[str, Floats], soil: Mask | None) -> Layer:
    if isinstance(layer, TextureLayer) and not layer.fitted:
        return layer.model_copy(update={"grey_range": _grey_range(layer, samples)})
    if isinstance(layer, FormulaLayer) and not layer.fitted:
        if layer.fitting == "soil_line":
            return layer.model_copy(update={"constants": _soil_line(layer, samples, soil)})
        unscaled = layer.model_copy(update={"constants": (0.0, 1.0)}).compute(samples)
        # Noise can push reflectance below zero, and with it NDVI far outside its range.
        ndvi = _present(layer, unscaled).clip(-1, 1)
        return layer.model_copy(update={"constants": _range(ndvi.min(), ndvi.max())})
    return layer


def _grey_range(layer: TextureLayer, samples: Mapping[str, Floats]) -> tuple[float, float]:
    grey = _present(layer, layer.brightness(samples))
    is_8_bit_colour = len(layer.grey) == 3 and grey.min() >= 0 and 2 < grey.max() < 256
    return (0.0, 256.0) if is_8_bit_colour else _range(*np.percentile(grey, [1, 99]))


def _soil_line(
    layer: FormulaLayer, samples: Mapping[str, Floats], soil: Mask | None
) -> tuple[float, float]:
    nir, red = (samples[band].astype(np.float64) for band in layer.bands)
    usable = np.isfinite(nir + red) & (False if soil is None else soil)
    if usable.sum() < 2 or np.ptp(red[usable]) == 0:
        log.warning(f"{layer.name} has no bare-soil pixels to fit, so its soil line is NIR = red.")
        return 1.0, 0.0
    slope, intercept = np.polyfit(red[usable], nir[usable], 1)
    return float(slope), float(intercept)


def _present(layer: Layer, values: Array) -> Array:
    present = values[np.isfinite(values)]
    if not present.size:
        raise InputError(
            f"{layer.name} cannot be scaled, because {', '.join(layer.bands)} has no data at the "
            "pixels sampled. Check that the inputs and the labels cover the same ground."
        )
    return present


def _range(low: float, high: float) -> tuple[float, float]:
    return float(low), float(high) if high > low else float(low) + 1
