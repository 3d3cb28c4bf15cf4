"""Where a model may map from only some of its sensors, and how far to trust it there.

Both are measured after the fit, by hiding sensors on ground that has them all and comparing with
the full map. Labels would not do: a network knows its training plots by any one sensor.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, cycle, islice, product
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from tussock.arrays import Array, Floats, Mask
from tussock.assessment.confusion import Confusion
from tussock.models.deciding import decide
from tussock.models.feeding import Feed, read_groups
from tussock.models.predictor import PROBABILITIES, Predictor, Tile
from tussock.models.sampling import sensors_by_detail, spread_windows
from tussock.survey.survey import Survey, pixel_size
from tussock.tiling.threads import in_threads

RIM = 16
"""Pixels. Coarse sensors overhang the imagery's edge by a little, which is not surveyed ground."""

_LEAST_KAPPA = 0.6  # with the full map, to map where the imagery itself is absent
_LEAST_TRUST, _UNMEASURED_TRUST, _MOST_TRUST = 0.05, 0.5, 0.95
_EVERY_SUBSET_UP_TO = 4  # sensors
_SIDE, _PIXELS = 96, 3_000_000  # of a tile, and of all the passes together
_FEWEST_TILES, _MOST_TILES = 4, 48


class Trial(BaseModel, frozen=True):
    """The model with only some of its sensors."""

    sensors: tuple[str, ...]
    agreement: float = Field(ge=0, le=1)
    """The share of pixels that keep the class that all the sensors give them."""
    kappa: float = Field(ge=-1, le=1)
    trust: float = Field(gt=0, le=1)
    """The factor on each probability's distance from chance."""


class Gaps(BaseModel, frozen=True):
    pixel_sizes: dict[str, Annotated[float, Field(gt=1e-6, lt=1e6)]]
    """Of each sensor, in working pixels. The most detailed imagery comes first."""
    trials: tuple[Trial, ...]

    def trial_of(self, sensors: Collection[str]) -> Trial | None:
        """Of just those sensors, or else the best of fewer of them."""
        within = (trial for trial in self.trials if set(trial.sensors) <= set(sensors))
        return max(within, key=lambda trial: (len(trial.sensors), trial.kappa), default=None)

    def trust(self, feed: Feed) -> Floats | None:
        """For each pixel of the window: 1 with every sensor, and 0 where it is left unmapped.

        None where the window has no gap. The feed must reach `RIM` beyond its window.
        """
        given = [sensor for sensor in self.pixel_sizes if sensor in feed.covered]
        if len(given) == len(self.pixel_sizes) and np.array_equal(feed.complete, feed.touched):
            return None
        around = feed.window.padded(RIM)
        masks = [feed.covered[sensor][around.slices_in(feed.context)] for sensor in given]
        trust = np.zeros(around.shape, np.float32)
        for sensors, where in _combinations_found(given, masks):
            trust[where] = self._trust_with(sensors, imagery=given[0])
        inner = feed.window.slices_in(around)
        beyond_imagery = (trust[inner] > 0) & ~masks[0][inner]
        if beyond_imagery.any():
            unmapped = np.zeros(around.shape, bool)
            scene = (around.intersection(feed.scene.grid.window) or around).slices_in(around)
            unmapped[scene] = trust[scene] == 0
            trust[inner][beyond_imagery & _within_rim(unmapped)] = 0
        return trust[inner]

    def _trust_with(self, sensors: Collection[str], imagery: str) -> float:
        if len(sensors) == len(self.pixel_sizes):
            return 1
        trial = self.trial_of(sensors)
        if imagery in sensors:
            return trial.trust if trial else _UNMEASURED_TRUST
        return trial.trust if trial and trial.kappa >= _LEAST_KAPPA else 0


def discounted(probability: Floats, trust: Floats | None, classes: int) -> Floats:
    """Drawn towards chance, so that the classes keep their order and still sum to 1."""
    return probability if trust is None else probability * trust + (1 - trust) / classes


