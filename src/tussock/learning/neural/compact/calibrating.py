"""Weights on logits, fitted on labels that the models have not yet learned."""

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch import Tensor

from tussock.arrays import Array, Floats
from tussock.labels.labels import Labels
from tussock.labels.splits import Split
from tussock.learning.method import Task
from tussock.learning.neural.compact.linear import Table
from tussock.learning.neural.compact.tiles import Place, Tiles
from tussock.networks.compact import Compact

USUAL_WEIGHTS = (1.0, 0.5, 0.9)
"""As `Combined` holds them."""

_HELD_SHARE, _LEAST_KEPT_SHARE, _FEWEST_REGIONS = 0.15, 0.6, 5
_MOST_PIXELS = 6_000_000
# Regions count as the independent cases, against a prior that expects a factor of about 1.6.
_MOST_CASES, _PRIOR_STRENGTH = 300, 2


def hold_back(task: Task) -> Split | None:
    """Labels to calibrate on, but none of a class that cannot spare them."""
    if (split := task.validation_split(_HELD_SHARE)) is None:
        return None
    labels, regions = task.labels, task.labels.regions
    can_spare = split.train.class_pixels >= _LEAST_KEPT_SHARE * labels.class_pixels
    spared = can_spare[regions.class_index]
    held = np.isin(regions.number, split.test.regions.number) & spared
    if held.sum() < _FEWEST_REGIONS:
        return None
    kept = np.isin(regions.number, split.train.regions.number) | ~spared
    return Split(labels.subset(kept), labels.subset(held))


def calibrate(
    network: Compact, partner: Table | None, tiles: Tiles, split: Split, seed: int
) -> tuple[float, ...]:
    """`network` must have learned from `split.train` alone."""
    held: Labels = split.test
    points = tiles.points(held, _MOST_PIXELS, seed)
    classifier = partner.fit(split.train) if partner else None

    def logits_of(place: Place) -> list[Tensor]:
        linear = [classifier(partner.features(place))] if classifier and partner else []
        return [network.decisions(*tiles.inputs(place)), *linear]

    with torch.no_grad():
        logits = points.read(logits_of).reshape(len(points.classes), -1, len(held.classes))
    cases = min(len(np.unique(points.regions)), _MOST_CASES)
    counts = cases * points.weights(held, balance=0.5)
    alone = fit_weights(logits[:, :1], points.classes, counts, USUAL_WEIGHTS[:1])
    if partner is None:
        return *alone, *USUAL_WEIGHTS[1:]
    return *alone, *fit_weights(logits, points.classes, counts, USUAL_WEIGHTS[1:])


def fit_weights(
    logits: Floats, classes: Array, counts: Floats, usual: tuple[float, ...]
) -> list[float]:
    """The likeliest weight on each model's logits, which are (points, models, classes)."""

    def cost(log_factors: Floats) -> float:
        mixed = log_softmax(np.einsum("pmc,m->pc", logits, usual * np.exp(log_factors)), axis=1)
        surprise = -counts @ mixed[np.arange(len(classes)), classes]
        return float(surprise + _PRIOR_STRENGTH * log_factors @ log_factors)

    best = minimize(cost, np.zeros(len(usual)), bounds=[(-4, 2)] * len(usual))
    return (usual * np.exp(best.x)).tolist()
