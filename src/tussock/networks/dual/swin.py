"""The Swin Transformer's block (Liu et al., 2021), on (batch, height, width, channels) tokens.

timm's block pads after it rolls, so on sides that 7 does not divide, opposite edges attend to each
other and to the padding. This one masks both.
"""

import torch
from timm.layers import DropPath, Mlp
from torch import Tensor, nn
from torch.nn import functional

_WINDOW, _SHIFT, _DROPOUT = 7, 3, 0.1
_OFFSETS = 2 * _WINDOW - 1
# The usual 100 leaves subnormal weights, which a CPU multiplies slowly. This fits in float16.
_APART = 10_000


class WindowAttention(nn.Module):
    def __init__(self, channels: int, heads: int, shifted: bool) -> None:
        super().__init__()
        self.heads, self.shifted = heads, shifted
        self.qkv, self.proj = nn.Linear(channels, 3 * channels), nn.Linear(channels, channels)
        self.position_bias = nn.Parameter(0.02 * torch.randn(heads, _OFFSETS**2))

    def forward(self, tokens: Tensor) -> Tensor:
        _, height, width, channels = map(int, tokens.shape)
        # A map that fits in one window needs neither padding nor a shift.
        rows, cols = min(height, _WINDOW), min(width, _WINDOW)
        down, across = (_SHIFT * (self.shifted and side > _WINDOW) for side in (height, width))
        tall, wide = -(-height // rows), -(-width // cols)

        def windows(values: Tensor) -> Tensor:
            values = functional.pad(values, (0, 0, 0, -width % cols, 0, -height % rows))
            values = values.roll((-down, -across), (1, 2)) if down or across else values
            values = values.reshape(-1, tall, rows, wide, cols, int(values.shape[3]))
            return values.transpose(2, 3).flatten(3, 4).flatten(1, 2)

        # Padding is part 0. Tokens that the roll wraps around are parts of their own.
        row, col = (torch.arange(side, device=tokens.device) for side in (height, width))
        parts = 1 + (row[:, None] < down).int() + 2 * (col < across).int()
        parts = windows(parts[None, :, :, None])[0]
        apart = (parts != parts.transpose(1, 2))[:, None]
        place = (row[:rows, None] * _OFFSETS + col[:cols]).flatten()
        bias = self.position_bias[:, place[:, None] - place + _OFFSETS**2 // 2] - _APART * apart

        by_head = (-1, tall * wide, rows * cols, 3 * self.heads, channels // self.heads)
        query, key, value = windows(self.qkv(tokens)).reshape(by_head).transpose(2, 3).chunk(3, 2)
        scores = (query * by_head[-1] ** -0.5) @ key.transpose(3, 4) + bias
        mixed = (scores.softmax(-1) @ value).transpose(2, 3)
        mixed = mixed.reshape(-1, tall, wide, rows, cols, channels).transpose(2, 3)
        mixed = mixed.reshape(-1, tall * rows, wide * cols, channels)
        mixed = mixed.roll((down, across), (1, 2)) if down or across else mixed
        return self.proj(mixed[:, :height, :width])


class SwinBlock(nn.Module):
    def __init__(self, channels: int, heads: int, *, shifted: bool, drop_path: float = 0) -> None:
        super().__init__()
        self.attend = nn.Sequential(
            nn.LayerNorm(channels), WindowAttention(channels, heads, shifted)
        )
        self.mix = nn.Sequential(nn.LayerNorm(channels), Mlp(channels, 4 * channels))
        self.drop = nn.Sequential(nn.Dropout(_DROPOUT), DropPath(drop_path))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.drop(self.attend(tokens))
        return tokens + self.drop(self.mix(tokens))
