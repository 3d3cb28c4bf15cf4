"""Every explanation of a model, on samples as large as a fixed amount of work allows."""

import math
from dataclasses import dataclass

import numpy as np

from tussock.attribution.occlusion import Ranking, try_without
from tussock.attribution.patches import labelled_sample, predicted_sample
from tussock.attribution.places import Place, explain_places
from tussock.attribution.probe import Probe
from tussock.attribution.shapley import Parts, Shap, shapley_values, summarise
from tussock.errors import InputError
from tussock.labels.labels import Labels
from tussock.layers.layer import BandLayer
from tussock.models.occluding import layers_of, sensor_layers
from tussock.survey.survey import Survey

# In multiply-accumulates, at an effort of 1.
_OCCLUSION_WORK, _SHAP_WORK, _PLACES_WORK = 4e11, 1.6e12, 4e11
_PATCHES_PER_CLASS, _BACKGROUNDS, _MOST_DRAWS = 50, 32, 64
_MOST_PARTS_OF_A_SENSOR = 16


@dataclass(frozen=True)
class Explanation:
    sensors: Ranking
    layers: Ranking
    shap: Shap
    places: list[Place]
    """Empty for a model that holds no network."""
    joined: dict[str, list[str]]
    """The bands of each run that was treated as one layer."""


def explain_model(
    probe: Probe, survey: Survey, labels: Labels | None, *, effort: float, seed: int
) -> Explanation:
    """On the pixels of `labels`, or without them on the model's own classes."""
    sensors = sensor_layers(probe.predictor)
    layers = layer_parts(probe, survey, math.ceil(_MOST_PARTS_OF_A_SENSOR * max(1, effort)))
    most = math.ceil(_PATCHES_PER_CLASS * probe.class_count * effort)
    trials = 1 + len(sensors) + len(layers)
    count = min(most, probe.passes_within(_OCCLUSION_WORK * effort) // trials)
    if labels is None:
        sample = predicted_sample(probe, survey, count, seed)
    else:
        sample = labelled_sample(probe, survey, labels, count, seed)
    if not sample.patches:
        raise InputError(
            "No place was found with data from every sensor that the model needs, so there is "
            "nothing to explain. See where each sensor has data with `tussock inspect`."
        )
    outcomes = try_without(probe, sample.first(count), [*sensors.values(), *layers.values()])

    orders = probe.passes_within(_SHAP_WORK * effort) // (1 + len(layers))
    pairs = orders // min(len(sample.patches), 6 * probe.class_count) // 2
    draws = min(2 * max(1, pairs), _MOST_DRAWS)
    explained, backgrounds = sample.first(min(most, orders // draws)), sample.first(_BACKGROUNDS)
    values = shapley_values(probe, explained, backgrounds, layers, draws=draws, seed=seed)

    places, labelled = [], labels is not None
    if probe.has_network:
        places = explain_places(probe, sample.first(0), probe.passes_within(_PLACES_WORK * effort))
    return Explanation(
        outcomes.ranking({n: i for i, n in enumerate(sensors)}, labelled=labelled),
        outcomes.ranking({n: i for i, n in enumerate(layers, len(sensors))}, labelled=labelled),
        summarise(values, layers, draws),
        places,
        {name: list(names) for name, names in layers.items() if len(names) > 1},
    )


def layer_parts(probe: Probe, survey: Survey, most: int) -> Parts:
    """Each layer alone, but a sensor of over `most` bands in that many runs of neighbours.

    One band of a cube has near copies on either side, so alone it would cost much and tell little.
    """
    layers = layers_of(probe.predictor)
    read = {layer.name for layer in layers if isinstance(layer, BandLayer)}
    parts = {}
    for sensor in survey.sensors:
        bands = [band.name for band in survey.bands if band.sensor == sensor and band.name in read]
        for run in (run.tolist() for run in np.array_split(bands, most) if len(run)):
            parts[run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}"] = run
    return {**parts, **{layer.name: [layer.name] for layer in layers if layer.name not in read}}
