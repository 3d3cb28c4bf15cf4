"""How large a network is, and how much arithmetic it does."""

import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tussock.models.fusion.chain import ChainPredictor
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.predictor import Predictor
from tussock.networks.devices import best_device

if TYPE_CHECKING:
    from torch import Tensor

_SIDE = 256


@dataclass(frozen=True)
class Size:
    parameters: int
    multiply_accumulates: int
    """For each pixel of the working grid, in one pass: margins and overlaps are not counted."""


@dataclass(frozen=True)
class FrameCost:
    """One square of `side` pixels at a time, through PyTorch in float32."""

    side: int
    multiply_accumulates: int
    frames_per_second: float
    device: str


def size_of(predictor: Predictor) -> Size | None:
    """None for a model that holds no network."""
    stages = predictor.networks if isinstance(predictor, ChainPredictor) else (predictor,)
    sizes = [_network_size(stage) for stage in stages if isinstance(stage, NetworkPredictor)]
    if not sizes:
        return None
    return Size(sum(s.parameters for s in sizes), sum(s.multiply_accumulates for s in sizes))


def frame_cost(predictor: NetworkPredictor, side: int) -> FrameCost:
    import torch

    device = torch.device(best_device())
    network = predictor.module().to(device)
    inputs = [blank.to(device) for blank in _blanks(predictor, side)]

    def frame() -> None:
        next(iter(network(*inputs).values()))[0, 0, 0, 0].item()  # waits for the device

    with torch.inference_mode():
        _rate(frame, 20, seconds=0.5)
        rate = _rate(frame, 100, seconds=2)
    name = f"{platform.processor() or platform.machine()} {device.type.upper()}"
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    elif device.type == "cpu":
        name += f", threads: {torch.get_num_threads()}"
    return FrameCost(side, _counts(predictor, side)[1], rate, name)


def _rate(work: Callable[[], None], passes: int, seconds: float) -> float:
    """Passes a second, over that many or that long, whichever ends first."""
    start, done, spent = time.perf_counter(), 0, 0.0
    while done < passes and spent < seconds:
        work()
        done, spent = done + 1, time.perf_counter() - start
    return done / spent


def _network_size(predictor: NetworkPredictor) -> Size:
    side = predictor.tiling.tile or _SIDE
    parameters, multiply_accumulates = _counts(predictor, side)
    return Size(parameters, round(multiply_accumulates / side**2))


def _blanks(predictor: NetworkPredictor, side: int) -> list["Tensor"]:
    import torch

    return [
        torch.zeros(1, len(group.layers), int(side / group.ratio), int(side / group.ratio))
        for group in predictor.inputs
    ]


def _counts(predictor: NetworkPredictor, side: int) -> tuple[int, int]:
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    with torch.device("meta"):  # shapes alone, so no arithmetic is done
        network = predictor.settings.network.build(pretrained=False).eval()
        with FlopCounterMode(display=False) as counter:
            network(*_blanks(predictor, side))
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return parameters, counter.get_total_flops() // 2
