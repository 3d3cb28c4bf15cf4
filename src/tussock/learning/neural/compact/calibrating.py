"""Weights on logits, fitted on labels that the models have not yet learned."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch import Tensor

from tussock.arrays import Array, Floats
from tussock.labels.learned import LearnedLabels
from tussock.labels.splits import Split
from tussock.learning.method import Task
from tussock.learning.neural.compact.choosing import Help
from tussock.learning.neural.compact.tiles import Place, Tiles
from tussock.networks.compact import Compact

_HELD_SHARE, _LEAST_KEPT_SHARE, _FEWEST_REGIONS = 0.15, 0.6, 5
_MOST_PIXELS = 6_000_000
# A few regions in each tile count as independent, against a prior of a factor of about 1.6.
_CASES_A_TILE, _PRIOR_STRENGTH = 6, 2
_USUAL_LEAN = 0.2


@dataclass(frozen=True)
class Calibration:
    """As `Combined` holds them."""

    weights: tuple[float, ...]
    bias: Floats | float = 0.0

    @classmethod
    def usual(cls, help_: Help) -> "Calibration":
        return cls((1.0, 0.1, 1.0) if help_.partner_leads else (1.0, 0.5, 0.9))


def hold_back(task: Task) -> Split | None:
    """Labels to calibrate on: none already learned, nor of a class that cannot spare them."""
    if (split := task.validation_split(_HELD_SHARE)) is None:
        return None
    labels, regions = task.labels, task.labels.regions
    can_spare = split.train.class_pixels >= _LEAST_KEPT_SHARE * labels.class_pixels
    spared = can_spare[regions.class_index]
    if task.start:  # it would seem to know new ground as well as what it has learned
        unseen = LearnedLabels.from_text(task.start.card.learned_labels).remove_from(labels)
        spared &= np.isin(regions.number, unseen.regions.number)
    held = np.isin(regions.number, split.test.regions.number) & spared
    if held.sum() < _FEWEST_REGIONS:
        return None
    kept = np.isin(regions.number, split.train.regions.number) | ~spared
    return Split(labels.subset(kept), labels.subset(held))


def calibrate(
    network: Compact, help_: Help, tiles: Tiles, split: Split, *, dense: bool, seed: int
) -> Calibration:
    """`network` must have learned from `split.train` alone.

    Only `dense` labels tell how common each class is. Plots are placed to cover every class.
    """
    held, partner = split.test, help_.partner
    points = tiles.points(held, _MOST_PIXELS, seed)
    classifier = partner.fit(split.train) if partner else None

    def logits_of(place: Place) -> list[Tensor]:
        linear = [classifier(partner.features(place))] if classifier and partner else []
        return [network.decisions(*tiles.inputs(place)), *linear]

    with torch.no_grad():
        found = points.read(logits_of).reshape(len(points.classes), -1, len(held.classes))
    pixels = split.train.class_pixels + held.class_pixels
    commonness = np.log(pixels / pixels.max()) if dense and pixels.all() else 0.0 * pixels
    logits = np.concatenate([np.broadcast_to(commonness, found[:, :1].shape), found], 1)
    cases = min(len(np.unique(points.regions)), _CASES_A_TILE * len(points.places))
    counts = cases * points.weights(held, balance=0 if dense else 0.5)
    alone, *together = Calibration.usual(help_).weights
    lean, alone = fit_weights(logits[:, :2], points.classes, counts, (_USUAL_LEAN, alone))
    if help_.partner_leads:  # folds of all the labels have settled the two's shares
        mixed = np.stack([logits[:, 0], np.einsum("pmc,m->pc", found, together)], 1)
        lean, sharpness = fit_weights(mixed, points.classes, counts, (_USUAL_LEAN, 1))
        together = [sharpness * weight for weight in together]
    elif partner:
        lean, *together = fit_weights(logits, points.classes, counts, (_USUAL_LEAN, *together))
    return Calibration((alone, *together), lean * commonness)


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
