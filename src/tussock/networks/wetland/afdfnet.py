"""AFDFNet: a ResNet-50, an enhancement module at each level, and a cascaded decoder."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from tussock.networks.blocks import conv_norm_relu, doubled, resized
from tussock.networks.network import LOGITS, Network, Outputs
from tussock.networks.pretrained import create_resnet
from tussock.networks.wetland.enhancement import Enhancement

AUXILIARY = "auxiliary"
"""In training: logits from the shallowest level alone."""


class CascadeStep(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.join = conv_norm_relu(width, width), conv_norm_relu(2 * width, width)

    def forward(self, state: Tensor, level: Tensor) -> Tensor:
        return self.join(torch.cat([self.up(doubled(state)), level], 1))


class AfdfNet(Network):
    """Input sides are multiples of 64. With both branches off there is no enhancement at all."""

    explained_layer = "steps.2"

    def __init__(
        self,
        bands: tuple[int, ...],
        classes: int,
        *,
        pretrained: bool,
        large_kernel: bool = True,
        frequency: bool = True,
        auxiliary: bool = True,
        narrow: bool = False,
    ) -> None:
        super().__init__()
        width = 16 if narrow else 128
        self.encoder = create_resnet(
            50, bands[0], pretrained=pretrained, narrow=narrow, out_indices=(1, 2, 3, 4)
        )
        self.levels = nn.ModuleList(
            nn.Sequential(
                conv_norm_relu(channels, width, 1),
                Enhancement(width, large_kernel=large_kernel, frequency=frequency)
                if large_kernel or frequency
                else nn.Identity(),
            )
            for channels in self.encoder.feature_info.channels()
        )
        self.steps = nn.ModuleList(CascadeStep(width) for _ in range(3))
        self.classify = nn.Conv2d(width, classes, 1)
        self.auxiliary = nn.Conv2d(width, classes, 1) if auxiliary else None

    def forward(self, *inputs: Tensor) -> Outputs:
        (image,) = inputs
        stages = zip(self.levels, self.encoder(image), strict=True)
        *shallower, state = (level(features) for level, features in stages)
        for step, enhanced in zip(self.steps, reversed(shallower), strict=True):
            state = step(state, enhanced)
        outputs = {LOGITS: resized(self.classify(state), image)}
        if self.training and self.auxiliary:
            outputs[AUXILIARY] = resized(self.auxiliary(shallower[0]), image)
        return outputs

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.encoder.parameters()
