"""Training patches around labelled pixels, with rare classes drawn more often."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tussock.arrays import UNLABELLED, Floats
from tussock.grid import Window
from tussock.labels.labels import Labels
from tussock.learning.neural.cells import Cells
from tussock.models.predictor import InputGroup
from tussock.models.scaling import Scaling
from tussock.survey.survey import Survey
from tussock.training.patches import Patch

_SCALING_PATCHES = 48
_SCALING_PIXELS = 1500  # from each patch


class LabelledPatches:
    """`balance` runs from 0, for classes as often as they are labelled, to 1, for all alike."""

    def __init__(
        self,
        survey: Survey,
        labels: Labels,
        groups: Sequence[InputGroup],
        *,
        side: int,
        balance: float,
        align: int = 1,
        cells: Cells | None = None,
    ) -> None:
        """`cells` are of the same survey and groups, and may hold imagery already."""
        self.side, self.groups = side, groups
        self._align = math.lcm(align, *(group.ratio.numerator for group in groups))
        self.cells = (cells or Cells(survey, None, groups, self._align)).with_labels(labels)
        self._blocks = labels.blocks
        counts = np.array([block.class_pixels for block in self._blocks], float)
        totals = counts.sum(0)
        weights = counts * np.maximum(totals, 1) ** -balance
        self._classes = len(totals)
        self._cumulative = np.cumsum(weights) / weights.sum()
        self.epoch_patches = max(len(self._blocks), math.ceil(totals.sum() / side**2))
        self.scalings: tuple[Scaling, ...] = ()

    def draw(self, random: np.random.Generator) -> Patch:
        return self.cells.patch(*self.place(random))

    def place(self, random: np.random.Generator) -> tuple[int, Window]:
        """The scene and window of a patch."""
        choice = np.searchsorted(self._cumulative[:-1], random.random(), side="right")
        number, wanted = divmod(int(choice), self._classes)
        block = self._blocks[number]
        places = np.flatnonzero(self.cells.classes(block.scene, block.window) == wanted)
        place = random.choice(places) if len(places) else 0
        row, col = divmod(int(place), block.window.width)
        # The pixel lands anywhere but the rim, where the network would see too little of it.
        down, across = random.integers(self.side // 8, self.side - self.side // 8, 2).tolist()
        top, left = block.window.row + row - down, block.window.col + col - across
        top, left = (round(edge / self._align) * self._align for edge in (top, left))
        return block.scene, Window(top, left, self.side, self.side)

    def fit_scalings(self, fits: Sequence[Callable[[Floats], Scaling]]) -> None:
        """Fit each group's scaling on the labelled pixels of some patches."""
        random = np.random.default_rng(0)
        samples: list[list[Floats]] = [[] for _ in fits]
        for _ in range(_SCALING_PATCHES):
            patch = self.draw(random)
            labelled = np.argwhere(patch.labels != UNLABELLED)
            places = random.permutation(labelled)[:_SCALING_PIXELS]
            for found, values in zip(samples, patch.inputs, strict=True):
                rows, cols = (places * values.shape[-1] // self.side).T
                found.append(values[:, rows, cols].T)
        pairs = zip(fits, samples, strict=True)
        self.scalings = tuple(fit(np.concatenate(found)) for fit, found in pairs)

    def scaled(self, patch: Patch) -> Patch:
        pairs = zip(self.scalings, patch.inputs, strict=True)
        return replace(patch, inputs=tuple(scaling.apply(values) for scaling, values in pairs))
