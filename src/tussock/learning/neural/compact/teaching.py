"""Training patches that carry another model's probabilities, for ground without labels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tussock.arrays import UNLABELLED, Array, Floats
from tussock.grid import Window
from tussock.learning.neural.compact.tiles import Place, Tiles
from tussock.learning.neural.labelled_patches import LabelledPatches
from tussock.networks.compact import CELL
from tussock.networks.network import LOGITS, Outputs
from tussock.progress import track
from tussock.training.patches import Batch, Patch
from tussock.training.recipe import Loss

_GUIDE_WEIGHT = 4
_GAP_SHARE = 0.5  # of that weight


@dataclass(frozen=True)
class Guide:
    tiles: Tiles
    probabilities: dict[Place, Array]
    """(classes, cells, cells) in each tile, and 0 where there is nothing to teach."""

    @classmethod
    def of(cls, tiles: Tiles, places: Iterable[Place], teach: Callable[[Place], Tensor]) -> "Guide":
        """`teach` gives a tile's probabilities on any grid."""
        found, distinct = {}, list(dict.fromkeys(places))
        with track("Labelling more ground", len(distinct)) as advance, torch.no_grad():
            for place in distinct:
                cells = functional.adaptive_avg_pool2d(teach(place), tiles.side // CELL)
                has_data = tiles.inputs(place)[0][..., ::CELL, ::CELL].any(1)
                # A patch mirrors the scene's edge in its own way, so nothing is taught beyond it.
                rows, cols = (-(-side // CELL) for side in tiles.ground(place).shape)
                has_data[:, rows:], has_data[:, :, cols:] = False, False
                found[place] = (cells * has_data)[0].numpy().astype(np.float16)
                advance(1)
        return cls(tiles, found)

    def over(self, scene: int, window: Window) -> Floats:
        """`window` must lie on whole cells."""
        classes = len(next(iter(self.probabilities.values())))
        guide = np.zeros((classes, window.height // CELL, window.width // CELL), np.float32)
        for tile in window.aligned(self.tiles.side).split(self.tiles.side):
            if (scene, tile) in self.probabilities and (shared := tile.intersection(window)):
                known = self.probabilities[scene, tile][:, *_cells(shared, tile)]
                guide[:, *_cells(shared, window)] = known
        return guide


class TaughtPatches:
    """A `share` of the patches lie anywhere in the guide's tiles, and the rest around labels."""

    def __init__(self, labelled: LabelledPatches, guide: Guide, share: float) -> None:
        self._labelled, self._guide, self._share = labelled, guide, share
        self._places = list(guide.probabilities)
        self.epoch_patches, self.scaled = labelled.epoch_patches, labelled.scaled

    def draw(self, random: np.random.Generator) -> Patch:
        side = self._labelled.side
        if random.random() < self._share:
            place = self._places[random.integers(len(self._places))]
            scene, ground = place[0], self._guide.tiles.ground(place)
            # Where the scene's edge leaves too little of the tile, the patch starts before it.
            room = (np.array(ground.shape) - side) // CELL
            shift = CELL * random.integers(np.minimum(room, 0), room + 1)
            row, col = np.maximum(shift + np.array([ground.row, ground.col]), 0).tolist()
            window = Window(row, col, side, side)
        else:
            scene, window = self._labelled.place(random)
        patch = self._labelled.cells.patch(scene, window)
        unlabelled = patch.labels[CELL // 2 :: CELL, CELL // 2 :: CELL] == UNLABELLED
        return replace(patch, guide=self._guide.over(scene, window) * unlabelled)


def in_gaps_only(patch: Patch, _: np.random.Generator) -> Patch:
    """Drops the guide unless a sensor is hidden. Without the picture it would mislead."""
    assert patch.guide is not None
    hidden = np.concatenate([np.isnan(group).all((1, 2)) for group in patch.inputs])
    return replace(patch, guide=patch.guide * (_GAP_SHARE if hidden.any() and not hidden[0] else 0))


def guided(loss: Loss) -> Loss:
    """With the cross-entropy against the guide."""

    def total(outputs: Outputs, batch: Batch) -> Tensor:
        assert batch.guide is not None
        logits = functional.avg_pool2d(outputs[LOGITS].float(), CELL)
        surprise = -(batch.guide * logits.log_softmax(1)).sum(1).mean()
        return loss(outputs, batch) + _GUIDE_WEIGHT * surprise

    return total


def _cells(part: Window, whole: Window) -> tuple[slice, ...]:
    return tuple(slice(span.start // CELL, span.stop // CELL) for span in part.slices_in(whole))
