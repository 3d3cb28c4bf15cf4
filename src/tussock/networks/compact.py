"""A small segmenter made for a CPU: many cheap training steps, and fast mapping.

It never pools over its whole input, so large windows map without blending.
"""

from collections.abc import Iterator

from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import conv_norm_relu, doubled
from tussock.networks.network import LOGITS, Network, Outputs
from tussock.networks.pretrained import create_encoder

ENCODER = "resnet18.a1_in1k"


class Compact(Network):
    """ResNet-18 on the image at half size, beside a thin branch that sees every band in full.

    Halving gives the encoder four times the ground for the same work. It reads the first three
    bands as a picture, and its first stage stays as ImageNet left it, which saves that stage's
    backward pass. With `detail` it decides pixel by pixel; without, every eighth pixel, smoothly
    in between. Input sides are multiples of 32. Names end in the stride of their features.
    """

    def __init__(
        self, bands: tuple[int, ...], classes: int, *, pretrained: bool, detail: bool = True
    ) -> None:
        super().__init__()
        resnet = create_encoder(ENCODER, 3, pretrained=pretrained)
        self.picture_bands = [band % bands[0] for band in range(3)]
        self.encode4 = nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1).requires_grad_(False)
        self.encode8 = nn.Sequential(resnet.maxpool, resnet.layer1).requires_grad_(False)
        self.encode16, self.encode32 = resnet.layer2, resnet.layer3

        self.bands4 = nn.Sequential(nn.Conv2d(bands[0], 32, 4, 4, bias=False), *_activation(32))
        self.bands8 = nn.Conv2d(32, 32, 2, stride=2)

        self.skip32, self.decode32 = conv_norm_relu(256, 64, 1), conv_norm_relu(64, 48)
        self.skip16, self.decode16 = conv_norm_relu(128, 48, 1), conv_norm_relu(48, 32)
        self.skip8, self.decode8 = conv_norm_relu(64, 32, 1), conv_norm_relu(32, 32)
        self.detail = detail
        self.explained_layer = "head.1" if detail else "decode8"
        if not detail:
            self.head: nn.Module = nn.Conv2d(32, classes, 1)
            return
        fine = 16 if bands[0] <= 4 else 32
        self.bands2 = nn.Conv2d(bands[0], fine, 4, stride=2, padding=1)
        self.skip4 = nn.Conv2d(64, 32, 1)
        self.decode4 = nn.Sequential(conv_norm_relu(32, 32), nn.Conv2d(32, fine, 1))
        self.head = nn.Sequential(*_activation(fine), nn.Conv2d(fine, 4 * classes, 1))

    def forward(self, *inputs: Tensor) -> Outputs:
        (values,) = inputs
        picture = values if values.shape[1] == 3 else values[:, self.picture_bands]
        bands4 = self.bands4(values)
        features4 = self.encode4(functional.avg_pool2d(picture, 2))
        features8 = self.encode8(features4)
        features16 = self.encode16(features8)
        state = self.decode32(self.skip32(self.encode32(features16)))
        state = self.decode16(self.skip16(features16) + doubled(state))
        state = self.decode8(self.skip8(features8) + self.bands8(bands4) + doubled(state))
        if not self.detail:
            logits = functional.interpolate(self.head(state), scale_factor=8.0, mode="bilinear")
            return {LOGITS: logits}
        state = self.decode4(self.skip4(features4) + bands4 + doubled(state))
        state = self.head(self.bands2(values) + doubled(state))
        return {LOGITS: functional.pixel_shuffle(state, 2)}

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return nn.ModuleList([self.encode16, self.encode32]).parameters()


def _activation(channels: int) -> tuple[nn.Module, nn.Module]:
    return nn.BatchNorm2d(channels), nn.ReLU(inplace=True)
