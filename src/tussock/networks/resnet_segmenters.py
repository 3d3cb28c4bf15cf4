"""UNet++, DeepLabV3+, PSPNet and FPN on a ResNet-34, with attention on what the decoder reads.

The decoders are those of segmentation-models-pytorch. Input sides are multiples of 32.
"""

from collections.abc import Iterator
from typing import Any, ClassVar

from segmentation_models_pytorch.base import SegmentationHead
from segmentation_models_pytorch.base.initialization import initialize_decoder, initialize_head
from segmentation_models_pytorch.decoders.deeplabv3.decoder import DeepLabV3PlusDecoder
from segmentation_models_pytorch.decoders.fpn.decoder import FPNDecoder
from segmentation_models_pytorch.decoders.pspnet.decoder import PSPDecoder
from segmentation_models_pytorch.decoders.unetplusplus.decoder import UnetPlusPlusDecoder
from torch import Tensor, nn

from tussock.networks.attention import ATTENTIONS
from tussock.networks.network import LOGITS, Network, Outputs
from tussock.networks.pretrained import create_resnet


class ResNetSegmenter(Network):
    reads: ClassVar[tuple[int, ...]]
    """The encoder stages that the decoder reads, from 0 at stride 2 to 4 at stride 32."""
    output_stride: ClassVar[int] = 32
    depth: ClassVar[int] = 34
    explained_layer = "decoder"

    def __init__(
        self,
        bands: tuple[int, ...],
        classes: int,
        *,
        pretrained: bool,
        attention: str | None = None,
        narrow: bool = False,
    ) -> None:
        super().__init__()
        self.encoder = create_resnet(
            self.depth,
            bands[0],
            pretrained=pretrained,
            narrow=narrow,
            out_indices=tuple(range(max(self.reads) + 1)),
            output_stride=self.output_stride,
        )
        channels = self.encoder.feature_info.channels()
        self.gates = nn.ModuleList(
            ATTENTIONS[attention](count) if attention and stage in self.reads else nn.Identity()
            for stage, count in enumerate(channels)
        )
        self.decoder, self.head = self.decoding([bands[0], *channels], classes, narrow)
        initialize_decoder(self.decoder)
        initialize_head(self.head)

    def decoding(self, channels: list[int], classes: int, narrow: bool) -> tuple[Any, Any]:
        """The decoder and the head, for an input and encoder stages of these channels."""
        raise NotImplementedError

    def forward(self, *inputs: Tensor) -> Outputs:
        stages = zip(self.gates, self.encoder(inputs[0]), strict=True)
        return {LOGITS: self.head(self.decoder([inputs[0], *(gate(x) for gate, x in stages)]))}

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.encoder.parameters()


class UnetPlusPlus(ResNetSegmenter):
    reads = (0, 1, 2, 3, 4)

    def decoding(self, channels: list[int], classes: int, narrow: bool) -> tuple[Any, Any]:
        widths = (16, 16, 8, 8, 8) if narrow else (256, 128, 64, 32, 16)
        return UnetPlusPlusDecoder(channels, widths), SegmentationHead(widths[-1], classes)


class DeepLabV3Plus(ResNetSegmenter):
    reads = (1, 4)
    output_stride = 16

    def decoding(self, channels: list[int], classes: int, narrow: bool) -> tuple[Any, Any]:
        width = 16 if narrow else 256
        decoder = DeepLabV3PlusDecoder(
            channels, 5, width, (12, 24, 36), 16, aspp_separable=True, aspp_dropout=0.5
        )
        return decoder, SegmentationHead(width, classes, kernel_size=1, upsampling=4)


class PspNet(ResNetSegmenter):
    reads = (2,)

    def decoding(self, channels: list[int], classes: int, narrow: bool) -> tuple[Any, Any]:
        width = 32 if narrow else 512
        decoder = PSPDecoder(channels, out_channels=width)
        return decoder, SegmentationHead(width, classes, upsampling=8)


class Fpn(ResNetSegmenter):
    reads = (1, 2, 3, 4)

    def decoding(self, channels: list[int], classes: int, narrow: bool) -> tuple[Any, Any]:
        decoder = FPNDecoder(channels, pyramid_channels=16 if narrow else 256)
        return decoder, SegmentationHead(decoder.out_channels, classes, kernel_size=1, upsampling=4)
