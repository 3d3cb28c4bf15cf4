"""Gates that reweigh channels or places. Each keeps the shape of its input."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn


class SqueezeExcite(nn.Module):
    """Hu et al. (2018): a gate for each channel, from the means of all channels."""

    def __init__(self, channels: int, reduction: int = 16) -> None:
        super().__init__()
        squeeze = nn.Conv2d(channels, max(2, channels // reduction), 1)
        # So few units could all start below zero, and would then never learn.
        nn.init.ones_(squeeze.bias)  # type: ignore[arg-type]
        self.mix = nn.Sequential(squeeze, nn.ReLU(), nn.Conv2d(squeeze.out_channels, channels, 1))

    def forward(self, features: Tensor) -> Tensor:
        return features * self.mix(features.mean((2, 3), keepdim=True)).sigmoid()


class ChannelAttention(SqueezeExcite):
    """Woo et al. (2018): the same, from the channels' means and their maxima."""

    def forward(self, features: Tensor) -> Tensor:
        means, maxima = features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)
        return features * (self.mix(means) + self.mix(maxima)).sigmoid()


class SpatialAttention(nn.Module):
    """Woo et al. (2018): a gate for each place, from the mean and maximum across channels."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, features: Tensor) -> Tensor:
        summary = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], 1)
        return features * self.mix(summary).sigmoid()


class EfficientChannelAttention(nn.Module):
    """Wang et al. (2020): each channel's gate looks at the means of a few neighbours."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = int((math.log2(channels) + 1) / 2) | 1
        self.mix = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        gates = self.mix(features.mean((2, 3))[:, None]).sigmoid()
        return features * gates[:, 0, :, None, None]


def channel_then_spatial(channels: int, reduction: int = 16) -> nn.Sequential:
    """The convolutional block attention module, CBAM."""
    return nn.Sequential(ChannelAttention(channels, reduction), SpatialAttention())


ATTENTIONS: dict[str, Callable[[int], nn.Module]] = {
    "se": SqueezeExcite,
    "eca": EfficientChannelAttention,
    "cbam": channel_then_spatial,
}
