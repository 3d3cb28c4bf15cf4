"""Pretrained encoders that are never trained, whose features a linear classifier reads."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.compact import ENCODER, picture_of
from tussock.networks.pretrained import create_encoder

DINOV2 = "vit_small_patch14_dinov2.lvd142m"
_TOKEN = 14


class FrozenEncoder(nn.Module):
    """From a tile's bands to feature maps, each on its own grid. It sees the picture halved."""

    channels: tuple[int, ...]
    gain: Tensor
    offset: Tensor
    """With `gain`, from the network's scaling to one that does not depend on the labels."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("gain", torch.ones(3, 1, 1))
        self.register_buffer("offset", torch.zeros(3, 1, 1))

    def _picture(self, values: Tensor, side: int) -> Tensor:
        picture = picture_of(values)
        # No data stays 0, whatever the labels' mean.
        standard = picture * self.gain + self.offset * (picture != 0)
        return functional.interpolate(standard, (side, side), mode="bilinear")


class Dinov2(FrozenEncoder):
    """DINOv2's small Transformer (Oquab et al. 2024), for tiles of one side."""

    channels = (384,)

    def __init__(self, side: int, *, pretrained: bool) -> None:
        super().__init__()
        self.tokens = max(1, round(side / 2 / _TOKEN))
        self.transformer = create_encoder(
            DINOV2, 3, pretrained=pretrained, img_size=self.tokens * _TOKEN
        ).requires_grad_(False)

    def forward(self, values: Tensor) -> list[Tensor]:
        found = self.transformer.forward_features(self._picture(values, self.tokens * _TOKEN))
        features = found[:, 1:].transpose(1, 2).unflatten(2, (self.tokens, self.tokens))
        # Single tokens are noisy.
        return [features + functional.avg_pool2d(features, 3, 1, 1, count_include_pad=False) / 2]


class Resnet(FrozenEncoder):
    """What the compact network starts from."""

    channels = (128, 256)

    def __init__(self, side: int, *, pretrained: bool) -> None:
        super().__init__()
        self.side = side // 2
        self.stages = create_encoder(
            ENCODER, 3, pretrained=pretrained, features_only=True, out_indices=(2, 3)
        )

    def forward(self, values: Tensor) -> list[Tensor]:
        middle, deep = self.stages(self._picture(values, self.side))
        return [functional.avg_pool2d(middle, 2), deep]
