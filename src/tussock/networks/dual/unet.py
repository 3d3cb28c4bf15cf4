"""U-Net (Ronneberger et al., 2015), with padded convolutions and batch normalisation."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import double_conv, resized
from tussock.networks.dual.joining import CoarseBranch
from tussock.networks.network import LOGITS, Network, Outputs


class BilinearStep(nn.Module):
    def __init__(self, channels: int, outputs: int) -> None:
        super().__init__()
        self.block = double_conv(2 * channels, outputs, middle=channels)

    def forward(self, state: Tensor, skip: Tensor) -> Tensor:
        return self.block(torch.cat([skip, resized(state, skip)], 1))


class TransposedStep(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.up = nn.ConvTranspose2d(2 * channels, channels, 2, stride=2)
        self.block = double_conv(2 * channels, channels)

    def forward(self, state: Tensor, skip: Tensor) -> Tensor:
        # Pooling dropped the last row or column of an odd side.
        state = functional.pad(self.up(state), (0, skip.shape[3] % 2, 0, skip.shape[2] % 2))
        return self.block(torch.cat([skip, state], 1))


class Unet(Network):
    """Takes any sides from 16 pixels. It has no pretrained weights."""

    explained_layer = "steps.3"

    def __init__(
        self,
        bands: tuple[int, ...],
        classes: int,
        *,
        pretrained: bool,
        fusion: str | None = None,
        eager: bool = False,
        transposed: bool = False,
        narrow: bool = False,
    ) -> None:
        super().__init__()
        first = 8 if narrow else 64
        skips = [first << level for level in range(4)]
        widths = [*skips, skips[-1] * (2 if transposed else 1)]
        pooled = (nn.Sequential(nn.MaxPool2d(2), double_conv(*pair)) for pair in pairwise(widths))
        self.stages = nn.ModuleList([double_conv(bands[0], first), *pooled])
        self.branch = CoarseBranch(bands[-1], widths, 1, fusion, eager)
        self.steps = nn.ModuleList(
            TransposedStep(width) if transposed else BilinearStep(width, max(first, width // 2))
            for width in reversed(skips)
        )
        self.classify = nn.Conv2d(first, classes, 1)

    def forward(self, *inputs: Tensor) -> Outputs:
        *skips, state = self.branch(self.stages, inputs)
        for step, skip in zip(self.steps, reversed(skips), strict=True):
            state = step(state, skip)
        return {LOGITS: self.classify(state)}
