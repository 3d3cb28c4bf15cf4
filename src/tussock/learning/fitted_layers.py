"""A task's layers, with their constants fitted on its training labels."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import pydantic

from tussock.errors import InputError
from tussock.labels.sampling import sample_pixels
from tussock.layers.fitting import bands_to_fit, fit_layers
from tussock.layers.layer import AnyLayer, BandLayer, FormulaLayer, GreyLevels, Layer, TextureLayer
from tussock.learning.method import Task

log = logging.getLogger(__name__)

_PIXELS_PER_CLASS = 5000
_SOIL_WORDS = re.compile(r"(?<![a-z])(bare|soil)", re.IGNORECASE)


class LayerSettings(pydantic.BaseModel, frozen=True):
    """The settings of derived layers. A method's own settings extend these."""

    soil: str | None = pydantic.Field(None, coerce_numbers_to_str=True)
    """The name or id of the class to which PVI's soil line is fitted."""
    grey_levels: GreyLevels = 32
    distance: int = pydantic.Field(5, ge=1, le=100)
    """Between the two pixels of a texture's pairs."""


def fitted_layers(task: Task, names: Sequence[str] | None) -> tuple[AnyLayer, ...]:
    """Resolve names, or with None take every predictor band, and fit their constants."""
    layers = with_constants(task, task.survey.layers(names))
    for layer in layers:
        if isinstance(layer, TextureLayer) and layer.distance >= layer.window:
            raise InputError(
                f"--set distance={layer.distance}: {layer.name} looks at a window of "
                f"{layer.window} pixels, which holds no such pair. Give a shorter distance."
            )
    return cast("tuple[AnyLayer, ...]", layers)


def with_constants(task: Task, layers: Sequence[Layer]) -> tuple[Layer, ...]:
    own = {key: value for key, value in task.settings.items() if key in LayerSettings.model_fields}
    settings = replace(task, settings=own).parse_settings(LayerSettings)
    texture = {"levels": settings.grey_levels, "distance": settings.distance}
    layers = [x.model_copy(update=texture) if isinstance(x, TextureLayer) else x for x in layers]
    needs_soil = any(isinstance(x, FormulaLayer) and x.fitting == "soil_line" for x in layers)
    soil = _soil_class(task, settings.soil) if needs_soil or settings.soil else None
    bands = bands_to_fit(layers)
    if not bands:
        return tuple(layers)
    read = [BandLayer(name=band) for band in bands]
    values, classes, _ = sample_pixels(
        task.survey, task.labels, read, per_class=_PIXELS_PER_CLASS, seed=task.seed
    )
    samples = dict(zip(bands, values.T, strict=True))
    return fit_layers(layers, samples, None if soil is None else classes == soil)


def _soil_class(task: Task, wanted: str | None) -> int | None:
    names = [entry.name for entry in task.labels.classes]
    if wanted is None:
        likely = [index for index, name in enumerate(names) if _SOIL_WORDS.search(name)]
        if len(likely) != 1:
            log.info("To fit PVI's soil line, name the bare-soil class with --set soil=CLASS.")
            return None
        log.info(f"PVI's soil line is fitted to the class {names[likely[0]]}.")
        return likely[0]
    ids = [str(entry.id) for entry in task.labels.classes]
    for keys in (names, [name.casefold() for name in names], ids):
        for key in (wanted, wanted.strip().casefold()):
            if key in keys:
                return keys.index(key)
    raise InputError(f"--set soil={wanted}: there is no such class. There are: {', '.join(names)}.")
