"""Patches of any ground that has data, for training without labels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tussock.errors import InputError
from tussock.grid import Window
from tussock.learning.neural.cells import Cells
from tussock.learning.neural.grassland.fusing import HELD_OUT_PATCHES
from tussock.learning.neural.grassland.stack import above_ground
from tussock.models.feeding import read_groups
from tussock.models.predictor import InputGroup
from tussock.models.scaling import Scaling
from tussock.survey.survey import Survey
from tussock.tiling.threads import in_threads
from tussock.training.patches import Patch

_HELD_OUT_SHARE = 0.15
_SCALING_PATCHES, _SCALING_PIXELS = 200, 500

_Place = tuple[int, Window]


class GroundPatches:
    """Tiles that do not overlap. Some are `held_out`, and the scaling comes from the rest."""

    def __init__(self, survey: Survey, group: InputGroup, *, side: int, seed: int) -> None:
        self._cells = Cells(survey, None, [group], 1)
        places = list(_with_data(survey, group, side))
        if not places:
            raise InputError(
                "No pixel has data from every sensor, so there is nothing to fuse. See where "
                "each sensor has data with `tussock inspect`, and choose with --layers."
            )
        random = np.random.default_rng(seed)
        places = [places[number] for number in random.permutation(len(places))]
        held = min(HELD_OUT_PATCHES, len(places) - 1, max(1, int(_HELD_OUT_SHARE * len(places))))
        self.held_out, self._places = [self._patch(x) for x in places[:held]], places[held:]
        self.epoch_patches = len(self._places)
        patches = map(self._patch, self._places[:_SCALING_PATCHES])
        pixels = (patch.inputs[0].reshape(len(group.layers), -1).T for patch in patches)
        pixels = (each[~np.isnan(each).all(1)] for each in pixels)
        count = _SCALING_PIXELS * max(1, _SCALING_PATCHES // self.epoch_patches)
        samples = np.vstack([random.permutation(each)[:count].copy() for each in pixels])
        self.scaling = above_ground(group.layers, Scaling.unit_range)(samples)

    def draw(self, random: np.random.Generator) -> Patch:
        return self._patch(self._places[random.integers(len(self._places))])

    def scaled(self, patch: Patch) -> Patch:
        return replace(patch, inputs=(self.scaling.apply(patch.inputs[0]),))

    def _patch(self, place: _Place) -> Patch:
        patch = self._cells.patch(*place)
        return replace(patch, labels=np.zeros_like(patch.labels))  # all of it is training ground


def _with_data(survey: Survey, group: InputGroup, side: int) -> Iterator[_Place]:
    def search(place: _Place) -> list[_Place]:
        scene, window = place
        valid = np.logical_and.reduce(read_groups(survey.scenes[scene], window, [group])[1])
        return [(scene, tile) for tile in window.split(side) if valid[tile.slices_in(window)].any()]

    windows = (
        (number, window)
        for number, scene in enumerate(survey.scenes)
        for window in scene.grid.window.aligned(side).split(side * max(1, 512 // side))
    )
    for places in in_threads(search, windows):
        yield from places
