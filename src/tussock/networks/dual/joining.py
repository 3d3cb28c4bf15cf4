"""The coarse branch, and the three ways in which its features join the fine ones."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.attention import SqueezeExcite
from tussock.networks.blocks import double_conv
from tussock.networks.dual.whitening import Whitening


class Concatenation(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(2 * channels, channels, 1)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        return self.mix(torch.cat([fine, coarse], 1))


class GatedUnit(nn.Module):
    """Arevalo et al. (2017): for each place and channel, a gate chooses between the branches."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = Concatenation(channels)
        self.fine, self.coarse = nn.Conv2d(channels, channels, 1), nn.Conv2d(channels, channels, 1)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        share = self.gate(fine, coarse).sigmoid()
        return share * self.fine(fine).tanh() + (1 - share) * self.coarse(coarse).tanh()


class ExcitedConcatenation(Concatenation):
    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.excite = SqueezeExcite(channels)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        return self.excite(super().forward(fine, coarse))


class Residual(nn.Module):
    """The fine features, plus a learned share `alpha` of what `unit` makes of both branches."""

    def __init__(self, unit: nn.Module, alpha: float) -> None:
        super().__init__()
        self.unit, self.alpha = unit, nn.Parameter(torch.tensor([alpha]))

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        return fine + self.alpha * self.unit(fine, coarse)


def joint(fusion: str, channels: int, alpha: float) -> nn.Module:
    if fusion == "concat":
        return Concatenation(channels)
    return Residual({"gmu": GatedUnit, "se": ExcitedConcatenation}[fusion](channels), alpha)


class CoarseBranch(nn.Module):
    """Runs a network's encoder stages, and joins the coarse sensors to the first two.

    Without a `fusion` it has no parameters, and only runs the stages.
    """

    def __init__(
        self, bands: int, widths: Sequence[int], stride: int, fusion: str | None, eager: bool
    ) -> None:
        """`widths` are the stages' channels, and `stride` is the first stage's.

        An `eager` branch is for runs of a few hundred steps. Its bands are whitened, and its share
        starts at 1, since so few steps could not raise it far from the paper's 0.1.
        """
        super().__init__()
        self.stride, self.blocks, self.joints = stride, nn.ModuleList(), nn.ModuleList()
        self.whiten = Whitening(bands) if fusion and eager else nn.Identity()
        if fusion:
            alpha = 1.0 if eager else 0.1
            self.blocks.extend(map(double_conv, (bands, widths[0]), widths[:2]))
            self.joints.extend(joint(fusion, width, alpha) for width in widths[:2])

    def forward(self, stages: nn.ModuleList, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Every stage's features, from the fine input and any coarse one."""
        fine, coarse, found = inputs[0], self.whiten(inputs[-1]), []
        for level, stage in enumerate(stages):
            fine = stage(fine)
            if level < len(self.joints):
                coarse = self.blocks[level](coarse)
                spread = laid_over(coarse, inputs[0].shape[2:], self.stride << level)
                fine = self.joints[level](fine, spread[..., : fine.shape[2], : fine.shape[3]])
            found.append(fine)
        return found


def laid_over(coarse: Tensor, shape: Sequence[int], stride: int) -> Tensor:
    """Bilinear upsampling onto cells of `stride` pixels of an image of the same ground.

    Where the stride does not divide the image's `shape`, the last cells reach beyond it. Resizing
    to their count would then shift the coarse features, by up to one cell.
    """

    def weights(own: int, pixels: int) -> Tensor:
        units = torch.eye(int(own), device=coarse.device)[None]
        by_pixel = functional.interpolate(units, int(pixels), mode="linear")
        whole_cells = functional.pad(by_pixel, (0, -int(pixels) % stride), mode="replicate")
        return whole_cells.reshape(int(own), -1, stride).mean(2).t()

    down, across = map(weights, coarse.shape[2:], shape)
    rows = across @ coarse.permute(0, 2, 3, 1)
    return (down @ rows.flatten(2)).unflatten(2, (len(across), -1)).permute(0, 3, 1, 2)
