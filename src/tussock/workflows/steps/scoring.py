"""Score a predictor on labels, by mapping only the ground around them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from tussock.arrays import UNLABELLED, Array
from tussock.grid import Window
from tussock.labels.labels import Labels
from tussock.labels.tally import Tally, tally
from tussock.maps.class_map import ClassMap
from tussock.models.deciding import decide
from tussock.models.feeding import chunk_side, predict_window
from tussock.models.predictor import PROBABILITIES, Predictor, Runner
from tussock.survey.survey import Scene, Survey
from tussock.tiling.threads import in_threads

_Batch = tuple[int, Window, Sequence[Window]]
"""A scene, a window to map, and the label blocks inside it."""


def score_predictor(
    survey: Survey, predictor: Predictor, labels: Labels, units: Sequence[int] | None = None
) -> Tally:
    """With each scene's minimum mapping unit in `units`, the cleaned map is scored."""
    run = predictor.runner("float32")

    def read(scene: int, window: Window) -> Array:
        return classes_in(survey.scenes[scene], window, predictor, run)

    def classify(batch: _Batch) -> dict[tuple[int, Window], Array]:
        scene, window, blocks = batch
        if units:
            from tussock.maps.cleaning import clean_window

            extent = survey.scenes[scene].grid.window
            classes = clean_window(partial(read, scene), extent, window, units[scene])
        else:
            classes = read(scene, window)
        return {(scene, block): classes[block.slices_in(window)].copy() for block in blocks}

    parts = in_threads(classify, _batches(labels, predictor))
    mapped = {key: classes for part in parts for key, classes in part.items()}
    return tally(labels, lambda scene, window: mapped[scene, window])


def classes_in(scene: Scene, window: Window, predictor: Predictor, run: Runner) -> Array:
    """Class indices, or UNLABELLED where nothing is mapped."""
    found = predict_window(scene, window, predictor, run)
    classes = np.full(window.shape, UNLABELLED, np.int16)
    if found.outputs:
        np.copyto(classes, decide(found.outputs[PROBABILITIES])[0], "unsafe", found.valid)
    return classes


def score_maps(maps: Sequence[ClassMap], labels: Labels) -> Tally:
    return tally(labels, lambda scene, window: maps[scene].indices(window, labels.classes))


def _batches(labels: Labels, predictor: Predictor) -> Iterator[_Batch]:
    """Close blocks are mapped together, where that saves repeating their margins."""
    side, tiling = chunk_side(predictor, len(labels.classes)), predictor.tiling
    cells: dict[tuple[int, int, int], list[Window]] = defaultdict(list)
    for block in labels.blocks:
        cells[block.scene, block.window.row // side, block.window.col // side].append(block.window)

    def cost(window: Window) -> int:
        padded = window.padded(tiling.margin + (tiling.tile or 0) // 2)
        return padded.height * padded.width

    for (scene, _, _), blocks in cells.items():
        if cost(whole := Window.around(blocks)) < sum(map(cost, blocks)):
            yield scene, whole, blocks
        else:
            yield from ((scene, block, [block]) for block in blocks)
