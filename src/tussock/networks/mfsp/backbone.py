"""One ConvNeXt-T for each sensor, with the stem and the first stages in common."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.pretrained import create_encoder

ENCODER = "convnext_tiny.in12k_ft_in1k"
_NARROW = {"depths": (1,) * 4, "dims": (16, 16, 24, 32)}


def colour_mixing(bands: int) -> Tensor:
    """A 1×1 kernel that averages each third of the bands. One band repeats; three pass through."""
    return torch.eye(bands).repeat_interleave(3, 0).reshape(3, bands, bands, 1, 1).mean(1)


class Colours(nn.Module):
    """Any bands as the three that the shared stem takes. Over three, the mixture is learned."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.mixing = nn.Parameter(colour_mixing(bands), requires_grad=bands > 3)

    def forward(self, image: Tensor) -> Tensor:
        return functional.conv2d(image, self.mixing)


class Backbone(nn.Module):
    def __init__(self, sensors: int, shared: int, *, pretrained: bool, narrow: bool) -> None:
        super().__init__()
        convnext = create_encoder(ENCODER, 3, pretrained=pretrained, **(_NARROW if narrow else {}))
        self.channels: list[int] = [stage["num_chs"] for stage in convnext.feature_info]
        self.stem = convnext.stem
        if not pretrained:
            # timm's zero biases would let the stem's norm erase the level of a smooth band.
            self.stem[0].reset_parameters()
        stages = list(convnext.stages)
        self.shared = nn.ModuleList(stages[:shared])
        self.separate = nn.ModuleList(
            nn.ModuleList(deepcopy(stage) for _ in range(sensors)) for stage in stages[shared:]
        )
        self._sensors = sensors

    def forward(self, images: Sequence[Tensor]) -> list[Sequence[Tensor]]:
        """At strides 4, 8, 16 and 32, each sensor's features."""
        state, found = self.stem(torch.cat(list(images))), []
        for stage in self.shared:
            state = stage(state)
            found.append(standardised(state).chunk(self._sensors))
        states = state.chunk(self._sensors)
        for copies in self.separate:
            states = [copy(own) for copy, own in zip(copies.children(), states, strict=True)]
            found.append(tuple(map(standardised, states)))
        return list(found)


def standardised(features: Tensor) -> Tensor:
    """Otherwise a sensor could make up for a small weight with large features."""
    by_place = features.permute(0, 2, 3, 1)
    return functional.layer_norm(by_place, [int(by_place.shape[3])]).permute(0, 3, 1, 2)
