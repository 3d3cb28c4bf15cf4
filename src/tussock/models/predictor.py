"""What mapping, assessment and comparison know of a fitted model, whatever its method."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self

from pydantic import GetPydanticSchema

from tussock.arrays import Array, Floats
from tussock.layers.layer import AnyLayer, Layer

# Stored by their kind, so that each comes back as the subclass that it was.
_AS_ANY_LAYERS = GetPydanticSchema(lambda _, handler: handler(tuple[AnyLayer, ...]))

PROBABILITIES = "probabilities"
"""The output with one band for each class, in the order of the class table."""

Precision = Literal["float32", "winograd", "float16", "bfloat16", "int8"]
"""`winograd` is float32 with fewer multiplications, which rounds a little differently."""
Tile = Mapping[str, Floats]
"""Arrays of shape (bands, height, width), by the name of their input group or output."""
Runner = Callable[[Tile], Tile]
"""Inputs, with NaN for no data, to finite outputs on the working grid.

Several threads call it at once, one for each core. It may overwrite its inputs.
"""


@dataclass(frozen=True)
class InputGroup:
    """Layers that are read together, on pixels `ratio` times as long as the working grid's."""

    name: str
    layers: Annotated[tuple[Layer, ...], _AS_ANY_LAYERS]
    ratio: Fraction = Fraction(1)


@dataclass(frozen=True)
class Tiling:
    """How a model must be fed, in pixels of the working grid.

    A model whose view is local takes windows of any size and loses a `margin`. One that pools
    over its whole input sets `tile` instead, and neighbouring tiles blend across `overlap`.
    Origins and sizes are always multiples of `align`, and whole pixels of every input group.
    """

    margin: int = 0
    align: int = 1
    tile: int | None = None
    overlap: int = 0
    mirror: bool = False
    """Whether it sees the scene's mirror image beyond the edge, instead of no data."""
    gaps: bool = False
    """Whether it learned with whole sensors hidden, and so can map where one has no data."""


@dataclass(frozen=True)
class Workload:
    """What a model may look at to choose its precision."""

    pixels: int
    sample: Callable[[int], Sequence[Tile]]
    """Gives up to that many small input tiles, spread over the survey."""
    scenes: int = 1


class Predictor(Protocol):
    """A fitted model. Every constant is frozen in it, so a clip maps as the whole does.

    It pickles, so that a chunk can be mapped in another process.
    """

    kind: ClassVar[str]
    """Its name in the model file."""

    @property
    def inputs(self) -> tuple[InputGroup, ...]: ...

    @property
    def tiling(self) -> Tiling: ...

    @property
    def outputs(self) -> Mapping[str, tuple[str, ...]]:
        """The band names of each output other than `PROBABILITIES`."""

    def choose_precision(self, workload: Workload) -> Precision:
        """The fastest precision that agrees with float32 on this machine."""
        return "float32"

    def runner(self, precision: Precision) -> Runner:
        """Called for every chunk, from any thread, so anything costly must be kept."""

    def store(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """JSON values and plain numeric arrays, from which `restore` rebuilds it."""

    @classmethod
    def restore(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self: ...


def predictor_digest(predictor: Predictor) -> str:
    """Equal for two predictors only if they predict the same."""
    settings, arrays = predictor.store()
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
