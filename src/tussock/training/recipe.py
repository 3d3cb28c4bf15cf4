"""How a network is trained, as data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from torch import Tensor

from tussock.networks.network import LOGITS, Outputs
from tussock.training.augmentation import Augmentation
from tussock.training.patches import Batch

Loss = Callable[[Outputs, Batch], Tensor]
Decay = Callable[[float], float]
"""From the share of the decay that has passed to the share of the learning rate that is left."""


def on_logits(loss: Callable[[Tensor, Tensor], Tensor]) -> Loss:
    """For a network whose whole loss compares its logits with the labels."""
    return lambda outputs, batch: loss(outputs[LOGITS], batch.labels)


def linear(passed: float) -> float:
    return 1 - passed


def cosine(passed: float) -> float:
    return (1 + math.cos(math.pi * passed)) / 2


@dataclass(frozen=True)
class Recipe:
    loss: Loss
    batch: int
    rate: float
    epochs: int
    """The length of the schedule when nothing shortens it."""
    augmentations: Sequence[Augmentation] = ()
    weight_decay: float = 0.0
    """Decoupled, as in AdamW; at 0 the optimiser is plain Adam."""
    encoder_rate: float = 1.0
    """The pretrained parameters' share of the rate."""
    warmup_steps: int = 0
    hold: Fraction = Fraction(1, 10)
    """The share of the run before the rate decays, in which a time budget is turned into steps."""
    decay: Decay = linear
    gradient_clip: float | None = None
    halve_after: int | None = None
    """Halve the rate after this many validations without a better score."""
    stop_after: int | None = None
    """Stop after this many validations without a better score."""
