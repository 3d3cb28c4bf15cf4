"""A convolution as 36 matrix products, on one thread.

Images are (count, height, width, channels), with the channels adjacent in memory.
"""

import numba
import numpy as np
from numba.extending import register_jitable

from tussock.arrays import Floats
from tussock.winograd.products import multiply
from tussock.winograd.suiting import CHANNELS
from tussock.winograd.transforms import DATA, PLANES, STEP, TO_RESULT, transform

_BLOCK_BYTES = 1 << 20  # of coefficients, so that they stay in the cache
_LEAST_BLOCK = 66  # tiles, to repay fetching the filters


@register_jitable
def aligned(size: int) -> Floats:
    """Room that starts on a line of the cache."""
    room = np.empty(size + CHANNELS, np.float32)
    start = -np.intp(room.ctypes.data) // 4 % CHANNELS
    return room[start : start + size]


@register_jitable
def planes(rows: int, channels: int) -> Floats:
    """Rows and planes lie an odd number of lines apart, or they would evict each other."""
    height, width = rows | 1, channels | CHANNELS
    return aligned(PLANES * height * width).reshape(PLANES, height, width)[:, :rows, :channels]


@register_jitable
def tile_count(images: Floats) -> int:
    count, height, width, _ = images.shape
    return count * -(-height // STEP) * -(-width // STEP)


@register_jitable
def block_tiles(channels: int) -> int:
    """How many tiles a thread takes at once, for that many inputs and outputs together."""
    return max(_LEAST_BLOCK, _BLOCK_BYTES // (4 * PLANES * channels))


@numba.njit("void(f4[:, :, :, :], f4[:, :, :], f4[:, :, :, :], intp, intp)", cache=True, nogil=True)
def convolve(images: Floats, weights: Floats, result: Floats, part: int, parts: int) -> None:
    """One of so many parts of `result`. `weights` are (36, inputs, outputs) transformed filters."""
    _, inputs, outputs = weights.shape
    start, stop = tile_count(images) * part // parts, tile_count(images) * (part + 1) // parts
    size = block_tiles(inputs + outputs)
    data_room, product_room = planes(size, inputs), planes(size, outputs)
    for first in range(start, stop, size):
        data, products = data_room[:, : stop - first], product_room[:, : stop - first]
        transform(DATA, images, first, data)
        for plane in range(PLANES):
            multiply(data, weights, products, plane, False)
        transform(TO_RESULT, result, first, products)
