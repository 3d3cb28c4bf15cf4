"""The whole network: one backbone pass, then fusion and parsing three times over."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import resized
from tussock.networks.mfsp.backbone import Backbone, Colours
from tussock.networks.mfsp.blocks import sides
from tussock.networks.mfsp.fusion import DynamicFusion, Feedback
from tussock.networks.mfsp.levels import Levels
from tussock.networks.mfsp.pixel_decoder import PixelDecoder
from tussock.networks.mfsp.query_decoder import QueryDecoder, boundaries_of
from tussock.networks.mfsp.sizes import SIZES
from tussock.networks.network import LOGITS, Network, Outputs

FUSED, WEIGHTS = "fused_image", "sensor_weights"

# For each pass, the strength of the attention, and of the boundaries in the refiners.
_SCHEDULE = ((0.0, 0.0), (0.5, 0.0), (1.0, 1.0))


@dataclass(frozen=True)
class Pass:
    fused: list[Tensor]
    weights: list[Tensor]
    scores: Tensor


class Reconstruction(nn.Module):
    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(4 * channels[0] + sum(channels[1:]), width, 1))
        for inputs, outputs in pairwise(width >> level for level in range(4)):
            up = nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, output_padding=1, bias=False)
            self.layers.extend(nn.Sequential(up, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1)))
        self.layers.append(nn.Conv2d(width // 8, 3, 3, padding=1))

    def forward(self, fused: Sequence[Tensor]) -> Tensor:
        # They meet at stride 8, from where three doublings reach the input's size.
        scales = functional.pixel_unshuffle(fused[0], 2), *(resized(x, fused[1]) for x in fused[1:])
        return self.layers(torch.cat(scales, 1)).sigmoid()


class Mfsp(Network):
    """Each group of inputs is one sensor, on the working grid. It takes any sides.

    An `eager` network is for runs of a few hundred steps. Its features get their bands' `Levels`,
    and its attention layers learn at the encoder's rate: at the others', every query soon becomes
    the same, and the map is then one class for each tile.
    """

    explained_layer = "last_mask_features"

    def __init__(
        self,
        bands: tuple[int, ...],
        classes: int,
        *,
        pretrained: bool,
        size: str = "standard",
        shared_stages: int = 2,
        feedback: bool = True,
        eager: bool = False,
        frozen: bool = False,
    ) -> None:
        super().__init__()
        sizes, narrow, self.feedback = SIZES[size], size == "narrow", feedback
        self.colours = nn.ModuleList(map(Colours, bands))
        self.backbone = Backbone(len(bands), shared_stages, pretrained=pretrained, narrow=narrow)
        channels = self.backbone.channels
        self.fusion = DynamicFusion(len(bands), channels, sizes.width)
        self.pixels, self.queries = PixelDecoder(channels, sizes), QueryDecoder(classes, sizes)
        self.last_mask_features = nn.Identity()
        self.reconstruction = Reconstruction(channels, sizes.width)
        self.project = nn.Conv2d(channels[0], sizes.width // 2, 1)
        self.class_embeddings = nn.Parameter(torch.randn(classes, sizes.width // 2, 1, 1))
        self.levels = nn.ModuleList(Levels(count, channels) for count in bands if eager)
        self._slow: list[nn.Module] = [self.pixels.layers, self.queries.layers] if eager else []
        if pretrained:
            self._slow.append(self.backbone)
        if frozen:
            nn.ModuleList([self.colours, self.backbone]).requires_grad_(False)

    def forward(self, *inputs: Tensor) -> Outputs:
        height, width = sides(inputs[0])
        # In here, so that the loss makes its reference image from the intact inputs.
        images = occluded(inputs) if self.training else inputs
        padded = [functional.pad(x, (0, -width % 32, 0, -height % 32)) for x in images]
        features = self.backbone([mix(x) for mix, x in zip(self.colours, padded, strict=True)])
        if self.levels:
            sensors = zip(self.levels, padded, zip(*features, strict=True), strict=True)
            features = list(zip(*(add(x, own) for add, x, own in sensors), strict=True))
        scene, complementarity = self.fusion.context(features[-1])
        first, _, last = self.passes(features, (scene, complementarity))
        weights = torch.stack([resized(x, last.weights[0]) for x in last.weights]).mean(0)
        maps = {
            LOGITS: normalised(resized(last.scores, padded[0])).log(),
            FUSED: self.reconstruction(last.fused),
            WEIGHTS: resized(weights, padded[0]),
        }
        outputs = {name: values[..., :height, :width] for name, values in maps.items()}
        if not self.training:
            return outputs
        directions = functional.normalize(self.project(last.fused[0]))
        return outputs | {
            "scene": scene,
            "complementarity": complementarity,
            "first_shares": normalised(first.scores).mean((2, 3)),
            "similarities": functional.conv2d(
                directions, functional.normalize(self.class_embeddings)
            ),
            "deepest": torch.stack([last.fused[-1], *features[-1]]),
        }

    def passes(self, features: Sequence[Sequence[Tensor]], context: Sequence[Tensor]) -> list[Pass]:
        boundaries, attention = (torch.zeros_like(features[n][0][:, :1]) for n in (0, -1))
        summary = attention[:, 0, 0, :1].repeat(1, self.fusion.summarise.out_features)
        done: list[Pass] = []
        for strength, sharpening in _SCHEDULE:
            if done and self.feedback:
                attention, summary = self.fusion.attention(done[-1].fused[-1])
                attention = attention * (sides(attention)[0] * sides(attention)[1])
                boundaries = boundaries_of(normalised(done[-1].scores))
            feedback = Feedback(strength * summary, strength * attention, sharpening * boundaries)
            fused, weights = self.fusion(features, context, feedback)
            mask_features, levels = self.pixels(fused)
            if len(done) == len(_SCHEDULE) - 1:
                scores = self.queries(self.last_mask_features(mask_features), levels, boundaries)
            else:
                scores = self.queries(mask_features, levels, boundaries).detach()
            done.append(Pass(fused, weights, scores))
        return done

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return nn.ModuleList(self._slow).parameters()


def normalised(scores: Tensor) -> Tensor:
    return scores / scores.sum(1, keepdim=True)


def occluded(images: Sequence[Tensor]) -> list[Tensor]:
    """In half of the patches, one sensor loses a rectangle with sides of 16 to 32 pixels."""
    hidden = [image.clone() for image in images]
    for patch in (torch.rand(len(images[0])) < 0.5).nonzero()[:, 0].tolist():
        spans = []
        for side in sides(images[0]):
            length = min(side, int(torch.randint(16, 33, ())))
            start = int(torch.randint(side - length + 1, ()))
            spans.append(slice(start, start + length))
        hidden[int(torch.randint(len(images), ()))][patch, :, spans[0], spans[1]] = 0
    return hidden
