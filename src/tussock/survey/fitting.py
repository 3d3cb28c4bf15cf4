"""The constants of derived layers, for commands that have no labels to fit them on."""

import numpy as np

from tussock.errors import InputError
from tussock.layers.fitting import bands_to_fit, fit_layers
from tussock.layers.layer import Layer
from tussock.survey.survey import Survey

_SAMPLE_SIDE, _SAMPLE_WINDOWS = 128, 64


def fitted_without_labels(survey: Survey, layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
    """Constants such as VCI's range are fitted on windows from all over."""
    names = bands_to_fit(layers)
    if not names:
        return layers
    bands = survey.layers(names)
    places = [(s, window) for s in survey.scenes for window in s.grid.window.split(_SAMPLE_SIDE)]
    found = []
    for place in np.random.default_rng(0).permutation(len(places)):
        scene, window = places[place]
        pixels = scene.read(scene.grid.crop(window), bands)
        if pixels.complete.any():
            found.append(pixels.values[:, pixels.complete])
        if len(found) == _SAMPLE_WINDOWS:
            break
    if not found:
        raise InputError(
            f"No pixel has data in all of {', '.join(names)}. Give images of the same ground."
        )
    return fit_layers(layers, dict(zip(names, np.concatenate(found, axis=1), strict=True)))
