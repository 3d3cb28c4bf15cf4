"""Pieces that several architectures share."""

from torch import Tensor, nn
from torch.nn import functional


def conv_norm_relu(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


def double_conv(inputs: int, outputs: int, middle: int | None = None) -> nn.Sequential:
    """U-Net's block."""
    middle = middle or outputs
    return nn.Sequential(conv_norm_relu(inputs, middle), conv_norm_relu(middle, outputs))
