"""The blocks that tell the four fusion networks apart. None changes its input's shape."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.attention import ChannelAttention
from tussock.networks.blocks import resized

REDUCTION = 8


def conv(inputs: int, outputs: int, kernel: int = 3) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)


class ResidualAttention(nn.Module):
    """The residual channel attention block, RCAB."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            conv(channels, channels),
            nn.ReLU(inplace=True),
            conv(channels, channels),
            ChannelAttention(channels, REDUCTION),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class ResidualDense(nn.Module):
    """The residual dense block, RDB: each of three layers sees all before it."""

    def __init__(self, channels: int, growth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(conv(channels + n * growth, growth) for n in range(3))
        self.merge = conv(channels + 3 * growth, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        seen = features
        for layer in self.layers:
            seen = torch.cat([seen, layer(seen).relu()], 1)
        return features + self.merge(seen)


class ScalesAndPyramid(nn.Module):
    """Parallel 3×3 and 5×5 branches, then pyramid pooling at sizes 1, 2 and 4."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(conv(channels, channels // 2, side) for side in (3, 5))
        self.merge = conv(4 * channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = torch.cat([branch(features).relu() for branch in self.branches], 1)
        pools = (functional.adaptive_avg_pool2d(features, size) for size in (1, 2, 4))
        spread = (resized(x, features) for x in pools)
        return self.merge(torch.cat([features, *spread], 1))
