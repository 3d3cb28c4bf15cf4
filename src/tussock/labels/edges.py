"""How finely the labels trace the edges between classes."""

import numpy as np

from tussock.arrays import UNLABELLED, Array, Mask
from tussock.labels.labels import Labels

_MOST_BLOCKS = 100


def edge_shares(labels: Labels, reach: int) -> Array:
    """For each class, the share of its pixels with another class `reach` pixels to some side."""
    count = len(labels.classes)
    near_edge, total = np.zeros(count), np.zeros(count)
    for block in labels.blocks[:: max(1, len(labels.blocks) // _MOST_BLOCKS)]:
        around = block.window.padded(reach)
        classes = labels.read(block.scene, around).classes
        inner = block.window.slices_in(around)
        own, edge = classes[inner], np.zeros(block.window.shape, bool)
        for shift, axis in ((reach, 0), (-reach, 0), (reach, 1), (-reach, 1)):
            beside = np.roll(classes, shift, axis)[inner]
            edge |= (beside != own) & (beside != UNLABELLED)
        near_edge += np.bincount(own[edge & (own != UNLABELLED)], minlength=count)
        total += block.class_pixels
    return near_edge / np.maximum(total, 1)


def near_another_class(classes: Array, reach: int) -> Mask:
    """Whether two classes lie within `reach` rows and columns. The result lacks that margin."""
    # Without a sign, UNLABELLED is the largest value, so neither extreme sees it.
    lowest = _extreme(np.minimum, classes.astype(np.uint16), 2 * reach + 1)
    return _extreme(np.maximum, classes, 2 * reach + 1) > lowest


def _extreme(choose: np.ufunc, values: Array, side: int) -> Array:
    """Of every square of `side`, by doubling the span that each value stands for."""
    span = 1
    while span < side:
        step = min(span, side - span)
        values = choose(values[step:], values[:-step])
        values = choose(values[:, step:], values[:, :-step])
        span += step
    return values
