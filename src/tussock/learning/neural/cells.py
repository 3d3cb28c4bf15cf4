"""Windows of a survey and its labels, pieced together from cells that are read once."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from tussock.arrays import UNLABELLED, Array, Floats
from tussock.grid import Window
from tussock.labels.labels import Labels
from tussock.models.feeding import mirror_beyond, part_of, read_groups
from tussock.models.predictor import InputGroup
from tussock.survey.survey import Survey
from tussock.training.patches import Patch

_CELL_SIDE = 256
_KEPT_BYTES = 1 << 30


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
        self._survey, self._groups, self._mirror = survey, groups, mirror
        self._side = _CELL_SIDE + -_CELL_SIDE % align
        pixel_bytes = 2 + sum(4 * len(group.layers) / group.ratio**2 for group in groups)
        kept = max(4, int(_KEPT_BYTES / pixel_bytes / self._side**2))
        # Not a method: that cycle would hold the cells through the next folds and methods.
        self._cell = lru_cache(kept)(partial(_read_cell, survey, labels, groups))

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
        labels = np.full(window.shape, UNLABELLED, np.int16)
        for cell, shared in self._cells_under(scene, window):
            source = self._cell(scene, cell)
            labels[shared.slices_in(window)] = source.labels[shared.slices_in(cell)]
            for group, target, values in zip(self._groups, inputs, source.inputs, strict=True):
                part_of(target, shared, window, group)[:] = part_of(values, shared, cell, group)
        if self._mirror:
            for group, values in zip(self._groups, inputs, strict=True):
                mirror_beyond(self._survey.scenes[scene].grid.window, values, window, group)
        return Patch(tuple(inputs), labels)

    def classes(self, scene: int, window: Window) -> Array:
        labels = np.full(window.shape, UNLABELLED, np.int16)
        for cell, shared in self._cells_under(scene, window):
            source = self._cell(scene, cell).labels
            labels[shared.slices_in(window)] = source[shared.slices_in(cell)]
        return labels

    def _cells_under(self, scene: int, window: Window) -> list[tuple[Window, Window]]:
        """Each cell of the scene that the window touches, with the part that they share."""
        extent = self._survey.scenes[scene].grid.window
        cells = window.aligned(self._side).split(self._side)
        return [
            (cell, shared)
            for cell in cells
            if cell.intersection(extent) and (shared := cell.intersection(window))
        ]


def _read_cell(
    survey: Survey, labels: Labels | None, groups: Sequence[InputGroup], scene: int, cell: Window
) -> Patch:
    inputs, covered = read_groups(survey.scenes[scene], cell, groups)
    classes = np.full(cell.shape, UNLABELLED, np.int16)
    if labels is not None:
        np.copyto(classes, labels.read(scene, cell).classes, where=np.logical_and.reduce(covered))
    return Patch(tuple(inputs.values()), classes)
