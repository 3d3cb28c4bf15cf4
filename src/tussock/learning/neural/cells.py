"""Windows of a survey and its labels, pieced together from cells that are read once."""

import copy
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np

from tussock.arrays import UNLABELLED, Array, Floats, Mask
from tussock.grid import Window
from tussock.labels.labels import Labels
from tussock.models.feeding import mirror_beyond, part_of, read_groups
from tussock.models.predictor import InputGroup
from tussock.survey.survey import Survey
from tussock.training.patches import Patch

_CELL_SIDE = 256
_KEPT_BYTES = 1 << 30

_Read = tuple[tuple[Floats, ...], Mask]
"""Each group's values, and where every sensor has data."""


class Cells:
    """Only the cells that training touches are read, and the least used are dropped."""

    def __init__(
        self,
        survey: Survey,
        labels: Labels | None,
        groups: Sequence[InputGroup],
        align: int,
        *,
        mirror: bool = False,
    ) -> None:
        """A cell's side is the first multiple of `align` from 256 on."""
        self._survey, self._groups, self._mirror = survey, groups, mirror
        self._side = _CELL_SIDE + -_CELL_SIDE % align
        self._kept = max(4, kept_pixels(groups) // self._side**2)
        # Not methods: that cycle would hold the cells through the next folds and methods.
        self._inputs = lru_cache(self._kept)(partial(_read_inputs, survey, groups))
        self._classes = self._classes_from(labels)

    def with_labels(self, labels: Labels) -> "Cells":
        """It shares the imagery that is read."""
        other = copy.copy(self)
        other._classes = self._classes_from(labels)
        return other

    def patch(self, scene: int, window: Window) -> Patch:
        """`window` must lie on whole pixels of every group."""
        inputs: list[Floats] = [
            np.full(
                (len(group.layers), *(int(side / group.ratio) for side in window.shape)),
                np.nan,
                np.float32,
            )
            for group in self._groups
        ]
        for cell, shared in self._cells_under(scene, window):
            sources, _ = self._inputs(scene, cell)
            for group, target, values in zip(self._groups, inputs, sources, strict=True):
                part_of(target, shared, window, group)[:] = part_of(values, shared, cell, group)
        if self._mirror:
            for group, values in zip(self._groups, inputs, strict=True):
                mirror_beyond(self._survey.scenes[scene].grid.window, values, window, group)
        return Patch(tuple(inputs), self.classes(scene, window))

    def classes(self, scene: int, window: Window) -> Array:
        labels = np.full(window.shape, UNLABELLED, np.int16)
        for cell, shared in self._cells_under(scene, window):
            labels[shared.slices_in(window)] = self._classes(scene, cell)[shared.slices_in(cell)]
        return labels

    def _classes_from(self, labels: Labels | None) -> Callable[[int, Window], Array]:
        return lru_cache(self._kept)(partial(_read_classes, self._inputs, labels))

    def _cells_under(self, scene: int, window: Window) -> list[tuple[Window, Window]]:
        """Each cell of the scene that the window touches, with the part that they share."""
        extent = self._survey.scenes[scene].grid.window
        cells = window.aligned(self._side).split(self._side)
        return [
            (cell, shared)
            for cell in cells
            if cell.intersection(extent) and (shared := cell.intersection(window))
        ]


def kept_pixels(groups: Sequence[InputGroup]) -> int:
    """How much ground stays in memory."""
    return int(_KEPT_BYTES / (3 + sum(4 * len(group.layers) / group.ratio**2 for group in groups)))


def _read_inputs(survey: Survey, groups: Sequence[InputGroup], scene: int, cell: Window) -> _Read:
    inputs, covered = read_groups(survey.scenes[scene], cell, groups)
    return tuple(inputs.values()), np.logical_and.reduce(covered)


def _read_classes(
    read: Callable[[int, Window], _Read], labels: Labels | None, scene: int, cell: Window
) -> Array:
    classes = np.full(cell.shape, UNLABELLED, np.int16)
    if labels is not None:
        np.copyto(classes, labels.read(scene, cell).classes, where=read(scene, cell)[1])
    return classes
