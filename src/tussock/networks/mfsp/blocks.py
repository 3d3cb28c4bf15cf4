"""Small pieces of both the fusion and the parsing head."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn


def perceptron(*widths: int) -> nn.Sequential:
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.GELU())]
    return nn.Sequential(*layers[:-1])


def conv_group_norm(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.GroupNorm(max(1, outputs // 8), outputs),
    )


def sides(features: Tensor) -> tuple[int, int]:
    """As plain numbers, so that a traced graph holds no arithmetic on shapes."""
    return int(features.shape[2]), int(features.shape[3])


def tokens_of(features: Tensor) -> Tensor:
    """(batch, places, channels)."""
    return features.flatten(2).transpose(1, 2)


def centres(features: Tensor) -> Tensor:
    """(places, 2): the x and y of each cell's centre, from 0 to 1."""
    height, width = sides(features)
    place = torch.arange(height * width, device=features.device)
    return torch.stack([(place % width + 0.5) / width, (place // width + 0.5) / height], 1)


def position_code(places: Tensor, width: int) -> Tensor:
    """(places, width) sines and cosines of `centres`."""
    steps = torch.arange(width // 4, device=places.device) / (width // 4)
    angles = (2 * math.pi * places[:, :, None] / 10_000**steps).flatten(1)
    return torch.cat([angles.sin(), angles.cos()], 1)
