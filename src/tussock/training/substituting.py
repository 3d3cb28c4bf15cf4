"""Put Winograd's convolution in the place of PyTorch's, in any network, wherever it is faster."""

import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from tussock.winograd.suiting import suits

# Multiply-accumulates. Elsewhere its threads are not PyTorch's, and taking turns costs some ms.
_LEAST_WORK = 0 if sys.platform == "linux" else 1e9


class WinogradConvolutions(TorchFunctionMode):
    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func is not torch.conv2d or kwargs or not _is_plain(*args):
            return func(*args, **kwargs or {})
        from tussock.training.fast_convolution import Convolution

        images, filters, bias = args[:3]
        result = Convolution.apply(images, filters)
        return result if bias is None else result + bias[:, None, None]


def _is_plain(images: Tensor, filters: Tensor, _: Tensor | None = None, *geometry: Any) -> bool:
    """`geometry` is the stride, padding, dilation and groups."""
    return (
        geometry == ((1, 1), (1, 1), (1, 1), 1)
        and images.ndim == 4
        and images.shape[1] == filters.shape[1]
        and images.dtype == filters.dtype == torch.float32
        # Only then does PyTorch's result have its channels last too, and `view` depends on that.
        and 1 in (images.stride(1), filters.stride(1))
        and suits(filters.shape, images.numel() / images.shape[1])
        and 9 * images.numel() * len(filters) >= _LEAST_WORK
    )
