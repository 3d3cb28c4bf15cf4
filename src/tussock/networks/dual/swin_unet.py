"""A Swin encoder, with a decoder that only expands its tokens and adds the skips."""

from timm.models.swin_transformer import PatchMerging
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.blocks import conv_norm_relu
from tussock.networks.dual.joining import CoarseBranch
from tussock.networks.dual.swin import SwinBlock
from tussock.networks.network import LOGITS, Network, Outputs

_STRIDE, _DROP_PATH = 4, 0.1


class OnTokens(nn.Sequential):
    """Modules that take channels last, between features that have them second."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Embedding(nn.Conv2d):
    def __init__(self, bands: int, channels: int) -> None:
        super().__init__(bands, channels, _STRIDE, _STRIDE)

    def forward(self, input: Tensor) -> Tensor:
        height, width = map(int, input.shape[2:])
        return super().forward(functional.pad(input, (0, -width % _STRIDE, 0, -height % _STRIDE)))


class Expansion(nn.Module):
    """Each token becomes `factor` by `factor` tokens."""

    def __init__(self, channels: int, outputs: int, factor: int) -> None:
        super().__init__()
        self.factor, self.norm = factor, nn.LayerNorm(outputs)
        self.expand = nn.Linear(channels, outputs * factor**2, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        cells = self.expand(tokens).unflatten(3, (self.factor, self.factor, -1))
        return self.norm(cells.transpose(2, 3).flatten(3, 4).flatten(1, 2))


class SwinUnet(Network):
    """Takes any sides. It has no pretrained weights."""

    explained_layer = "refine"

    def __init__(
        self,
        bands: tuple[int, ...],
        classes: int,
        *,
        pretrained: bool,
        fusion: str | None = None,
        eager: bool = False,
        narrow: bool = False,
    ) -> None:
        super().__init__()
        first, heads, depth = (16, 1, 1) if narrow else (96, 3, 2)
        widths = [first << level for level in range(4)]
        self.stages = nn.ModuleList()
        for level, width in enumerate(widths):
            entry = PatchMerging(width // 2) if level else nn.LayerNorm(width)
            blocks = [
                SwinBlock(
                    width,
                    heads << level,
                    shifted=(number + depth) % 2 == 1,
                    drop_path=_DROP_PATH * number / (4 * depth - 1),
                )
                for number in range(level * depth, (level + 1) * depth)
            ]
            self.stages.append(OnTokens(entry, *blocks))
        self.stages[0] = nn.Sequential(Embedding(bands[0], first), self.stages[0])
        self.stages[-1].append(nn.LayerNorm(widths[-1]))  # type: ignore[operator]
        self.branch = CoarseBranch(bands[-1], widths, _STRIDE, fusion, eager)
        self.steps = nn.ModuleList(
            OnTokens(Expansion(width, width // 2, 2)) for width in reversed(widths[1:])
        )
        self.refine = conv_norm_relu(first, first)
        self.classify = OnTokens(Expansion(first, first, _STRIDE), nn.Linear(first, classes))

    def forward(self, *inputs: Tensor) -> Outputs:
        *skips, state = self.branch(self.stages, inputs)
        for step, skip in zip(self.steps, reversed(skips), strict=True):
            state = skip + _cropped(step(state), skip)
        return {LOGITS: _cropped(self.classify(self.refine(state)), inputs[0])}


def _cropped(features: Tensor, like: Tensor) -> Tensor:
    return features[..., : like.shape[2], : like.shape[3]]
