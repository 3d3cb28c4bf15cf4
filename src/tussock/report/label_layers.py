"""Labels, and their parts in the split, drawn at a view's size."""

import numpy as np

from tussock.arrays import UNLABELLED, Array
from tussock.grid import Window
from tussock.labels.labels import Labels
from tussock.labels.runs import Runs, spread
from tussock.report.facts import MapFacts
from tussock.report.preview import sampled

_MARKERS_ACROSS = 130


def label_parts(facts: MapFacts) -> dict[str, Labels]:
    """Later parts are drawn over earlier ones."""
    if facts.plan is None:
        return {"Test": facts.test} if facts.test else {}
    tests = [split.test for split in facts.plan.splits]
    if facts.plan.description.kind != "folds":
        return dict(zip(("Training", "Test"), (facts.plan.final, *tests), strict=False))
    folds = {f"Tested in fold {number}": test for number, test in enumerate(tests, 1)}
    return {"Training only": facts.plan.final, **folds}


def label_layers(
    facts: MapFacts, scene: int, window: Window, shape: tuple[int, int]
) -> dict[str, Array]:
    """`labels` holds class indices and `split` part numbers. One past the last is a rim."""
    parts = list(label_parts(facts).values())
    if not parts:
        return {}
    classes, split = np.full((2, *shape), UNLABELLED, np.int16)
    rim = len(facts.classes)
    for number, labels in enumerate(parts):
        drawn = _draw(labels, scene, window, shape, rim)
        np.copyto(classes, drawn, where=drawn != UNLABELLED)
        split[drawn != UNLABELLED] = number
    split[classes == rim] = len(parts)
    return {"labels": classes, "split": split} if len(parts) > 1 else {"labels": classes}


def _draw(labels: Labels, scene: int, window: Window, shape: tuple[int, int], rim: int) -> Array:
    rows, cols = (
        sampled(window.row, window.height, shape[0]),
        sampled(window.col, window.width, shape[1]),
    )
    runs = labels.runs[scene].clipped(window)
    first = np.searchsorted(rows, runs.row)
    run, row = spread(first, np.searchsorted(rows, runs.row, side="right") - first)
    start, stop = (np.searchsorted(cols, ends[run]) for ends in (runs.start, runs.stop))
    drawn = [Runs.of(row, start, stop, labels.class_of[runs.value[run]])]

    # A quadrat would vanish in a whole mosaic. Dense labels need neither markers nor a rim.
    regions, reach = labels.regions, max(shape) // _MARKERS_ACROSS // 2
    scale = np.divide(shape, window.shape)
    boxes = (regions.boxes.reshape(-1, 2, 2) - [window.row, window.col]) * scale
    small = (regions.scene == scene) & (np.ptp(boxes, axis=1).max(axis=1) < 2 * reach)
    centres = boxes.mean(axis=1).astype(np.int64)
    small &= ((centres >= 0) & (centres < shape)).all(axis=1)
    if drawn[0].pixels + small.sum() * (2 * reach) ** 2 < 0.15 * shape[0] * shape[1]:
        drawn.append(_squares(centres[small], reach, regions.class_index[small]))
        drawn.insert(0, Runs.join(drawn).grown(1 + reach // 4).valued(rim))
    whole = Window(0, 0, *shape)
    return Runs.join(each.by_row().clipped(whole) for each in drawn).paint(whole, np.int16)


def _squares(centres: Array, reach: int, values: Array) -> Runs:
    square, row = spread(centres[:, 0] - reach, np.full(len(centres), 2 * reach))
    return Runs.of(row, centres[square, 1] - reach, centres[square, 1] + reach, values[square])
