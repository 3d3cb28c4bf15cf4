"""Pieces that several architectures share."""

from torch import Tensor, nn
from torch.nn import functional


def normed(conv: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels), nn.ReLU(inplace=True))


def conv_norm_relu(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return normed(nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False))


def resized(features: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(features, like.shape[2:], mode="bilinear")


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


def double_conv(inputs: int, outputs: int, middle: int | None = None) -> nn.Sequential:
    """U-Net's block."""
    middle = middle or outputs
    return nn.Sequential(conv_norm_relu(inputs, middle), conv_norm_relu(middle, outputs))
