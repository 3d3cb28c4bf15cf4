"""DeepLabV3 and D-LinkNet, which widen a ResNet's view by dilated convolutions."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from segmentation_models_pytorch.base import SegmentationHead
from segmentation_models_pytorch.decoders.deeplabv3.decoder import DeepLabV3Decoder
from torch import Tensor, nn

from tussock.networks.blocks import normed
from tussock.networks.resnet_segmenters import ResNetSegmenter


class DeepLabV3(ResNetSegmenter):
    """Chen et al. (2017)."""

    reads = (4,)
    output_stride = 8
    depth = 50

    def decoding(self, channels: list[int], classes: int, narrow: bool) -> tuple[Any, Any]:
        width = 16 if narrow else 256
        decoder = DeepLabV3Decoder(
            channels[-1], width, (12, 24, 36), aspp_separable=False, aspp_dropout=0.5
        )
        return decoder, SegmentationHead(width, classes, kernel_size=1, upsampling=8)


class LinkDecoder(nn.Module):
    """A chain of dilated convolutions, then steps that add the encoder's stages back in."""

    def __init__(self, channels: Sequence[int]) -> None:
        """`channels` are those of the four stages, from stride 4."""
        super().__init__()
        self.centre = nn.ModuleList(
            nn.Conv2d(channels[-1], channels[-1], 3, padding=rate, dilation=rate)
            for rate in (1, 2, 4, 8)
        )
        self.steps = nn.ModuleList(_link_step(*pair) for pair in pairwise(reversed(channels)))
        self.last = _link_step(channels[0], channels[0])

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        *skips, state = features[-4:]
        chained = state
        for conv in self.centre:
            chained = conv(chained).relu()
            state = state + chained
        for step, skip in zip(self.steps, reversed(skips), strict=True):
            state = step(state) + skip
        return self.last(state)


class DLinkNet(ResNetSegmenter):
    """Zhou et al. (2018)."""

    reads = (1, 2, 3, 4)

    def decoding(self, channels: list[int], classes: int, narrow: bool) -> tuple[Any, Any]:
        width = 16 if narrow else 32
        head = nn.Sequential(
            nn.ConvTranspose2d(channels[-4], width, 4, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, width, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, classes, 3, padding=1),
        )
        return LinkDecoder(channels[-4:]), head


def _link_step(inputs: int, outputs: int) -> nn.Sequential:
    middle = max(16, inputs // 4)
    return nn.Sequential(
        normed(nn.Conv2d(inputs, middle, 1)),
        normed(nn.ConvTranspose2d(middle, middle, 3, stride=2, padding=1, output_padding=1)),
        normed(nn.Conv2d(middle, outputs, 1)),
    )
