"""Wavelet shrinkage: Daubechies 2, two levels, BayesShrink (Chang, Yu and Vetterli, 2000)."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_ROOT = math.sqrt(3)
_LOW = [tap / math.sqrt(32) for tap in (1 + _ROOT, 3 + _ROOT, 3 - _ROOT, 1 - _ROOT)]
_HIGH = [_LOW[3], -_LOW[2], _LOW[1], -_LOW[0]]
_NORMAL_MEDIAN = 0.6744897501960817  # of the magnitudes of unit normal noise


def denoised(images: Tensor) -> Tensor:
    """Each band of (batch, bands, height, width) images, by its own estimate of the noise."""
    taps = images.new_tensor([_LOW, _HIGH])
    kernels = (taps[:, None, :, None] * taps[None, :, None, :]).reshape(4, 1, 4, 4)

    def shrunk(planes: Tensor, levels: int, noise: Tensor | None) -> Tensor:
        parts = functional.conv2d(_mirrored(_mirrored(planes, 2), 3), kernels, stride=2)
        smooth, details = parts[:, :1], parts[:, 1:]
        noise = _noise_variance(details[:, 2]) if noise is None else noise
        signal = (details.square().mean((2, 3), keepdim=True) - noise).clamp(min=1e-12).sqrt()
        details = details.sign() * (details.abs() - noise / signal).relu()
        smooth = shrunk(smooth, levels - 1, noise) if levels > 1 else smooth
        whole = functional.conv_transpose2d(torch.cat([smooth, details], 1), kernels, stride=2)
        return whole[..., 2 : 2 + planes.shape[2], 2 : 2 + planes.shape[3]]

    return shrunk(images.flatten(0, 1)[:, None], 2, None).reshape(images.shape)


def _mirrored(planes: Tensor, axis: int) -> Tensor:
    before, after = planes.narrow(axis, 0, 2), planes.narrow(axis, -3, 3)
    return torch.cat([before.flip(axis), planes, after.flip(axis)], axis)


def _noise_variance(diagonal: Tensor) -> Tensor:
    """Flat ground, such as filled no data, says nothing of the noise and is left out."""
    magnitudes = diagonal.flatten(1).abs()
    median = magnitudes.where(magnitudes > 1e-6, torch.nan).nanquantile(0.5, 1).nan_to_num(0)
    return (median / _NORMAL_MEDIAN).square()[:, None, None, None]
