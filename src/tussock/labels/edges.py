"""How finely the labels trace the edges between classes."""

import numpy as np

from tussock.arrays import UNLABELLED, Array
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
