"""AFDFNet's multi-scale feature enhancement module. Every part keeps the shape of its input."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import conv_norm_relu, double_conv


class LargeKernels(nn.Module):
    """A 5×5 and a 7×7 convolution, each let through by a mask of its own at every place."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.five, self.seven = conv_norm_relu(width, width, 5), conv_norm_relu(width, width, 7)
        self.masks = nn.Sequential(nn.Conv2d(2, 2, 7, padding=3), nn.Sigmoid())

    def forward(self, features: Tensor) -> Tensor:
        five, seven = self.five(features), self.seven(features)
        both = torch.cat([five, seven], 1)
        masks = self.masks(torch.stack([both.mean(1), both.amax(1)], 1))
        return five * masks[:, :1] + seven * masks[:, 1:]


class OctaveConv(nn.Module):
    """Chen et al. (2019): four paths between a map and one of half its resolution."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.high_to_high, self.low_to_high, self.low_to_low, self.high_to_low = (
            nn.Conv2d(channels, channels, 3, padding=1, bias=False) for _ in range(4)
        )

    def forward(self, high: Tensor, low: Tensor) -> tuple[Tensor, Tensor]:
        return (
            self.high_to_high(high) + _repeated(self.low_to_high(low)),
            self.low_to_low(low) + self.high_to_low(functional.avg_pool2d(high, 2)),
        )


class Frequencies(nn.Module):
    """High and low frequencies are two resolutions: there is no Fourier transform."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.high, self.low = conv_norm_relu(width, half, 1), conv_norm_relu(width, half, 1)
        self.octave = OctaveConv(half)
        self.high_norm, self.low_norm = nn.BatchNorm2d(half), nn.BatchNorm2d(half)
        self.merge = conv_norm_relu(width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        high, low = self.octave(self.high(features), self.low(functional.avg_pool2d(features, 2)))
        parts = [self.high_norm(high), _repeated(self.low_norm(low))]
        return self.merge(torch.cat(parts, 1).relu())


class Enhancement(nn.Module):
    """The sum of both branches. One that is off gives way to plain convolutions of its size."""

    def __init__(self, width: int, *, large_kernel: bool, frequency: bool) -> None:
        super().__init__()
        kernels, frequencies = LargeKernels(width), Frequencies(width)
        self.large_kernel = kernels if large_kernel else _plain_like(kernels, width)
        self.frequency = frequencies if frequency else _plain_like(frequencies, width)

    def forward(self, features: Tensor) -> Tensor:
        return self.large_kernel(features) + self.frequency(features)


def _plain_like(branch: nn.Module, width: int) -> nn.Module:
    wanted = sum(parameter.numel() for parameter in branch.parameters())
    # A middle channel has a 3×3 kernel in, one out, and two numbers of normalisation.
    return double_conv(width, width, middle=round((wanted - 2 * width) / (18 * width + 2)))


def _repeated(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")
