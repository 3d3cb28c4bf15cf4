"""What it takes to run a network on one kind of hardware."""

from collections.abc import Callable, Sequence
from typing import Protocol

from tussock.arrays import Floats
from tussock.models.predictor import Precision, Tile

Inputs = Sequence[Floats]
"""One scaled (1, bands, height, width) array for each group."""
Run = Callable[[Inputs], Tile]


class Runtime(Protocol):
    def reduced_precisions(self, float32_seconds: float) -> list[Precision]:
        """Those that would repay their set-up on a job of that length."""

    def calibrate(self, precision: Precision, samples: Sequence[Inputs]) -> None:
        """Do whatever must be done once, on typical inputs, before `prepared` can be called."""

    def prepared(self, precision: Precision) -> Run:
        """A function that several threads may call at once."""
