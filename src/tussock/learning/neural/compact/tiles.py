"""Square tiles of a survey as scaled tensors, and feature maps read at labelled pixels in them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tussock.arrays import Array, Floats, Mask
from tussock.grid import Window
from tussock.labels.labels import Labels
from tussock.labels.sampling import draw_pixels
from tussock.learning.neural.labelled_patches import LabelledPatches
from tussock.models.sampling import spread_windows
from tussock.survey.survey import Survey
from tussock.training.patches import Batch

Place = tuple[int, Window]
"""A scene's index and a tile of it."""

_POINTS_PER_CLASS, _MOST_POINTS = 600, 12_000


@dataclass(frozen=True)
class Points:
    """A sample of labelled pixels, tile by tile."""

    places: list[Place]
    positions: list[Array]
    """For each place, the points' rows and columns in it."""
    classes: Array
    regions: Array

    def of(self, labels: Labels) -> Mask:
        return np.isin(self.regions, labels.regions.number)

    def weights(self, labels: Labels, balance: float) -> Floats:
        """Summing to 1 over those of `labels`. At a `balance` of 1, every class weighs alike."""
        inside = self.of(labels)
        drawn = np.bincount(self.classes[inside], minlength=len(labels.classes))
        weights = (labels.class_pixels ** (1 - balance) / np.maximum(drawn, 1))[self.classes]
        return inside * weights / max(weights[inside].sum(), 1e-12)

    def read(self, maps_of: Callable[[Place], Sequence[Tensor]]) -> Floats:
        """(points, features), interpolated from maps that each cover their tile."""
        rows = []
        for place, positions in zip(self.places, self.positions, strict=True):
            where = (positions[:, ::-1] + 0.5) / place[1].width * 2 - 1
            grid = torch.tensor(where, dtype=torch.float32)[None, None]
            found = (
                functional.grid_sample(each.float().cpu(), grid, "bilinear", "border", False)
                for each in maps_of(place)
            )
            rows.append(torch.cat([each[0, :, 0].T for each in found], 1).numpy())
        return np.concatenate(rows)


@dataclass(frozen=True)
class Tiles:
    survey: Survey
    source: LabelledPatches
    """Lends its scaling, and the imagery that it has read."""
    side: int

    def inputs(self, place: Place, device: str = "cpu") -> tuple[Tensor, ...]:
        return Batch.of([self.source.scaled(self.source.cells.patch(*place))], device).inputs

    def ground(self, place: Place) -> Window:
        """The part of a tile that is in its scene."""
        scene, tile = place
        return tile.intersection(self.survey.scenes[scene].grid.window) or tile

    def points(self, labels: Labels, most_pixels: int, seed: int) -> Points:
        """In tiles of up to `most_pixels` in all, taken for each class in turn."""
        random, count = np.random.default_rng(seed), len(labels.classes)
        per_class = min(_POINTS_PER_CLASS, -(-_MOST_POINTS // count))
        found: dict[Place, tuple[Array, Array]] = {}
        for scene, pixels in enumerate(draw_pixels(labels, per_class, random)):
            for tile in pixels.tiles(self.side):
                window = tile.window.aligned(self.side)
                at = np.stack([tile.row - window.row, tile.start - window.col], 1)
                within = tile.row - tile.window.row, tile.start - tile.window.col
                found[scene, window] = at, labels.read(scene, tile.window).regions[within]
        places = list(found)
        holding: list[list[Place]] = [[] for _ in range(count)]
        for number in random.permutation(len(places)):
            for index in np.unique(labels.class_of[found[places[number]][1]]):
                holding[index].append(places[number])
        in_turn = dict.fromkeys(place for row in zip_longest(*holding) for place in row if place)
        chosen = list(islice(in_turn, max(count, most_pixels // self.side**2)))
        regions = np.concatenate([found[place][1] for place in chosen])
        classes = labels.class_of[regions].astype(np.int64)
        return Points(chosen, [found[place][0] for place in chosen], classes, regions)

    def spread(self, most_pixels: int) -> Iterator[Place]:
        """Tiles with data from all over the survey."""
        wanted = max(1, most_pixels // self.side**2)
        numbers = {id(scene): number for number, scene in enumerate(self.survey.scenes)}
        windows = spread_windows(self.survey, self.side, wanted)
        places = ((numbers[id(scene)], window) for scene, window in windows)
        return islice((place for place in places if self.inputs(place)[0].any()), wanted)
