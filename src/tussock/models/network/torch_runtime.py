"""Networks on a GPU, through PyTorch.

Only the work on the device takes turns. Meanwhile the other threads read, scale and blend.
"""

import threading
from collections.abc import Sequence

import numpy as np
import torch

from tussock.errors import TussockError
from tussock.models.batching import Batched
from tussock.models.network.head import MappingHead
from tussock.models.network.runtime import Inputs, Run, stacked, tiles_in, unstacked
from tussock.models.predictor import Precision, Tile
from tussock.networks.network import Network

_BATCH_PIXELS = 16 * 256**2  # enough to fill a GPU; each thread holds one batch's outputs


class TorchRuntime:
    def __init__(
        self, network: Network, names: Sequence[str], device: str, side: int | None = None
    ) -> None:
        self._device = torch.device(device)
        self._head = MappingHead(network, names).to(self._device)
        self._size = self._fitting = tiles_in(_BATCH_PIXELS, side)
        # One batch on the device at a time bounds its memory, and MPS is not thread-safe.
        self._turn = threading.Lock()

    def full_precision(self, pixels: int, scenes: int) -> Precision:
        return "float32"

    def reduced_precisions(self, full: Precision, seconds: float) -> list[Precision]:
        return ["float16"]

    def calibrate(self, precision: Precision, samples: Sequence[Inputs]) -> None:
        """Half precision needs no calibration."""

    def calibration(self) -> tuple[bytes, ...]:
        return ()

    def prepared(self, precision: Precision) -> Run:
        halved = precision == "float16"

        def many(batch: Sequence[Inputs]) -> list[Tile]:
            # float16 ends at 65,504, and the tiles that vouched for it may not be the brightest.
            return [
                self._run([inputs], halved=False)[0] if halved and _overflowed(tile) else tile
                for inputs, tile in zip(batch, self._run(batch, halved), strict=True)
            ]

        return Batched(lambda inputs: many([inputs])[0], many, self._size)

    def _run(self, batch: Sequence[Inputs], halved: bool) -> list[Tile]:
        """In parts that fit in the device's memory. A part that does not halves them for good."""
        tiles: list[Tile] = []
        while part := batch[len(tiles) : len(tiles) + self._fitting]:
            try:
                tiles += self._pass(part, halved)
            except torch.OutOfMemoryError as error:
                if len(part) == 1:
                    raise TussockError(
                        "The GPU has too little free memory for one tile of this network. Close "
                        "other programs that use it, or set TUSSOCK_DEVICE=cpu."
                    ) from error
                self._fitting = min(self._fitting, len(part) // 2)
        return tiles

    def _pass(self, batch: Sequence[Inputs], halved: bool) -> list[Tile]:
        inputs = [torch.from_numpy(group) for group in stacked(batch)]
        precision = torch.autocast(self._device.type, torch.float16, halved)
        with self._turn, torch.inference_mode(), precision:
            outputs = self._head(*(group.to(self._device) for group in inputs))
            arrays = [output.cpu().numpy() for output in outputs]
        return unstacked(self._head.names, arrays, len(batch))


def _overflowed(tile: Tile) -> bool:
    return not all(np.isfinite(values).all() for values in tile.values())
