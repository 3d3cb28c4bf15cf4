"""Semantic-guided dynamic fusion: how much of each sensor to take, at each place and scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import resized
from tussock.networks.mfsp.blocks import conv_group_norm, perceptron, sides, tokens_of
from tussock.networks.mfsp.sizes import SCENE_TYPES


@dataclass(frozen=True)
class Feedback:
    """What one pass tells the fusion of the next."""

    summary: Tensor
    """(batch, channels): the deepest fused features, pooled by `attention`."""
    attention: Tensor
    """One channel at stride 32, with a mean of 1 at full strength."""
    boundaries: Tensor
    """One channel at stride 4, from 0 to 1."""


def jensen_shannon(first: Tensor, second: Tensor) -> Tensor:
    """In bits, between the distributions on the last axis."""

    def entropy(shares: Tensor) -> Tensor:
        return -(shares * shares.clamp(min=1e-12).log()).sum(-1)

    nats = entropy((first + second) / 2) - (entropy(first) + entropy(second)) / 2
    return (nats / math.log(2)).clamp(0, 1)


class Complementarity(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.describe = perceptron(2 * channels, width // 2, width // 4)

    def forward(self, deepest: Sequence[Tensor]) -> Tensor:
        """(batch, sensors, sensors): symmetric, from 0 to 1, with a zero diagonal."""
        tokens, sensors = list(map(tokens_of, deepest)), range(len(deepest))
        shares = {
            (m, n): self.describe(torch.cat([tokens[m], tokens[n]], 2)).float().softmax(2)
            for m, n in permutations(sensors, 2)
        }
        scores = {
            (m, n): jensen_shannon(own, shares[n, m]).mean(1) for (m, n), own in shares.items()
        }
        zero = torch.zeros_like(scores[0, 1])
        rows = [torch.stack([scores.get((m, n), zero) for n in sensors], 1) for m in sensors]
        return torch.stack(rows, 1)


class Refiner(nn.Module):
    """A two-level U-Net that gives each sensor a logit at every place of one scale."""

    def __init__(self, sensors: int, channels: int, width: int) -> None:
        super().__init__()

        def block(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
            return nn.Sequential(conv_group_norm(inputs, outputs, 3, stride), nn.GELU())

        self.project = nn.ModuleList(nn.Conv2d(channels, width, 1) for _ in range(sensors))
        self.fine, self.coarse = block(sensors * width + 2, width), block(width, 2 * width, 2)
        self.join = nn.Sequential(block(3 * width, width), nn.Conv2d(width, sensors, 1))

    def forward(self, features: Sequence[Tensor], feedback: Feedback) -> Tensor:
        projected = [project(own) for project, own in zip(self.project, features, strict=True)]
        # The maximum, since interpolation would step over most of a thin boundary.
        step = sides(feedback.boundaries)[0] // sides(features[0])[0]
        hints = (
            resized(feedback.attention, features[0]),
            functional.max_pool2d(feedback.boundaries, step),
        )
        fine = self.fine(torch.cat([*projected, *hints], 1))
        return self.join(torch.cat([fine, resized(self.coarse(fine), fine)], 1))


class DynamicFusion(nn.Module):
    def __init__(self, sensors: int, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.prior = perceptron(sensors * channels[-1], width, SCENE_TYPES)
        self.complementarity = Complementarity(channels[-1], width)
        gated = SCENE_TYPES + sensors**2 + width // 4
        self.gate = perceptron(gated, width // 2, width // 4, sensors)
        self.refiners = nn.ModuleList(Refiner(sensors, count, width // 8) for count in channels)
        # A bias would cancel in the softmax over places.
        self.attend = nn.Conv2d(channels[-1], 1, 1, bias=False)
        self.summarise = nn.Linear(channels[-1], width // 4)

    def context(self, deepest: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The scene types' probabilities and the complementarity, which hold for every pass."""
        means = torch.cat([own.mean((2, 3)) for own in deepest], 1)
        return self.prior(means).float().softmax(1), self.complementarity(deepest)

    def forward(
        self, features: Sequence[Sequence[Tensor]], context: Sequence[Tensor], feedback: Feedback
    ) -> tuple[list[Tensor], list[Tensor]]:
        """At each scale, the fused features and the (batch, sensors, height, width) weights."""
        gate = self.gate(torch.cat([*(x.flatten(1) for x in context), feedback.summary], 1))
        fused, weights = [], []
        for refine, scale in zip(self.refiners, features, strict=True):
            weights.append((gate[:, :, None, None] + refine(scale, feedback)).softmax(1))
            shares = [weights[-1][:, m : m + 1] * own for m, own in enumerate(scale)]
            fused.append(sum(shares[1:], shares[0]))
        return fused, weights

    def attention(self, deepest: Tensor) -> tuple[Tensor, Tensor]:
        """A map that sums to 1 over places, and the summary that it pools."""
        shares = self.attend(deepest).flatten(2).softmax(2).reshape(-1, 1, *sides(deepest))
        return shares, self.summarise((shares * deepest).sum((2, 3)))
