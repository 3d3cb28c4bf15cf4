"""The features that describe a region, each named SENSOR.feature."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from tussock.errors import InputError
from tussock.layers.indices import INDICES
from tussock.layers.layer import STATISTICS, Layer, TextureLayer
from tussock.layers.roles import split_name
from tussock.survey.survey import Survey

log = logging.getLogger(__name__)


def feature_pool(survey: Survey, names: Sequence[str] | None) -> tuple[Layer, ...]:
    """The layers named, or else each sensor's bands, indices and textures, and users' formulas."""
    layers = survey.layers(names) if names else _everything(survey)
    features: dict[str, Layer] = {}
    for layer in layers:
        name = f"{survey.sensor_of(layer.bands[0])}.{_own_name(layer)}"
        renamed = layer if layer.name in layer.bands else layer.model_copy(update={"name": name})
        features.setdefault(renamed.name, renamed)
    return tuple(features.values())


def _everything(survey: Survey) -> Iterator[Layer]:
    sensors: dict[str, list[Layer]] = {}
    for band in survey.layers():
        sensors.setdefault(survey.sensor_of(band.name), []).append(band)
    cameras = {sensor for sensor in sensors if split_name(sensor)[1] == "rgb"}
    for sensor, bands in sensors.items():
        # As in the study, blue and the visible indices are left to the camera where there is one.
        beside_camera = bool(cameras) and split_name(sensor)[1] in ("ms", "hyper")
        yield from (b for b in bands if not (beside_camera and b.name == f"{sensor}.blue"))
        families = {"rgb"} if sensor in cameras else {"ms"} if beside_camera else {"rgb", "ms"}
        keys = [key for key, index in INDICES.items() if index.in_pool and index.family in families]
        indices = list(_possible(survey, (f"{sensor}.{key}" for key in keys), sensor))
        found = {split_name(index.name)[1] for index in indices}
        if "ndvi" in found and "osavi" not in found:
            log.info(
                f"The indices that need reflectance are left out, because {sensor} is not known to "
                "be reflectance. State its unit and scale in survey.toml to have them."
            )
        yield from indices
        textures = list(_possible(survey, (f"{sensor}.{name}" for name in STATISTICS), sensor))
        if not textures and len(bands) == 1:  # such as a canopy height beside its surfaces
            textures = list(survey.layers([f"{name}_{bands[0].name}" for name in STATISTICS]))
        yield from textures
    if survey.formulas:
        yield from survey.layers(list(survey.formulas))


def _possible(survey: Survey, names: Iterable[str], sensor: str) -> Iterator[Layer]:
    for name in names:
        with suppress(InputError):  # the sensor lacks a band for it, or the unit
            (layer,) = survey.layers([name])
            if survey.sensor_of(layer.bands[0]) == sensor:
                yield layer


def _own_name(layer: Layer) -> str:
    if not isinstance(layer, TextureLayer):
        return split_name(layer.name)[1]
    band = split_name(layer.bands[0])[1]
    names_one_band = layer.name.endswith((f".{band}", f"_{band}"))
    return f"{layer.statistic}_{band}" if names_one_band else layer.statistic
