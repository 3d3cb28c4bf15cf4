"""The compact network and a linear classifier, whose logits are weighed into calibrated ones."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import resized
from tussock.networks.compact import CELL, Compact
from tussock.networks.frozen import Dinov2
from tussock.networks.network import Network, Outputs


class LinearClassifier(nn.Module):
    """One linear function of several feature maps, each applied on the map's own grid."""

    def __init__(self, channels: Sequence[int], classes: int) -> None:
        super().__init__()
        self.parts = nn.ModuleList(nn.Conv2d(count, classes, 1) for count in channels)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """Logits on the grid of the first map."""
        logits, *others = (part(each) for part, each in zip(self.parts, maps, strict=True))
        for other in others:
            logits = logits + resized(other, logits)
        return logits


class Combined(Network):
    """The classifier reads every layer and, in tiles of a fixed `side`, DINOv2's features.

    Without `linear` there is none. It cannot do without a layer, so where one is missing the
    network decides alone.
    """

    weights: Tensor
    """On the network alone; then on the network and on the classifier, together."""
    bias: Tensor
    """For each class. Training draws rare classes more often than they occur."""
    watched: Tensor
    """1 for each layer that varies, and so is exactly 0 only where it has no data."""

    def __init__(
        self,
        bands: tuple[int, ...],
        classes: int,
        *,
        pretrained: bool,
        detail: bool,
        deep_detail: bool,
        stand_in: bool = False,
        ceiling: float | None = None,
        linear: bool = False,
        side: int | None = None,
    ) -> None:
        super().__init__()
        self.compact = Compact(
            bands,
            classes,
            pretrained=pretrained,
            detail=detail,
            deep_detail=deep_detail,
            stand_in=stand_in,
            ceiling=ceiling,
        )
        self.explained_layer = f"compact.{self.compact.explained_layer}"
        self.encoder = Dinov2(side, pretrained=pretrained) if side else None
        channels = (*bands, *(self.encoder.channels if self.encoder else ()))
        self.classifier = LinearClassifier(channels, classes) if linear else None
        self.register_buffer("weights", torch.ones(3))
        self.register_buffer("bias", torch.zeros(classes, 1, 1))
        self.register_buffer("watched", torch.ones(sum(bands), 1, 1))

    def forward(self, *inputs: Tensor) -> Outputs:
        decisions = self.compact.decisions(*inputs)
        alone, shared, linear = self.weights.unbind()
        logits = alone * decisions
        if self.classifier:
            maps = layer_maps(inputs, detail=self.compact.detail)
            encoded = self.encoder(inputs[0]) if self.encoder else []
            together = shared * decisions + linear * self.classifier([*maps, *encoded])
            logits = torch.where(self._lacking(maps), logits, together)
        return self.compact.by_pixel(logits + self.bias)

    def _lacking(self, maps: Sequence[Tensor]) -> Tensor:
        parts = zip(maps, self.watched.split([each.shape[1] for each in maps]), strict=True)
        count, *others = (((each == 0) * watched).sum(1, keepdim=True) for each, watched in parts)
        for other in others:
            count = count + resized(other, count)
        # A cell on a gap's edge has a mean that is part data, which would mislead the classifier.
        return (count if self.compact.detail else functional.max_pool2d(count, 3, 1, 1)) > 0


def layer_maps(inputs: Sequence[Tensor], *, detail: bool) -> list[Tensor]:
    """The layers as the classifier reads them, the first on the grid of the decisions."""
    values, *coarse = inputs
    return [values if detail else functional.avg_pool2d(values, CELL), *coarse]
