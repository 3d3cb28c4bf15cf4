"""Winograd's convolution and its two gradients, for PyTorch.

Arrays of images and of filters are (count, height, width, channels).
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numba
import torch
from torch import Tensor
from torch.nn.grad import conv2d_input, conv2d_weight

from tussock.arrays import Floats
from tussock.winograd.convolving import aligned, block_tiles, planes, tile_count
from tussock.winograd.transforms import DATA, FILTERS, GRADIENT, TO_FILTERS

_threads_before = torch.get_num_threads()
from tussock.winograd import parallel  # noqa: E402

torch.set_num_threads(_threads_before)  # numba sets OpenMP's count to its own as it starts
_turn = threading.Lock()  # numba's simplest thread pool ends the process if it is entered twice


class Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, filters: Tensor) -> Tensor:
        context.save_for_backward(images, filters)
        return _convolved(_array(images), _by_input(_array(filters)))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor | None]:
        tensors = (*context.saved_tensors, *gradients)
        if torch.is_grad_enabled():  # these gradients will have gradients of their own
            return _differentiable_gradients(*tensors)
        images, filters, gradient = map(_array, tensors)
        by_images, by_filters = context.needs_input_grad
        return (
            _convolved(gradient, filters[:, ::-1, ::-1]) if by_images else None,
            _filter_gradient(images, gradient) if by_filters else None,
        )


def _differentiable_gradients(
    images: Tensor, filters: Tensor, gradient: Tensor
) -> tuple[Tensor, Tensor]:
    return (
        conv2d_input(images.shape, filters, gradient, padding=1),
        conv2d_weight(images, filters.shape, gradient, padding=1),
    )


def _convolved(images: Floats, filters: Floats) -> Tensor:
    """`filters` are (inputs, 3, 3, outputs)."""
    inputs, *_, outputs = filters.shape
    weights, result = planes(inputs, outputs), _empty(*images.shape[:3], outputs)
    with _threads() as parts:
        parallel.transform_together(FILTERS, filters, 0, weights, parts)
        parallel.convolve_together(images, weights, result, parts)
    return _tensor(result)


def _filter_gradient(images: Floats, gradient: Floats) -> Tensor:
    """Threads share out the planes, so that each sum is taken in one order."""
    inputs, outputs, tiles = images.shape[3], gradient.shape[3], tile_count(images)
    total, result = planes(outputs, inputs), _empty(outputs, 3, 3, inputs)
    with _threads() as parts:
        size = min(tiles, parts * block_tiles(inputs + outputs))
        data_room, error_room = planes(size, inputs), planes(size, outputs)
        for first in range(0, tiles, size):
            data, errors = data_room[:, : tiles - first], error_room[:, : tiles - first]
            parallel.transform_together(DATA, images, first, data, parts)
            parallel.transform_together(GRADIENT, gradient, first, errors, parts)
            parallel.multiply_together(errors.transpose(0, 2, 1), data, total, first > 0)
        parallel.transform_together(TO_FILTERS, result, 0, total, parts)
    return _tensor(result)


@contextmanager
def _threads() -> Iterator[int]:
    """As many as PyTorch uses."""
    with _turn:
        before = numba.get_num_threads()
        numba.set_num_threads(count := min(torch.get_num_threads(), before))
        try:
            yield count
        finally:
            numba.set_num_threads(before)


def _by_input(filters: Floats) -> Floats:
    """With inputs and outputs exchanged. OpenCV transposes many times faster than PyTorch."""
    turned: Any = cv2.transpose(filters.reshape(len(filters), -1))
    return turned.reshape(3, 3, -1, len(filters)).transpose(2, 0, 1, 3)


def _empty(*shape: int) -> Floats:
    return aligned(math.prod(shape)).reshape(shape)


def _array(images: Tensor) -> Floats:
    pixels = images.detach().permute(0, 2, 3, 1)
    return (pixels if pixels.stride(3) == 1 else pixels.contiguous()).numpy()


def _tensor(images: Floats) -> Tensor:
    return torch.from_numpy(images.transpose(0, 3, 1, 2))
