"""SegFormer and TransUNet. Neither has pretrained weights here."""

from functools import partial

import torch
from segmentation_models_pytorch.decoders.segformer.decoder import SegformerDecoder
from timm.layers import GroupNormAct, StdConv2d
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from tussock.networks.blocks import conv_norm_relu, double_conv, doubled, resized
from tussock.networks.network import LOGITS, Network, Outputs
from tussock.networks.pretrained import create_encoder

_NARROW_PYRAMID = {"depths": (1,) * 4, "embed_dims": (8, 16, 16, 32), "num_heads": (1, 1, 2, 2)}
_TOKEN_SIDE = 16


class SegFormer(Network):
    """Xie et al. (2021), size B2. Input sides are multiples of 32.

    NVIDIA's MiT encoder and its weights are for non-commercial use. PVTv2 has the same layers
    once its first two stages' MLPs are halved, and then its own weights no longer fit.
    """

    explained_layer = "decoder"

    def __init__(
        self, bands: tuple[int, ...], classes: int, *, pretrained: bool, narrow: bool = False
    ) -> None:
        super().__init__()
        self.encoder = create_encoder(
            "pvt_v2_b2",
            bands[0],
            pretrained=False,
            features_only=True,
            mlp_ratios=4,
            drop_path_rate=0.1,
            **(_NARROW_PYRAMID if narrow else {}),
        )
        width = 16 if narrow else 256
        channels = [bands[0], *self.encoder.feature_info.channels()]
        self.decoder = SegformerDecoder(channels, segmentation_channels=width)
        self.classify = nn.Conv2d(width, classes, 1)

    def forward(self, *inputs: Tensor) -> Outputs:
        (image,) = inputs
        return {LOGITS: resized(self.classify(self.decoder([image, *self.encoder(image)])), image)}


class TransUnet(Network):
    """Chen et al. (2021), R50 + ViT-B/16. It learns positions, so it takes squares of `side`."""

    explained_layer = "steps.3"

    def __init__(
        self,
        bands: tuple[int, ...],
        classes: int,
        *,
        pretrained: bool,
        side: int = 256,
        narrow: bool = False,
    ) -> None:
        super().__init__()
        self.encoder = create_encoder(
            "resnetv2_50",
            bands[0],
            pretrained=False,
            features_only=True,
            out_indices=(0, 1, 2, 3),
            layers=(1, 1, 1) if narrow else (3, 4, 9),
            channels=(16, 32, 32) if narrow else (256, 512, 1024),
            stem_chs=8 if narrow else 64,
            preact=False,
            conv_layer=StdConv2d,
            norm_layer=partial(GroupNormAct, num_groups=2 if narrow else 32),
        )
        *skips, deepest = self.encoder.feature_info.channels()
        width, heads, layers = (32, 2, 1) if narrow else (768, 12, 12)
        self.embed = nn.Conv2d(deepest, width, 1)
        self.positions = nn.Parameter(torch.zeros(1, (side // _TOKEN_SIDE) ** 2, width))
        self.transformer = nn.Sequential(
            nn.Dropout(0.1),
            *(Block(width, heads, qkv_bias=True, proj_drop=0.1) for _ in range(layers)),
            nn.LayerNorm(width),
        )
        widths = (16, 16, 8, 8, 8) if narrow else (512, 256, 128, 64, 16)
        self.bridge = conv_norm_relu(width, widths[0])
        self.steps = nn.ModuleList(
            double_conv(widths[level] + skip, widths[level + 1])
            for level, skip in enumerate([*reversed(skips), 0])
        )
        self.classify = nn.Conv2d(widths[-1], classes, 3, padding=1)

    def forward(self, *inputs: Tensor) -> Outputs:
        *skips, deepest = self.encoder(inputs[0])
        cells = self.embed(deepest)
        tokens = self.transformer(cells.flatten(2).transpose(1, 2) + self.positions)
        state = self.bridge(tokens.transpose(1, 2).reshape(cells.shape))
        for step in self.steps:
            state = doubled(state)
            state = step(torch.cat([state, skips.pop()], 1) if skips else state)
        return {LOGITS: self.classify(state)}
