"""The table of regions: polygons, points' squares, and patches of a mask."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tussock.arrays import Array, Mask
from tussock.grid import Window
from tussock.labels.grounds import Place
from tussock.labels.runs import Runs


@dataclass(frozen=True, eq=False)
class Regions:
    """Parallel arrays, in order of `number`.

    A region that lies in several scenes is described in the one that holds most of it.
    """

    number: Array
    scene: Array
    class_index: Array
    pixels: Array
    x: Array
    y: Array
    draft: Mask
    boxes: Array
    """Top, left, bottom and right in the scene's pixels, a row for each region."""

    def __len__(self) -> int:
        return len(self.number)

    @cached_property
    def windows(self) -> tuple[Window, ...]:
        return tuple(
            Window(top, left, bottom - top, right - left)
            for top, left, bottom, right in self.boxes.tolist()
        )


def measure_regions(
    scenes: Sequence[Runs], places: Sequence[Place], class_of: Array, draft: Mask
) -> Regions:
    """Describe the regions that have pixels, from runs whose values are region numbers."""
    count = len(class_of)
    scene, pixels = np.zeros(count, np.int64), np.zeros(count, np.int64)
    centres, boxes = np.zeros((2, count)), np.zeros((4, count), np.int64)
    for index, (runs, place) in enumerate(zip(scenes, places, strict=True)):
        numbers, local = np.unique(runs.value, return_inverse=True)
        runs = runs.valued(local)
        sizes = runs.pixels_by_value(len(numbers))
        cols, rows = (
            np.bincount(local, runs.lengths * middle, len(numbers)) / sizes
            for middle in ((runs.start + runs.stop) / 2, runs.row + 0.5)
        )
        larger = sizes > pixels[numbers]
        here = numbers[larger]
        scene[here], pixels[here] = index, sizes[larger]
        centres[:, here] = place.grid.to_map(cols[larger], rows[larger])
        boxes[:, here] = runs.boxes(len(numbers))[:, larger]
    number = np.flatnonzero(pixels)
    x, y = centres[:, number]
    return Regions(
        number,
        scene[number],
        class_of[number],
        pixels[number],
        x,
        y,
        draft[number],
        boxes.T[number],
    )
