"""Cover a window with a model's fixed tiles, and blend their outputs."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from tussock.arrays import Floats, Mask
from tussock.grid import Window
from tussock.models.batching import Claim, in_batches
from tussock.models.predictor import Runner, Tile, Tiling


def fixed_tiles(window: Window, size: int, overlap: int, extent: Window) -> list[Window]:
    """They lie on one lattice for the whole scene, so neighbouring windows share them."""
    step = size - overlap

    def starts(begin: int, length: int, limit: int) -> range:
        last = max(0, -(-(limit - size) // step))  # the first tile that reaches the scene's end
        first = min(last, max(0, (begin - size) // step + 1))
        return range(first * step, min(last, (begin + length - 1) // step) * step + 1, step)

    rows = starts(window.row, window.height, extent.height)
    cols = starts(window.col, window.width, extent.width)
    return [Window(row, col, size, size) for row, col in product(rows, cols)]


def blend(
    window: Window,
    valid: Mask,
    tiles: Sequence[Window],
    tiling: Tiling,
    run: Runner,
    cut: Callable[[Window], Tile],
    claim: Claim | None = None,
) -> Tile:
    """The mean of the tiles' outputs, with weights that ramp linearly across the overlap."""
    side = tiles[0].height
    ramp = np.minimum(np.arange(1, side + 1, dtype=np.float32) / (tiling.overlap + 1), 1)
    ramp = np.minimum(ramp, ramp[::-1])
    weights = np.outer(ramp, ramp)
    sums: dict[str, Floats] = {}
    total = np.zeros(window.shape, np.float32)
    needed = {
        tile: part
        for tile in tiles
        if (part := tile.intersection(window)) and valid[part.slices_in(window)].any()
    }
    found = in_batches(list(needed), cut, run, claim)
    for (tile, part), outputs in zip(needed.items(), found, strict=True):
        here, there = part.slices_in(window), part.slices_in(tile)
        total[here] += weights[there]
        for name, values in outputs.items():
            if name not in sums:
                sums[name] = np.zeros((len(values), *window.shape), np.float32)
            sums[name][:, *here] += values[:, *there] * weights[there]
    total[total == 0] = 1
    return {name: np.divide(values, total, out=values) for name, values in sums.items()}
