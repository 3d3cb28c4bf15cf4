"""MCCA (Zheng et al., 2023): multiscale channel-wise cross attention, with a boundary head."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import conv_norm_relu, double_conv, normed, resized
from tussock.networks.network import LOGITS, Network, Outputs
from tussock.networks.pretrained import create_resnet

BOUNDARY = "boundary"
"""In training: one logit for each pixel, for lying near a change of class."""


class PyramidContext(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.grids = nn.ModuleList(
            nn.Sequential(
                nn.AdaptiveAvgPool2d(cells),
                nn.Conv2d(channels, width, 1, bias=False),
                nn.BatchNorm2d(width),
            )
            for cells in (1, 2, 3, 6)
        )
        self.merge = nn.Sequential(
            conv_norm_relu(channels + 4 * width, width, 1), nn.Dropout2d(0.1)
        )

    def forward(self, features: Tensor) -> Tensor:
        pooled = [resized(grid(features), features) for grid in self.grids]
        return self.merge(torch.cat([features, *pooled], 1))


class AttentionalFusion(nn.Module):
    """Weighs a level against the deeper one, by what they hold there and over the whole tile."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.lateral = nn.Identity() if channels == width else nn.Conv2d(channels, width, 1)
        self.local, self.overall = (
            nn.Sequential(
                normed(nn.Conv2d(width, width // 4, 1)),
                nn.Conv2d(width // 4, width, 1),
                nn.BatchNorm2d(width),
            )
            for _ in range(2)
        )

    def forward(self, features: Tensor, deeper: Tensor) -> Tensor:
        own, deeper = self.lateral(features), resized(deeper, features)
        both = own + deeper
        share = (self.local(both) + self.overall(both.mean((2, 3), keepdim=True))).sigmoid()
        return 2 * (share * own + (1 - share) * deeper)


class CrossAttentionStep(nn.Module):
    """Gates a level's channels by its own means and by those of the decoder's state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_level, self.from_state = nn.Linear(width, width), nn.Linear(width, width)
        self.block = _biased_double_conv(2 * width, width)

    def forward(self, state: Tensor, level: Tensor) -> Tensor:
        state = resized(state, level)
        gates = (self.from_level(level.mean((2, 3))) + self.from_state(state.mean((2, 3)))) / 2
        return self.block(torch.cat([(gates.sigmoid()[..., None, None] * level).relu(), state], 1))


class Body(nn.Module):
    """The features moved along a learned flow towards the insides of objects."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.blur = nn.Sequential(
            *(normed(nn.Conv2d(width, width, 3, 2, padding=1, groups=width)) for _ in range(2))
        )
        self.flow = nn.Conv2d(2 * width, 2, 3, padding=1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        flow = self.flow(torch.cat([features, resized(self.blur(features), features)], 1))
        height, width = map(int, features.shape[2:])
        across = torch.linspace(-1, 1, width, device=flow.device) + flow[:, 0] / width
        down = torch.linspace(-1, 1, height, device=flow.device)[:, None] + flow[:, 1] / height
        return functional.grid_sample(features, torch.stack([across, down], 3), align_corners=True)


class Mcca(Network):
    """Input sides are multiples of 64. It trains on batches of two or more."""

    explained_layer = "output"

    def __init__(
        self, bands: tuple[int, ...], classes: int, *, pretrained: bool, narrow: bool = False
    ) -> None:
        super().__init__()
        self.encoder = create_resnet(
            50, bands[0], pretrained=pretrained, narrow=narrow, out_indices=(1, 2, 3, 4)
        )
        *shallower, deepest = self.encoder.feature_info.channels()
        width, thin = (16, 4) if narrow else (256, 48)
        self.context = PyramidContext(deepest, width)
        self.fusions = nn.ModuleList(AttentionalFusion(count, width) for count in shallower[::-1])
        self.start = nn.Sequential(nn.MaxPool2d(2), _biased_double_conv(deepest, width))
        self.steps = nn.ModuleList(CrossAttentionStep(width) for _ in range(4))
        self.body = Body(width)
        self.fine = nn.Conv2d(shallower[0], thin, 1, bias=False)
        self.edge = nn.Conv2d(width + thin, width, 1, bias=False)
        self.boundary = nn.Sequential(
            conv_norm_relu(width, thin), nn.Conv2d(thin, 1, 1, bias=False)
        )
        self.output = double_conv(3 * width, width)
        self.classify = nn.Conv2d(width, classes, 1, bias=False)

    def forward(self, *inputs: Tensor) -> Outputs:
        (image,) = inputs
        *shallower, deepest = self.encoder(image)
        levels = [context := self.context(deepest)]
        for fusion, features in zip(self.fusions, reversed(shallower), strict=True):
            levels.append(fusion(features, levels[-1]))
        state = self.start(deepest)
        for step, level in zip(self.steps, levels, strict=True):
            state = step(state, level)

        context, body = resized(context, state), resized(self.body(context), state)
        edge = self.edge(torch.cat([context - body, self.fine(shallower[0])], 1))
        state = self.output(torch.cat([state, context, edge + body], 1))
        outputs = {LOGITS: resized(self.classify(state), image)}
        if self.training:
            outputs[BOUNDARY] = resized(self.boundary(edge), image)
        return outputs

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.encoder.parameters()


def _biased_double_conv(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(*(normed(nn.Conv2d(n, outputs, 3, padding=1)) for n in (inputs, outputs)))
