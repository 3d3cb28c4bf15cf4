"""Networks on a GPU, through PyTorch."""

import threading
from collections.abc import Sequence

import torch

from tussock.models.network.head import MappingHead
from tussock.models.network.runtime import Inputs, Run
from tussock.models.predictor import Precision, Tile
from tussock.networks.network import Network


class TorchRuntime:
    def __init__(self, network: Network, names: Sequence[str], device: str) -> None:
        self._device = torch.device(device)
        self._head = MappingHead(network, names).to(self._device)
        # One tile on the device at a time bounds its memory, and MPS is not thread-safe.
        self._turn = threading.Lock()

    def reduced_precisions(self, float32_seconds: float) -> list[Precision]:
        return ["float16"]

    def calibrate(self, precision: Precision, samples: Sequence[Inputs]) -> None:
        """Half precision needs no calibration."""

    def prepared(self, precision: Precision) -> Run:
        def run(inputs: Inputs) -> Tile:
            halved = torch.autocast(self._device.type, torch.float16, precision == "float16")
            with self._turn, torch.inference_mode(), halved:
                outputs = self._head(*(torch.from_numpy(x).to(self._device) for x in inputs))
                arrays = [output[0].cpu().numpy() for output in outputs]
            return dict(zip(self._head.names, arrays, strict=True))

        return run
