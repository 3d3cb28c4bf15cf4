"""A model as the explanations use it: small patches in, and one score for each class out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tussock.arrays import UNLABELLED, Array, Floats, Mask
from tussock.grid import Window
from tussock.models.feeding import mirror_beyond, read_groups
from tussock.models.network.size import size_of
from tussock.models.occluding import occlude, stages_of
from tussock.models.predictor import PROBABILITIES, InputGroup, Predictor, Tile
from tussock.survey.survey import Scene

_LEAST_CORE, _MOST_MARGIN = 32, 64
# Work is counted in multiply-accumulates, not timed, so that any machine draws the same sample.
# These are the equivalents, in time, of handling one input value and of classifying one pixel.
_VALUE_WORK, _CLASSIFIER_WORK = 500, 200_000


@dataclass(frozen=True, eq=False)
class Patch:
    scene: Scene
    window: Window
    classes: Array
    """The class index that each pixel is scored for, or UNLABELLED."""

    def pixels(self, class_count: int) -> Array:
        return np.bincount(self.classes[self.classes != UNLABELLED], minlength=class_count)

    def scores(self, probabilities: Floats) -> Array:
        """Each class's mean probability over its own pixels, or NaN if it has none."""
        rows, cols = np.nonzero(self.classes != UNLABELLED)
        own, count = self.classes[rows, cols], len(probabilities)
        pixels = np.bincount(own, minlength=count)
        sums = np.bincount(own, probabilities[own, rows, cols], count)
        return sums / np.where(pixels, pixels, np.nan)


@dataclass(frozen=True, eq=False)
class Probe:
    predictor: Predictor
    means: Mapping[str, float]
    """Of each layer, in training."""
    class_count: int

    @property
    def margin(self) -> int:
        """The pixels around a patch's core, which the model sees but is not scored on."""
        tiling = self.predictor.tiling
        # A network's far context weighs little and costs much. A region needs its whole window.
        wanted = min(tiling.margin, _MOST_MARGIN) if self.has_network else tiling.margin
        return 0 if tiling.tile else wanted + -wanted % tiling.align

    @property
    def core(self) -> int:
        tiling, side = self.predictor.tiling, max(_LEAST_CORE, self.margin)
        return tiling.tile or side + -side % tiling.align

    @property
    def has_network(self) -> bool:
        return self._network_work is not None

    @cached_property
    def _network_work(self) -> int | None:
        size = size_of(self.predictor)
        return size.multiply_accumulates if size else None

    def passes_within(self, work: float) -> int:
        """How many times that much work runs the model on a patch."""
        values = sum(len(group.layers) / group.ratio**2 for group in self.predictor.inputs)
        pixel = (self._network_work or _CLASSIFIER_WORK) + _VALUE_WORK * float(values)
        return int(work / pixel / (self.core + 2 * self.margin) ** 2)

    @property
    def groups(self) -> tuple[InputGroup, ...]:
        """Of the tiles that `read` gives and `run` takes."""
        return stages_of(self.predictor)[1].inputs

    def read(self, patch: Patch) -> Tile:
        return self.read_window(patch.scene, patch.window)[0]

    def read_window(self, scene: Scene, window: Window) -> tuple[Tile, Mask]:
        """A tile as mapping would feed it, and where every sensor has data."""
        tile, covered = read_groups(scene, window, self.predictor.inputs)
        if self.predictor.tiling.mirror:
            for group in self.predictor.inputs:
                mirror_beyond(scene.grid.window, tile[group.name], window, group)
        return stages_of(self.predictor)[0](tile), np.logical_and.reduce(covered)

    def run(self, tile: Tile, hidden: Collection[str] = ()) -> Floats:
        """Class probabilities, with the `hidden` layers at their means. The tile is unchanged."""
        changed = occlude(tile, self.groups, self.means, hidden)
        return stages_of(self.predictor)[1].runner("float32")(changed)[PROBABILITIES]
