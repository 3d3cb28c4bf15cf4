"""SHAP values of whole layers, by sampling the orders in which they could arrive.

A draw starts from a background patch and swaps in the explained patch's layers one at a time.
Each is credited with the change in score that it makes. This needs no gradients, so it serves
every model; a draw's credits sum exactly to the patch's score less the background's, and a layer
that the model ignores gets exactly none.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array, Floats
from tussock.attribution.probe import Patch, Probe
from tussock.models.occluding import occlude
from tussock.models.predictor import Tile
from tussock.progress import track
from tussock.tiling.threads import in_threads

Parts = Mapping[str, Collection[str]]
"""Sets of layers that arrive together, by name. Each layer is in one."""


@dataclass(frozen=True)
class Importance:
    name: str
    mean: float
    by_class: list[float | None]
    """The mean absolute SHAP value over the patches that hold the class. None if none does."""


@dataclass(frozen=True)
class Shap:
    importances: list[Importance]
    """The greatest first."""
    patches: int
    draws: int


def shapley_values(
    probe: Probe,
    patches: Sequence[Patch],
    backgrounds: Sequence[Patch],
    parts: Parts,
    *,
    draws: int,
    seed: int,
) -> Array:
    """Signed, as (patches, parts, classes), with NaN for a class that a patch lacks."""
    random, layers = np.random.default_rng(seed), list(parts.values())
    tasks = []
    for number, patch in enumerate(patches):
        others = [other for other in backgrounds if other is not patch]
        for draw in range(draws):
            if draw % 2 == 0:
                order = random.permutation(len(layers))
            order = order[::-1]  # an order and its reverse err in opposite ways
            other = others[(number * draws + draw) % len(others)] if others else None
            tasks.append((patch, other, order))

    def credit(task: tuple[Patch, Patch | None, Array]) -> Array:
        patch, other, order = task
        own = probe.read(patch)
        mixed = _background(probe, own, other)
        scores = [patch.scores(probe.run(mixed))]
        for part in order:
            _swap_in(probe, mixed, own, layers[part])
            scores.append(patch.scores(probe.run(mixed)))
        return np.diff(scores, axis=0)[np.argsort(order)]

    values = np.zeros((len(patches), len(layers), probe.class_count))
    with track("Estimating SHAP values", len(tasks)) as advance:
        for number, credits in enumerate(in_threads(credit, tasks)):
            values[number // draws] += credits / draws
            advance(1)
    return values


def summarise(values: Array, parts: Parts, draws: int) -> Shap:
    sizes = np.ma.masked_invalid(np.abs(values)).mean(axis=0)
    found = [
        Importance(name, float(row.mean()), row.tolist())
        for name, row in zip(parts, sizes, strict=True)
    ]
    return Shap(sorted(found, key=lambda each: -each.mean), len(values), draws)


def _background(probe: Probe, own: Tile, other: Patch | None) -> dict[str, Floats]:
    """With data exactly where `own` has: the other patch's, or failing that the means."""
    filled = dict(occlude(own, probe.groups, probe.means, probe.means))
    for name, values in probe.read(other).items() if other else ():
        np.copyto(filled[name], values, where=~np.isnan(values) & ~np.isnan(own[name]))
    return filled


def _swap_in(probe: Probe, mixed: Tile, own: Tile, layers: Collection[str]) -> None:
    for group in probe.groups:
        chosen = [layer.name in layers for layer in group.layers]
        mixed[group.name][chosen] = own[group.name][chosen]
