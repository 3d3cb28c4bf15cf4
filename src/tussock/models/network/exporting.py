"""A network as an ONNX graph that takes layers in their physical units."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from tussock.models.network.head import MappingHead
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.scaling import Scaling

OPSET = 17


class Scale(nn.Module):
    """What `NetworkPredictor.scaled` does to one group."""

    def __init__(self, scaling: Scaling) -> None:
        super().__init__()
        rows = torch.tensor([scaling.low, scaling.high, scaling.centre, scaling.spread])
        self.low, self.high, self.centre, self.spread = rows[..., None, None]

    def forward(self, values: Tensor) -> Tensor:
        # Runtimes differ on the minimum of NaN, so the test is on the values as they came.
        clipped = values.maximum(self.low).minimum(self.high)
        return (torch.where(values.isnan(), self.centre, clipped) - self.centre) / self.spread


class PoolingAsProducts(TorchFunctionMode):
    """ONNX has no adaptive average pooling for uneven cells, but two products do the same."""

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is functional.adaptive_avg_pool2d:
            return _pooled(*args, **kwargs)
        if func is functional.interpolate and kwargs.get("mode") == "area":
            return _pooled(args[0], kwargs["size"])
        return func(*args, **kwargs)


def _pooled(features: Tensor, output_size: int | Sequence[int]) -> Tensor:
    def shares(cells: int, pixels: int) -> Tensor:
        spans = [range(n * pixels // cells, -(-(n + 1) * pixels // cells)) for n in range(cells)]
        return torch.tensor([[(x in span) / len(span) for x in range(pixels)] for span in spans])

    sides = [output_size] * 2 if isinstance(output_size, int) else output_size
    down, across = map(shares, sides, map(int, features.shape[2:]))
    return down @ features @ across.t()


class Standalone(nn.Module):
    def __init__(self, predictor: NetworkPredictor) -> None:
        super().__init__()
        self.scales = nn.ModuleList(map(Scale, predictor.settings.scalings))
        self.head = MappingHead(predictor.module(), predictor.settings.output_names)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        with PoolingAsProducts():
            return self.head(*(scale(x) for scale, x in zip(self.scales, inputs, strict=True)))


def _sides(prefix: str) -> dict[int, str]:
    return {2: f"{prefix}height", 3: f"{prefix}width"}


def onnx_graph(predictor: NetworkPredictor) -> onnx.ModelProto:
    """For one tile at a time. Its inputs bear the groups' names."""
    inputs, outputs = [group.name for group in predictor.inputs], predictor.settings.output_names
    example = tuple(torch.zeros(*map(abs, shape)) for shape in predictor.shapes())
    free = () if predictor.tiling.tile else (*inputs, *outputs)
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # tracing warns of every size that it meets
        torch.onnx.export(
            Standalone(predictor).eval(),
            example,
            file,  # type: ignore[arg-type]
            input_names=inputs,
            output_names=list(outputs),
            dynamic_axes={name: _sides(f"{name}_" * (name in inputs[1:])) for name in free},
            opset_version=OPSET,
            dynamo=False,  # the same trace that mapping converts, and no onnxscript
        )
    return onnx.load_from_string(file.getvalue())
