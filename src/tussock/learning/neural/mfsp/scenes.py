"""Scene types without scene labels: clusters of the class shares of training patches."""

from itertools import product

import numpy as np
from sklearn.cluster import KMeans

from tussock.arrays import UNLABELLED, Floats
from tussock.grid import Window
from tussock.labels.labels import Labels
from tussock.networks.mfsp.sizes import SCENE_TYPES

_MOST_BLOCKS = 200


def scene_centres(labels: Labels, side: int, seed: int) -> Floats:
    """(scene types, classes). Centres repeat where the labels show too few mixtures."""
    shares = []
    for number in np.random.default_rng(seed).permutation(len(labels.blocks))[:_MOST_BLOCKS]:
        block = labels.blocks[number]
        area = block.window
        for down, across in product(range(0, area.height, side), range(0, area.width, side)):
            patch = Window(area.row + down, area.col + across, side, side)
            classes = labels.read(block.scene, patch).classes
            if len(known := classes[classes != UNLABELLED]):
                shares.append(np.bincount(known, minlength=len(labels.classes)) / len(known))
    count = min(SCENE_TYPES, len(np.unique(shares, axis=0)))
    centres = KMeans(count, n_init=3, random_state=seed).fit(shares).cluster_centers_
    return centres[np.arange(SCENE_TYPES) % count].astype(np.float32)
