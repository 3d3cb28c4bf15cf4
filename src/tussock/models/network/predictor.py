"""A trained network with its scaling, behind the interface that every model has."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel

from tussock.arrays import Array, Floats
from tussock.errors import InputError
from tussock.models.predictor import (
    PROBABILITIES,
    InputGroup,
    Precision,
    Runner,
    Tile,
    Tiling,
    Workload,
    predictor_digest,
)
from tussock.models.scaling import Scaling
from tussock.networks.catalogue import NetworkSpec
from tussock.networks.devices import best_device

if TYPE_CHECKING:
    from tussock.models.network.runtime import Runtime
    from tussock.networks.network import Network

_EXAMPLE_SIDE = 64
_preparing = threading.Lock()


class NetworkSettings(BaseModel, frozen=True):
    network: NetworkSpec
    inputs: tuple[InputGroup, ...]
    scalings: tuple[Scaling, ...]
    tiling: Tiling
    outputs: dict[str, tuple[str, ...]] = {}

    @property
    def output_names(self) -> tuple[str, ...]:
        """A network without classes, such as a fusion network, has only its other outputs."""
        return (PROBABILITIES, *self.outputs) if self.network.classes else tuple(self.outputs)


@dataclass(frozen=True, eq=False)
class NetworkPredictor:
    kind: ClassVar[str] = "network"
    settings: NetworkSettings
    weights: Mapping[str, Array]
    calibration: tuple[bytes, ...] = ()
    """From the process that pickled it. It is no part of the model file."""

    @classmethod
    def of(cls, network: "Network", settings: NetworkSettings) -> Self:
        state = network.state_dict()
        return cls(settings, {name: value.contiguous().numpy() for name, value in state.items()})

    @property
    def inputs(self) -> tuple[InputGroup, ...]:
        return self.settings.inputs

    @property
    def tiling(self) -> Tiling:
        return self.settings.tiling

    @property
    def outputs(self) -> Mapping[str, tuple[str, ...]]:
        return self.settings.outputs

    def module(self) -> "Network":
        """A fresh PyTorch module with the trained weights, in evaluation mode."""
        return _module(self.settings.network, self.weights)

    def scaled(self, tile: Tile) -> list[Floats]:
        """The network's inputs, each with a batch axis, and 0 for no data."""
        groups = []
        for group, scaling in zip(self.inputs, self.settings.scalings, strict=True):
            values = scaling.apply(tile[group.name])
            values[np.isnan(values)] = 0
            groups.append(values[None])
        return groups

    def choose_precision(self, workload: Workload) -> Precision:
        from tussock.models.network.precision import choose_precision

        tile, overlap = self.tiling.tile, self.tiling.overlap
        repeats = (tile / (tile - overlap)) ** 2 if tile else 1
        workload = replace(workload, pixels=round(workload.pixels * repeats))
        return choose_precision(self._runtime, workload, self.scaled)

    def runner(self, precision: Precision) -> Runner:
        with _preparing:
            run = self._runtime.prepared(precision)
        return run.after(self.scaled)

    @cached_property
    def _runtime(self) -> "Runtime":
        names = self.settings.output_names
        if best_device() != "cpu":
            from tussock.models.network.torch_runtime import TorchRuntime

            return TorchRuntime(self.module(), names, best_device(), self.tiling.tile)
        from tussock.models.network.openvino_runtime import OpenVinoRuntime

        digest = predictor_digest(self)
        # Holding `self` would keep gigabytes of intermediates until a search for cycles.
        build = partial(_module, self.settings.network, self.weights)
        return OpenVinoRuntime(build, names, self.shapes(), digest, self.calibration)

    def shapes(self) -> list[tuple[int, ...]]:
        """Of each input, where a side that can vary is minus a length that it may have."""
        sides = [int((self.tiling.tile or -_EXAMPLE_SIDE) / group.ratio) for group in self.inputs]
        return [(1, len(g.layers), side, side) for g, side in zip(self.inputs, sides, strict=True)]

    def __reduce__(self) -> tuple[Any, ...]:
        # The runtime itself belongs to its process.
        return type(self), (self.settings, self.weights, self._runtime.calibration())

    def store(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return self.settings.model_dump(mode="json"), dict(self.weights)

    @classmethod
    def restore(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        return cls(NetworkSettings.model_validate(settings), arrays)


def _module(spec: NetworkSpec, weights: Mapping[str, Array]) -> "Network":
    import torch

    try:
        network = spec.build(pretrained=False)
        network.load_state_dict({k: torch.tensor(v) for k, v in weights.items()})
    except (RuntimeError, TypeError, LookupError, ArithmeticError) as error:
        raise InputError(
            "The model's weights do not fit its network, so the file is damaged. Train again."
        ) from error
    return network.eval()
