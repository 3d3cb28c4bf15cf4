"""RCAF-Net, DAEF-Net, DAF-Net and MSPF-Net: one trunk, with blocks in different places.

Inputs and outputs have the same bands, from 0 to 1. Input sides are multiples of 4.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.attention import ChannelAttention, channel_then_spatial
from tussock.networks.blocks import doubled
from tussock.networks.fusion.blocks import (
    REDUCTION,
    ResidualAttention,
    ResidualDense,
    ScalesAndPyramid,
    conv,
)
from tussock.networks.network import Network, Outputs

FUSED = "fused"

# The sigmoid of this slope around 0.5 is the one closest to the identity.
_SLOPE = 5.0
_FAINT = 0.02


class FusionNetwork(Network):
    """Three scales. `colour` says that the first three bands are red, green and blue."""

    gated: ClassVar[float] = 1.0
    """The share of the finest skip that untrained gates let through."""

    def __init__(
        self,
        bands: tuple[int, ...],
        classes: int,
        *,
        pretrained: bool,
        width: int = 64,
        colour: bool = False,
    ) -> None:
        super().__init__()
        self.bands, self.colour, self.width = bands[0], colour, max(width, bands[0])
        fine, middle, coarse = self.width, 2 * self.width, 4 * self.width
        self.down = nn.ModuleList(
            _scale(inputs, outputs, self.after_encoding(outputs))
            for inputs, outputs in ((self.bands, fine), (fine, middle), (middle, coarse))
        )
        self.bottleneck = self.in_bottleneck(coarse)
        self.skips = nn.ModuleList(self.on_skip(channels) for channels in (middle, fine))
        self.up = nn.ModuleList(
            _scale(3 * outputs, outputs, self.after_decoding(outputs)) for outputs in (middle, fine)
        )
        self.head = conv(fine, self.bands)
        # The input is the only target, so the finest scale starts by handing it on. From random
        # weights, a short run would blur the layers or lose some altogether.
        for scale in (self.down[0], self.up[-1]):
            for layer in scale.children():
                if isinstance(layer, nn.Conv2d):
                    _hand_on(layer, self.bands)
        _hand_on(self.head, self.bands, _SLOPE / self.gated, -_SLOPE / 2)

    def after_encoding(self, channels: int) -> nn.Module:
        return nn.Identity()

    def in_bottleneck(self, channels: int) -> nn.Module:
        return nn.Identity()

    def on_skip(self, channels: int) -> nn.Module:
        return nn.Identity()

    def after_decoding(self, channels: int) -> nn.Module:
        return nn.Identity()

    def forward(self, *inputs: Tensor) -> Outputs:
        fine = self.down[0](inputs[0])
        middle = self.down[1](functional.max_pool2d(fine, 2))
        state = self.bottleneck(self.down[2](functional.max_pool2d(middle, 2)))
        for up, skip, features in zip(self.up, self.skips, (middle, fine), strict=True):
            state = up(torch.cat([skip(features), doubled(state)], 1))
        return {FUSED: self.head(state).float().sigmoid()}


class Rcaf(FusionNetwork):
    def after_encoding(self, channels: int) -> nn.Module:
        block = ResidualAttention(channels)
        _fade(block.branch[2])
        return block


class Daef(FusionNetwork):
    gated = 0.5

    def after_decoding(self, channels: int) -> nn.Module:
        dense, gate = (
            ResidualDense(channels, self.width // 2),
            ChannelAttention(channels, REDUCTION),
        )
        _fade(dense.merge, gate.mix[-1])
        return nn.Sequential(dense, gate)


class Daf(FusionNetwork):
    gated = 0.25

    def in_bottleneck(self, channels: int) -> nn.Module:
        dense = (ResidualDense(channels, self.width // 2) for _ in range(2))
        return nn.Sequential(*dense, channel_then_spatial(channels, REDUCTION))

    def on_skip(self, channels: int) -> nn.Module:
        gates = channel_then_spatial(channels, REDUCTION)
        _fade(gates.get_submodule("0.mix.2"), gates.get_submodule("1.mix"))
        return gates


class Mspf(FusionNetwork):
    def __init__(
        self,
        bands: tuple[int, ...],
        classes: int,
        *,
        pretrained: bool,
        width: int = 64,
        colour: bool = False,
    ) -> None:
        super().__init__(bands, classes, pretrained=pretrained, width=width, colour=colour)
        hidden = self.width // 2
        self.refinement = nn.Sequential(
            conv(self.bands, hidden),
            nn.ReLU(inplace=True),
            ChannelAttention(hidden, REDUCTION),
            conv(hidden, self.bands),
        )
        _fade(self.refinement[-1])

    def in_bottleneck(self, channels: int) -> nn.Module:
        return ScalesAndPyramid(channels)

    def forward(self, *inputs: Tensor) -> Outputs:
        fused = super().forward(*inputs)[FUSED]
        if self.colour:
            fused = torch.cat([0.8 * fused[:, :3] + 0.2 * inputs[0][:, :3], fused[:, 3:]], 1)
        return {FUSED: (fused + self.refinement(fused)).clamp(0, 1)}


def _scale(inputs: int, outputs: int, block: nn.Module) -> nn.Sequential:
    first, second = conv(inputs, outputs), conv(outputs, outputs)
    return nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True), block)


@torch.no_grad()
def _fade(*layers: nn.Module) -> None:
    """Start near zero, though not at it, so that what feeds these layers learns at once."""
    for layer in layers:
        for parameter in layer.parameters():
            parameter.mul_(_FAINT)


@torch.no_grad()
def _hand_on(layer: nn.Conv2d, count: int, gain: float = 1, offset: float = 0) -> None:
    """Make the first `count` outputs copy the first `count` inputs."""
    layer.weight[:count] *= _FAINT
    layer.weight[:count, :count, 1, 1] += gain * torch.eye(count)
    layer.get_parameter("bias")[:count] = offset