def measure_gaps(predictor: Predictor, survey: Survey) -> Gaps | None:
    """None for a model that needs all its sensors."""
    sensors, tiling = sensors_by_detail(survey, predictor.inputs), predictor.tiling
    if not tiling.gaps or len(sensors) < 2:
        return None
    scene = survey.scenes[0]
    sizes = {s: pixel_size(scene.sensor_grid(s)) / pixel_size(scene.grid) for s in sensors}
    counts = range(1, len(sensors))
    if len(sensors) > _EVERY_SUBSET_UP_TO:
        counts = counts[:: len(counts) - 1]  # each sensor alone, and all but each
    subsets = [subset for count in counts for subset in combinations(sensors, count)]
    side = tiling.tile // 2 if tiling.tile else _SIDE + -_SIDE % tiling.align
    wanted = int(np.clip(_PIXELS // side**2 // (len(subsets) + 1), _FEWEST_TILES, _MOST_TILES))
    run = predictor.runner("float32")

    def seen(view: tuple[tuple[Tile, Mask], Collection[str]]) -> Floats:
        (tile, valid), kept = view
        shown = {name: values.copy() for name, values in tile.items()}
        for group in predictor.inputs:
            for layer, plane in zip(group.layers, shown[group.name], strict=True):
                if any(survey.sensor_of(band) not in kept for band in layer.bands):
                    plane[:] = np.nan
        return run(shown)[PROBABILITIES][:, valid]

    read = (read_groups(*at, predictor.inputs) for at in spread_windows(survey, side, wanted))
    usable = ((tile, valid) for tile, covered in read if (valid := np.all(covered, 0)).any())
    samples: list[tuple[Tile, Mask]] = list(islice(usable, wanted))
    if tiling.tile:  # such tiles are large and slow, so each shows four places
        samples = [_joined(samples[first : first + 4]) for first in range(0, len(samples), 4)]
    found = in_threads(seen, product(samples, [sensors, *subsets]))
    by_sample = ([_compared(full, next(found)) for _ in subsets] for full in found)
    by_subset = zip(*by_sample, strict=True)
    trials = (_trial(*each) for each in zip(subsets, by_subset, strict=False))
    return Gaps(pixel_sizes=sizes, trials=tuple(trials))


def _joined(samples: Sequence[tuple[Tile, Mask]]) -> tuple[Tile, Mask]:
    def square(parts: Sequence[Array]) -> Array:
        a, b, c, d = islice(cycle(parts), 4)
        return np.block([[a, b], [c, d]])

    tiles, masks = zip(*samples, strict=True)
    return {name: square([tile[name] for tile in tiles]) for name in tiles[0]}, square(masks)


def _compared(full: Floats, reduced: Floats) -> tuple[Confusion, Array]:
    """With sums of the chosen class's probability: as claimed, and as `full` has it."""
    chosen, claimed = decide(reduced)
    confirmed = np.take_along_axis(full, chosen[None], axis=0)
    confusion = Confusion.of(decide(full)[0].astype(int), chosen.astype(int), len(full))
    return confusion, np.array([claimed.sum(dtype=float), confirmed.sum(dtype=float)])


def _trial(sensors: tuple[str, ...], parts: Sequence[tuple[Confusion, Array]]) -> Trial:
    confusion = Confusion(np.sum([part.counts for part, _ in parts], axis=0))
    chance = 1 / len(confusion.counts)
    claimed, confirmed = np.sum([sums for _, sums in parts], axis=0) / confusion.total - chance
    return Trial(
        sensors=sensors,
        agreement=confusion.overall_accuracy,
        kappa=np.nan_to_num(confusion.kappa),
        trust=_MOST_TRUST * np.clip(confirmed / max(claimed, 1e-6), _LEAST_TRUST, 1),
    )


def _combinations_found(
    sensors: Sequence[str], masks: Sequence[Mask]
) -> Iterator[tuple[list[str], Mask]]:
    """Each set of sensors that is all that some pixels have, with those pixels."""
    left = np.logical_or.reduce(masks)
    while left.any():
        present = [bool(mask.flat[left.argmax()]) for mask in masks]
        alike = np.all([mask == has for mask, has in zip(masks, present, strict=True)], axis=0)
        yield [sensor for sensor, has in zip(sensors, present, strict=True) if has], alike
        left &= ~alike


def _within_rim(mask: Mask) -> Mask:
    """Whether any pixel within `RIM` is set. The result is smaller by that much on each side."""
    for _ in range(2):
        for step in (1, *(2**power for power in range(RIM.bit_length()))):
            mask = mask[step:] | mask[:-step]
        mask = mask.T
    return mask
