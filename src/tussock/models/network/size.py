"""How large a network is, and how much arithmetic it does."""

from dataclasses import dataclass

from tussock.models.network.predictor import NetworkPredictor
from tussock.models.predictor import Predictor

_SIDE = 256


@dataclass(frozen=True)
class Size:
    parameters: int
    multiply_accumulates: int
    """For each pixel of the working grid, in one pass: margins and overlaps are not counted."""


def size_of(predictor: Predictor) -> Size | None:
    """None for a model that holds no network."""
    stages = [predictor] if isinstance(predictor, NetworkPredictor) else []
    sizes = [_network_size(stage) for stage in getattr(predictor, "networks", stages)]
    if not sizes:
        return None
    return Size(sum(s.parameters for s in sizes), sum(s.multiply_accumulates for s in sizes))


def _network_size(predictor: NetworkPredictor) -> Size:
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    side = predictor.tiling.tile or _SIDE
    with torch.device("meta"):  # shapes alone, so no arithmetic is done
        network = predictor.settings.network.build(pretrained=False).eval()
        inputs = [
            torch.zeros(1, len(group.layers), int(side / group.ratio), int(side / group.ratio))
            for group in predictor.inputs
        ]
        with FlopCounterMode(display=False) as counter:
            network(*inputs)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return Size(parameters, round(counter.get_total_flops() / 2 / side**2))
