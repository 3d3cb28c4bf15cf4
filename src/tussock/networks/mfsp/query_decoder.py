"""Mask2Former's masked-attention decoder (Cheng et al., 2022), with boundary-aware queries."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import resized
from tussock.networks.mfsp.blocks import (
    centres,
    perceptron,
    position_code,
    sides,
    tokens_of,
)
from tussock.networks.mfsp.pixel_decoder import LEVELS
from tussock.networks.mfsp.sizes import Sizes

_HIDDEN = 10_000  # fits in float16
_HEAD_START = 5.0


def boundaries_of(probabilities: Tensor) -> Tensor:
    """The largest range of any class's probability in each 3×3 neighbourhood."""
    highest, lowest = (functional.max_pool2d(x, 3, 1, 1) for x in (probabilities, -probabilities))
    return (highest + lowest).amax(1, keepdim=True)


def outside(masks: Tensor) -> Tensor:
    """1 at the places that each query may not see. One with an empty mask sees them all."""
    inside = (masks > 0).float()
    return inside.amax(-1, keepdim=True) - inside


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.value, self.mix = (nn.Linear(width, width) for _ in range(3))
        self.key = nn.Linear(width, width, bias=False)  # a bias would cancel in the softmax

    def forward(
        self, queries: Tensor, keys: Tensor, values: Tensor, hidden: Tensor | None
    ) -> Tensor:
        depth = int(queries.shape[2]) // self.heads
        query, key, value = (
            x.reshape(-1, int(x.shape[1]), self.heads, depth).transpose(1, 2)
            for x in (self.query(queries), self.key(keys), self.value(values))
        )
        scores = (query * depth**-0.5) @ key.transpose(2, 3)
        if hidden is not None:
            scores = scores - _HIDDEN * hidden[:, None]
        return self.mix((scores.softmax(3) @ value).transpose(1, 2).flatten(2))


class QueryLayer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.look, self.confer = Attention(width, heads), Attention(width, heads)
        self.feed = perceptron(width, 8 * width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))

    def forward(
        self, queries: Tensor, code: Tensor, keys: Tensor, values: Tensor, masks: Tensor
    ) -> Tensor:
        queries = self.norms[0](queries + self.look(queries + code, keys, values, outside(masks)))
        placed = queries + code
        queries = self.norms[1](queries + self.confer(placed, placed, queries, None))
        return self.norms[2](queries + self.feed(queries))


class QueryDecoder(nn.Module):
    def __init__(self, classes: int, sizes: Sizes) -> None:
        super().__init__()
        width, count = sizes.width, max(sizes.queries, classes)
        self.queries, self.codes = (nn.Parameter(torch.randn(count, width)) for _ in range(2))
        self.level_codes = nn.Parameter(torch.randn(LEVELS, width))
        self.boundary = nn.Linear(width, width, bias=False)
        self.layers = nn.ModuleList(
            QueryLayer(width, sizes.heads) for _ in range(sizes.query_layers)
        )
        self.norm = nn.LayerNorm(width)
        self.embed = perceptron(width, width, width, width)
        self.classify = nn.Linear(width, classes, bias=False)
        # No matching assigns queries to classes, so each starts with one. While all are
        # undecided, the masks cancel out of the pixel scores and hardly learn.
        own = torch.arange(count)[:, None] % classes == torch.arange(classes)
        self.leanings = nn.Parameter(_HEAD_START * own)

    def forward(self, features: Tensor, levels: Sequence[Tensor], boundaries: Tensor) -> Tensor:
        """Each class's positive score on the grid of the mask `features`, not yet normalised."""
        shares = boundaries / (boundaries.sum((2, 3), keepdim=True) + 1e-6)
        queries = self.queries + self.boundary((shares * features).sum((2, 3)))[:, None]
        width, views = int(features.shape[1]), []
        for number, level in enumerate(levels):
            values = tokens_of(level) + self.level_codes[number]
            keys = values + position_code(centres(level), width)
            # Masks are linear in the features, so resizing those once resizes every mask.
            views.append((keys, values, resized(features, level).flatten(2)))
        for number, layer in enumerate(self.layers):
            keys, values, small = views[number % LEVELS]
            queries = layer(
                queries, self.codes, keys, values, self.embed(self.norm(queries)) @ small
            )
        queries = self.norm(queries)
        masks = (self.embed(queries) @ features.flatten(2)).sigmoid()
        classes = (self.classify(queries) + self.leanings).softmax(2)
        scores = (classes.transpose(1, 2) @ masks).float() + 1e-6
        return scores.reshape(-1, self.classify.out_features, *sides(features))
