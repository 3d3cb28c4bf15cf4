"""What the training loop is fed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from tussock.arrays import Array, Floats


@dataclass(frozen=True)
class Patch:
    """A square of ground."""

    inputs: tuple[Floats, ...]
    """(bands, side, side) for each group of inputs, with NaN for no data. Sides may differ."""
    labels: Array
    """Class indices on the first group's grid."""
    guide: Floats | None = None
    """Another model's class probabilities on a coarser grid, and 0 where it gives none."""


class PatchSource(Protocol):
    def draw(self, random: np.random.Generator) -> Patch:
        """A training patch in physical units, which depends on `random` alone."""

    def scaled(self, patch: Patch) -> Patch:
        """The patch as the network takes it."""

    @property
    def epoch_patches(self) -> int:
        """How many patches would cover the training data once."""


@dataclass(frozen=True)
class Batch:
    inputs: tuple[Tensor, ...]
    """Scaled, with 0 for no data."""
    labels: Tensor
    valid: Tensor
    """(batch, side, side): where the first group has data."""
    guide: Tensor | None = None

    @classmethod
    def of(cls, patches: Sequence[Patch], device: str) -> "Batch":
        groups = [
            torch.from_numpy(np.stack(group)).to(device)
            for group in zip(*(patch.inputs for patch in patches), strict=True)
        ]
        labels = torch.from_numpy(np.stack([patch.labels for patch in patches]))
        valid = ~groups[0].sum(1).isnan()
        inputs = tuple(
            group.nan_to_num_(0).contiguous(memory_format=torch.channels_last) for group in groups
        )
        guides = [patch.guide for patch in patches if patch.guide is not None]
        guide = torch.from_numpy(np.stack(guides)).to(device) if guides else None
        return cls(inputs, labels.to(device, torch.long), valid, guide)
