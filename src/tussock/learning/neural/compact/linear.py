"""A linear classifier on every layer and, where it sees more than ResNet does, on DINOv2.

Neighbouring bands differ by little, and that little tells species apart. A linear model finds it
from few labels, which a network does not.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from tussock.arrays import Array, Floats
from tussock.labels.labels import Labels
from tussock.labels.splits import Split
from tussock.learning.neural.compact.tiles import Place, Points, Tiles
from tussock.networks.combined import LinearClassifier, layer_maps
from tussock.networks.compact import picture_of
from tussock.networks.devices import best_device, training_precision
from tussock.networks.frozen import FrozenEncoder
from tussock.progress import track
from tussock.selection.fitted import logistic_regression

_PENALTY = 0.04
_LAYER_GAIN = 3  # against an encoder's hundreds of features, a few layers would hardly count
_BALANCE = 0.6
_ABSENT_LOGIT = -30.0
_STATISTICS_PIXELS = 2_000_000


class Features:
    """What the classifier reads in each tile: the layers, then any encoder's maps."""

    def __init__(self, tiles: Tiles, encoder: FrozenEncoder | None, *, detail: bool) -> None:
        self.tiles, self.encoder, self._detail = tiles, encoder, detail
        groups = [group.layers for group in tiles.source.groups]
        self.sensors = [tiles.survey.sensor_of(layer.bands[0]) for each in groups for layer in each]
        self.channels = (*map(len, groups), *(encoder.channels if encoder else ()))
        if encoder:
            _standardise(encoder.eval(), tiles)

    def __call__(self, place: Place) -> list[Tensor]:
        inputs = self.tiles.inputs(place)
        return [*layer_maps(inputs, detail=self._detail), *self._encoded(place, inputs[0])]

    def at(self, points: Points) -> "Table":
        with track("Describing the labelled ground", len(points.places)) as advance:

            def maps_of(place: Place) -> list[Tensor]:
                advance(1)
                return self(place)

            return Table(self, points, points.read(maps_of))

    def _encoded(self, place: Place, values: Tensor) -> list[Tensor]:
        if self.encoder is None:
            return []
        picture = self.tiles.source.groups[0].layers[:3]
        known = _encoded_tiles(self.tiles.survey.fingerprint, picture)
        key, device = (type(self.encoder), place), best_device()
        if key not in known:
            reduced = training_precision(device) == "bfloat16"
            with torch.no_grad(), torch.autocast(device, torch.bfloat16, enabled=reduced):
                maps = self.encoder.to(device)(values.to(device))
            known[key] = [each.to("cpu", torch.float16) for each in maps]
        return [each.float() for each in known[key]]


@dataclass(frozen=True)
class Table:
    """The features at a sample of the labelled pixels."""

    features: Features
    points: Points
    values: Floats

    def fit(self, labels: Labels) -> LinearClassifier:
        slopes, intercepts = self._regression(labels)
        channels = self.features.channels
        classifier = LinearClassifier(channels, len(intercepts)).requires_grad_(False)
        state = {}
        for number, part in enumerate(torch.tensor(slopes.T).split(list(channels), 1)):
            state[f"{number}.weight"] = part[..., None, None]
            state[f"{number}.bias"] = torch.tensor(intercepts / len(channels))
        classifier.parts.load_state_dict(state)
        return classifier

    def out_of_fold(self, folds: Sequence[Split]) -> Floats:
        """Each point's logits from the fold that tests it, or NaN."""
        logits = np.full((len(self.values), len(folds[0].train.classes)), np.nan, np.float32)
        for fold in folds:
            slopes, intercepts = self._regression(fold.train)
            tested = self.points.of(fold.test)
            logits[tested] = self.values[tested] @ slopes + intercepts
        return logits

    def _regression(self, labels: Labels) -> tuple[Array, Array]:
        """Slopes (features, classes) and intercepts, for the values as they are."""
        inside, count = self.points.of(labels), len(labels.classes)
        values, classes = self.values[inside], self.points.classes[inside]
        slopes, intercepts = np.zeros((values.shape[1], count)), np.full(count, _ABSENT_LOGIT)
        present = np.unique(classes)
        if len(present) < 2:
            intercepts[present] = 0
            return slopes, intercepts
        centre = values.mean(0)
        mixing = _conditioning(values - centre, self.features.sensors)
        model = logistic_regression(1 / (2 * _PENALTY), max_iter=40, tol=1e-3)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            weights = self.points.weights(labels, _BALANCE)[inside]
            model.fit((values - centre) @ mixing, classes, sample_weight=weights)
        # For two classes there is one function, of the second against the first.
        signs = np.array([-0.5, 0.5]) if len(present) == 2 else 1
        slopes[:, present] = mixing @ model.coef_.T * signs
        intercepts[present] = model.intercept_ * signs - centre @ slopes[:, present]
        return slopes, intercepts


def _conditioning(centred: Floats, sensors: Sequence[str]) -> Floats:
    """A matrix that whitens each sensor's columns, which come first, and standardises the others.

    Whitened together, two cameras' red bands would give their faint difference a full vote, and
    that changes with the next flight's exposure.
    """
    mixing = np.diag(1 / np.maximum(centred.std(0), 1e-3))
    for sensor in set(sensors):
        own = np.flatnonzero(np.array(sensors) == sensor)
        block = np.ix_(own, own)
        standard = centred[:, own] @ mixing[block].astype(np.float64)
        spreads, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        floor = 1e-4 + 0.05 * len(own) / len(standard)  # few samples cannot show the faintest axes
        mixing[block] = _LAYER_GAIN * mixing[block] @ axes / np.sqrt(spreads + floor)
    return mixing


def _standardise(encoder: FrozenEncoder, tiles: Tiles) -> None:
    """By the survey's own statistics, so that every fold can use the same features."""
    pictures = [picture_of(tiles.inputs(place)[0]) for place in tiles.spread(_STATISTICS_PIXELS)]
    pixels = [picture[0, :, ::4, ::4].flatten(1) for picture in pictures]
    if pixels and (known := torch.cat([each[:, each.any(0)] for each in pixels], 1)).numel() > 3:
        encoder.gain = 1 / known.std(1).clamp(min=0.05)[:, None, None]
        encoder.offset = -known.mean(1)[:, None, None] * encoder.gain


@lru_cache(1)
def _encoded_tiles(survey: str, picture: object) -> dict[object, list[Tensor]]:
    """Kept from one fold to the next."""
    return {}
