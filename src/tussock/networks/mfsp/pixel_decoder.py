"""Mask2Former's pixel decoder (Cheng et al., 2022): deformable attention, then one FPN step."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import resized
from tussock.networks.mfsp.blocks import (
    centres,
    conv_group_norm,
    perceptron,
    position_code,
    sides,
    tokens_of,
)
from tussock.networks.mfsp.sizes import Sizes

LEVELS = 3
_POINTS = 4

Shapes = Sequence[tuple[int, int]]


def maps_of(tokens: Tensor, shapes: Shapes) -> list[Tensor]:
    """The levels' (batch, channels, height, width) maps, from their tokens laid end to end."""
    parts = tokens.transpose(1, 2).split([height * width for height, width in shapes], 2)
    channels = int(tokens.shape[2])
    return [part.reshape(-1, channels, *shape) for part, shape in zip(parts, shapes, strict=True)]


class DeformableAttention(nn.Module):
    """Zhu et al. (2021): each head reads a few learned points near its place, on every level."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.offsets = nn.Linear(width, heads * LEVELS * _POINTS * 2)
        self.shares = nn.Linear(width, heads * LEVELS * _POINTS)
        self.value, self.mix = nn.Linear(width, width), nn.Linear(width, width)
        # Each head starts with equal shares for points along its own direction, a cell apart.
        angles = torch.arange(heads) * 2 * math.pi / heads
        rays = torch.stack([angles.cos(), angles.sin()], 1)[:, None, None]
        points = rays * torch.arange(1, _POINTS + 1)[:, None]
        self.offsets.bias = nn.Parameter(points.repeat(1, LEVELS, 1, 1).flatten())
        for parameter in (self.offsets.weight, *self.shares.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, queries: Tensor, tokens: Tensor, places: Tensor, shapes: Shapes) -> Tensor:
        _, count, width = map(int, tokens.shape)

        def by_head(values: Tensor, *shape: int) -> Tensor:
            values = values.reshape(-1, count, self.heads, math.prod(shape)).transpose(1, 2)
            return values.reshape(-1, count, *shape)

        offsets = by_head(self.offsets(queries), LEVELS, _POINTS, 2)
        shares = by_head(self.shares(queries), LEVELS * _POINTS).softmax(2)
        sampled = []
        for level, values in enumerate(maps_of(self.value(tokens), shapes)):
            cells = places.new_tensor(shapes[level][::-1])
            points = places[:, None] + offsets[:, :, level] / cells
            values = values.reshape(-1, width // self.heads, *shapes[level])
            sampled.append(functional.grid_sample(values, 2 * points - 1, align_corners=False))
        read = (torch.cat(sampled, 3) * shares[:, None]).sum(3)
        return self.mix(read.reshape(-1, width, count).transpose(1, 2))


class PixelLayer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attend = DeformableAttention(width, heads)
        self.feed = perceptron(width, 4 * width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))

    def forward(self, tokens: Tensor, code: Tensor, places: Tensor, shapes: Shapes) -> Tensor:
        tokens = self.norms[0](tokens + self.attend(tokens + code, tokens, places, shapes))
        return self.norms[1](tokens + self.feed(tokens))


class PixelDecoder(nn.Module):
    def __init__(self, channels: Sequence[int], sizes: Sizes) -> None:
        super().__init__()
        width = sizes.width
        self.project = nn.ModuleList(conv_group_norm(count, width) for count in channels)
        self.level_codes = nn.Parameter(torch.randn(LEVELS, width))
        self.layers = nn.ModuleList(
            PixelLayer(width, sizes.heads) for _ in range(sizes.pixel_layers)
        )
        self.finish = nn.Sequential(
            conv_group_norm(width, width, 3), nn.ReLU(), nn.Conv2d(width, width, 1)
        )

    def forward(self, fused: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The mask features at stride 4, and the levels at strides 32, 16 and 8."""
        *levels, finest = [project(x) for project, x in zip(self.project, fused, strict=True)][::-1]
        shapes, places = list(map(sides, levels)), list(map(centres, levels))
        tokens = torch.cat(list(map(tokens_of, levels)), 1)
        width = int(tokens.shape[2])
        code = torch.cat(
            [position_code(x, width) + self.level_codes[n] for n, x in enumerate(places)]
        )
        for layer in self.layers:
            tokens = layer(tokens, code, torch.cat(places), shapes)
        levels = maps_of(tokens, shapes)
        return self.finish(finest + resized(levels[-1], finest)), levels
