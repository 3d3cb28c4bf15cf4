"""What it takes to run a network on one kind of hardware."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tussock.arrays import Floats
from tussock.models.batching import Batched
from tussock.models.predictor import Precision, Tile

Inputs = Sequence[Floats]
"""One scaled (1, bands, height, width) array for each group."""
Run = Batched[Inputs]


class Runtime(Protocol):
    def full_precision(self, pixels: int, scenes: int) -> Precision:
        """The faster form of float32 for a job of that size. It is counted, not timed, so that
        the same job always gives the same map."""

    def reduced_precisions(self, full: Precision, seconds: float) -> list[Precision]:
        """Those that would repay their set-up on a job that takes so long in `full`."""

    def calibrate(self, precision: Precision, samples: Sequence[Inputs]) -> None:
        """Do whatever must be done once, on typical inputs, before `prepared` can be called."""

    def calibration(self) -> tuple[bytes, ...]:
        """What `calibrate` has left on this machine, for another that must compute alike."""

    def prepared(self, precision: Precision) -> Run:
        """A function that several threads may call at once."""


def stacked(batch: Sequence[Inputs]) -> list[Floats]:
    """One (tiles, bands, height, width) array for each group. A lone tile is not copied."""
    if len(batch) == 1:
        return list(batch[0])
    return [np.concatenate(group) for group in zip(*batch, strict=True)]


def unstacked(names: Sequence[str], outputs: Sequence[Floats], count: int) -> list[Tile]:
    """The first tiles of a batch, as copies: one that is kept must not hold all the others."""
    pairs = list(zip(names, outputs, strict=True))
    return [{name: values[number].copy() for name, values in pairs} for number in range(count)]


def tiles_in(pixels: int, side: int | None) -> int:
    """The size of a batch of about that many pixels. Windows of any size go one at a time."""
    return max(1, pixels // side**2) if side else 1
