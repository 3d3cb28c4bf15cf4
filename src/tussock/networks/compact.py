"""A small segmenter made for a CPU: many cheap training steps, and fast mapping.

It never pools over its whole input, so large windows map without blending.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import conv_norm_relu, doubled, normed
from tussock.networks.network import LOGITS, Network, Outputs
from tussock.networks.pretrained import create_encoder

ENCODER = "resnet18.a1_in1k"
CELL = 8
"""Pixels. The side of a decision without detail, and of the second group's pixels."""
CEILING = 12.0
"""About the most that real ground raises an activation to."""

# For each row of pixels in a cell, the shares of the cell above, the cell itself and that below.
_ROW_SHARES = [
    [max(0.0, 1 - abs((row + 0.5) / CELL - middle)) for middle in (-0.5, 0.5, 1.5)]
    for row in range(CELL)
]


class Compact(Network):
    """ResNet-18 on the image at half size, beside a thin branch that sees every band in full.

    Halving gives the encoder four times the ground for the same work. It reads the first three
    bands as a picture, and its first stage stays as ImageNet left it, which saves that stage's
    backward pass. A second group of inputs holds coarse sensors, a pixel to each cell. With
    `stand_in`, the next three bands are the picture where the first three have no data.

    With `detail` it decides pixel by pixel; without, cell by cell, smoothly in between. With
    `deep_detail` too, the thin branch has two layers and feeds the encoder, which gives up its
    last block to pay for that. Input sides are multiples of 32. Names end in their stride.

    No activation of the encoder's blocks passes `ceiling`. Without one, a flat area such as no
    data or glare can raise them a hundredfold, and put a wrong class on the ground around it.
    """

    def __init__(
        self,
        bands: tuple[int, ...],
        classes: int,
        *,
        pretrained: bool,
        detail: bool = True,
        deep_detail: bool = False,
        stand_in: bool = False,
        ceiling: float | None = None,
    ) -> None:
        super().__init__()
        self.detail, self.deep_detail, self.stand_in = detail, deep_detail, stand_in
        resnet = create_encoder(ENCODER, 3, pretrained=pretrained)
        for name, module in list(resnet.named_modules()):
            if ceiling and name.startswith("layer") and isinstance(module, nn.ReLU):
                resnet.set_submodule(name, nn.Hardtanh(0, ceiling, inplace=True))
        self.encode4 = nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1).requires_grad_(False)
        self.encode8 = nn.Sequential(resnet.maxpool, resnet.layer1).requires_grad_(False)
        self.encode16, self.encode32 = resnet.layer2, resnet.layer3[: 1 if deep_detail else 2]

        fine = 32 if deep_detail or bands[0] > 4 else 16
        if deep_detail:
            self.thin2 = normed(nn.Conv2d(bands[0], fine, 4, 2, 1, bias=False))
            self.bands4 = normed(nn.Conv2d(fine, 32, 3, 2, 1, bias=False))
            self.feed8, self.pixel = nn.Conv2d(32, 64, 2, 2), nn.Conv2d(bands[0], classes, 1)
            for silent_at_first in (self.feed8.weight, self.feed8.bias, self.pixel.weight):
                nn.init.zeros_(silent_at_first)  # type: ignore[arg-type]
        else:
            self.bands4 = normed(nn.Conv2d(bands[0], 32, 4, 4, bias=False))
        self.bands8 = nn.Conv2d(32, 32, 2, stride=2)
        self.coarse8 = nn.ModuleList(conv_norm_relu(count, 32, 1) for count in bands[1:])

        self.skip32, self.decode32 = conv_norm_relu(256, 64, 1), conv_norm_relu(64, 48)
        self.skip16, self.decode16 = conv_norm_relu(128, 48, 1), conv_norm_relu(48, 32)
        self.skip8, self.decode8 = conv_norm_relu(64, 32, 1), conv_norm_relu(32, 32)
        self.explained_layer = "head.1" if detail else "decode8"
        if not detail:
            self.head: nn.Module = nn.Conv2d(32, classes, 1)
            return
        self.bands2 = nn.Conv2d(bands[0], fine, 4, stride=2, padding=1)
        self.skip4 = nn.Conv2d(64, 32, 1)
        self.decode4 = nn.Sequential(conv_norm_relu(32, 32), nn.Conv2d(32, fine, 1))
        activation = nn.BatchNorm2d(fine), nn.ReLU(inplace=True)
        self.head = nn.Sequential(*activation, nn.Conv2d(fine, 4 * classes, 1))

    def forward(self, *inputs: Tensor) -> Outputs:
        return self.by_pixel(self.decisions(*inputs))

    def decisions(self, values: Tensor, *coarse: Tensor) -> Tensor:
        """Logits of each pixel with `detail`, and otherwise of each cell."""
        thin2 = self.thin2(values) if self.deep_detail else None
        bands4 = self.bands4(values if thin2 is None else thin2)
        picture = picture_of(values)
        if self.stand_in:
            absent = picture.abs().sum(1, keepdim=True) == 0
            picture = torch.where(absent, picture_of(values[:, 3:]), picture)
        features4 = self.encode4(functional.interpolate(picture, None, 0.5, "bilinear"))
        features8 = self.encode8(features4)
        if self.deep_detail:
            features8 = features8 + self.feed8(bands4)
        features16 = self.encode16(features8)
        state = self.decode32(self.skip32(self.encode32(features16)))
        state = self.decode16(self.skip16(features16) + doubled(state))
        state = self.skip8(features8) + self.bands8(bands4) + doubled(state)
        for layer, group in zip(self.coarse8, coarse, strict=True):
            state = state + layer(group)
        state = self.decode8(state)
        if not self.detail:
            return self.head(state)
        state = self.decode4(self.skip4(features4) + bands4 + doubled(state))
        bands2 = self.bands2(values) if thin2 is None else self.bands2(values) + thin2
        logits = functional.pixel_shuffle(self.head(bands2 + doubled(state)), 2)
        return logits if thin2 is None else logits + self.pixel(values)

    def by_pixel(self, decisions: Tensor) -> Outputs:
        if self.detail:
            return {LOGITS: decisions}
        # Bilinear. OpenVINO is three times faster when the second direction is a product.
        wide = functional.interpolate(decisions, None, (1.0, float(CELL)), "bilinear")
        padded = functional.pad(wide, (0, 0, 1, 1), "replicate")
        neighbours = torch.stack([padded[:, :, :-2], wide, padded[:, :, 2:]], 3)
        return {LOGITS: (wide.new_tensor(_ROW_SHARES) @ neighbours).flatten(2, 3)}

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return nn.ModuleList([self.encode16, self.encode32]).parameters()


def picture_of(values: Tensor) -> Tensor:
    """The first three bands, with fewer repeated."""
    count = values.shape[1]
    return values if count == 3 else values[:, [band % count for band in range(3)]]
