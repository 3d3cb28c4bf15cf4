"""The six-term loss that holds a fused image to its input. Values run from 0 to 1."""

import math

import torch
from torch import Tensor
from torch.nn import functional

WEIGHTS = {"l1": 0.5, "ms_ssim": 1.0, "gradient": 0.2, "tv": 0.02, "colour": 0.5, "intensity": 0.5}
SMALLEST_SIDE = 11

_SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)  # Wang et al. (2003)
_WINDOW, _SIGMA = SMALLEST_SIDE, 1.5
LUMA = (0.299, 0.587, 0.114)
# Linear sRGB to XYZ, and the D65 white.
_XYZ = (
    (0.412453, 0.357580, 0.180423),
    (0.212671, 0.715160, 0.072169),
    (0.019334, 0.119193, 0.950227),
)
_WHITE = (0.95047, 1.0, 1.08883)


def fusion_loss(fused: Tensor, stack: Tensor, valid: Tensor, *, colour: bool) -> Tensor:
    terms = fusion_terms(fused, stack, valid, colour=colour)
    return torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum()


def fusion_terms(fused: Tensor, stack: Tensor, valid: Tensor, *, colour: bool) -> dict[str, Tensor]:
    """Each term, over the pixels that the (batch, height, width) mask `valid` marks.

    `colour` says that the first three bands are red, green and blue. Two terms need them.
    """
    valid = valid[:, None]
    # Elsewhere both images are the same blank, which adds nothing to any difference.
    fused, stack = fused.float() * valid, stack * valid
    error = fused - stack
    across = fused.diff(dim=3).abs() * (valid[..., 1:] & valid[..., :-1])
    down = fused.diff(dim=2).abs() * (valid[:, :, 1:] & valid[:, :, :-1])
    terms = {
        "l1": error.abs().mean(),
        "ms_ssim": 1 - ms_ssim(fused, stack),
        "gradient": sobel(error).abs().mean(),
        "tv": across.mean() + down.mean(),
    }
    if colour:
        terms["colour"] = (chroma(fused[:, :3]) - chroma(stack[:, :3])).abs().mean() / 128
        terms["intensity"] = (error[:, :3].movedim(1, -1) @ error.new_tensor(LUMA)).abs().mean()
    share = valid.float().mean().clamp(min=1e-6)
    return {name: term / share for name, term in terms.items()}


def ms_ssim(first: Tensor, second: Tensor, most_scales: int = 5) -> Tensor:
    """Multi-scale structural similarity, averaged over images and bands.

    Five scales need sides of 176 pixels. Smaller images use the scales that fit, from 11 pixels.
    """
    scales = int(math.log2(min(first.shape[2:]) / _WINDOW)) + 1
    weights = first.new_tensor(_SCALE_WEIGHTS[: min(scales, most_scales)])
    factors = []
    for scale in range(len(weights)):
        if scale:
            first, second = functional.avg_pool2d(first, 2), functional.avg_pool2d(second, 2)
        mean, other = blurred(first), blurred(second)
        product, squares = 2 * mean * other, mean**2 + other**2
        covariance = 2 * blurred(first * second) - product
        similarity = (covariance + 0.03**2) / (blurred(first**2 + second**2) - squares + 0.03**2)
        if scale == len(weights) - 1:
            similarity = similarity * (product + 0.01**2) / (squares + 0.01**2)
        factors.append(similarity.mean((2, 3)))
    # A fractional power has no finite slope at 0.
    return (torch.stack(factors, -1).clamp(min=1e-4) ** (weights / weights.sum())).prod(-1).mean()


def chroma(rgb: Tensor) -> Tensor:
    """CIELab's a and b of sRGB images, on the last axis."""
    # Each power is clamped to its own branch, or the unused one would spoil the gradient.
    curved = ((rgb.clamp(min=0.04045) + 0.055) / 1.055) ** 2.4
    linear = torch.where(rgb > 0.04045, curved, rgb / 12.92).movedim(1, -1)
    xyz = linear @ rgb.new_tensor(_XYZ).T / rgb.new_tensor(_WHITE)
    roots = torch.where(xyz > 0.008856, xyz.clamp(min=0.008856) ** (1 / 3), 7.787 * xyz + 4 / 29)
    x, y, z = roots.unbind(-1)
    return torch.stack([500 * (x - y), 200 * (y - z)], -1)


def blurred(images: Tensor, window: int = _WINDOW, sigma: float = _SIGMA) -> Tensor:
    """Gaussian smoothing, which loses half a window on each side."""
    bands = images.shape[1]
    offsets = torch.arange(window, device=images.device) - window // 2
    kernel = (-(offsets**2) / (2 * sigma**2)).softmax(0).repeat(bands, 1, 1, 1)
    images = functional.conv2d(images, kernel, groups=bands)
    return functional.conv2d(images, kernel.transpose(2, 3), groups=bands)


def sobel(images: Tensor) -> Tensor:
    """The slopes across and down, on a new first axis."""
    padded = functional.pad(images, (1, 1, 1, 1), mode="reflect")
    across, down = padded[..., 2:] - padded[..., :-2], padded[:, :, 2:] - padded[:, :, :-2]
    across = across[:, :, :-2] + 2 * across[:, :, 1:-1] + across[:, :, 2:]
    return torch.stack([across, down[..., :-2] + 2 * down[..., 1:-1] + down[..., 2:]]) / 8
