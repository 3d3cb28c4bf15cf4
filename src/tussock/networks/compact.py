"""A small segmenter made for a CPU: many cheap training steps, and fast mapping.

It never pools over its whole input, so large windows map without blending.
"""

from collections.abc import Iterator

from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import conv_norm_relu, doubled
from tussock.networks.network import LOGITS, Network, Outputs
from tussock.networks.pretrained import create_encoder

ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
_WIDTHS = (16, 32, 48, 64)  # of the decoder, at strides 2, 4, 8 and 16


class Compact(Network):
    """MobileNetV4 down to stride 16, and a thin decoder that adds its skips.

    Input sides are multiples of 16.
    """

    def __init__(self, bands: tuple[int, ...], classes: int, *, pretrained: bool) -> None:
        super().__init__()
        self.encoder = create_encoder(
            ENCODER, bands[0], pretrained=pretrained, features_only=True, out_indices=(0, 1, 2, 3)
        )
        self.encoder.blocks = self.encoder.blocks[:3]
        stem, *deeper = self.encoder.feature_info.channels()
        finest, *widths = _WIDTHS
        self.skips = nn.ModuleList(
            conv_norm_relu(channels, width, 1)
            for channels, width in zip(deeper, widths, strict=True)
        )
        self.stages = nn.ModuleList(
            conv_norm_relu(width, narrower)
            for width, narrower in zip(widths, [widths[0], *widths], strict=False)
        )
        self.from_decoder = nn.Conv2d(widths[0], finest, 1)
        self.from_stem = nn.Conv2d(stem, finest, 1)
        self.from_pixels = nn.Conv2d(bands[0], finest, 4, stride=2, padding=1)
        self.detail = nn.Sequential(nn.BatchNorm2d(finest), nn.ReLU(inplace=True))
        self.head = nn.Conv2d(finest, 4 * classes, 1)

    def forward(self, *inputs: Tensor) -> Outputs:
        stem, *deeper = self.encoder(inputs[0])
        state = self.stages[-1](self.skips[-1](deeper[-1]))
        for level in reversed(range(len(deeper) - 1)):
            state = self.stages[level](self.skips[level](deeper[level]) + doubled(state))
        state = doubled(self.from_decoder(state)) + self.from_stem(stem)
        state = self.detail(state + self.from_pixels(inputs[0]))
        return {LOGITS: functional.pixel_shuffle(self.head(state), 2)}

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.encoder.parameters()
