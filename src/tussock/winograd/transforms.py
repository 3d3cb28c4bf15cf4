"""Winograd's changes of basis, between square tiles of images and 36 planes of coefficients.

A 3 × 3 filter g over a 6 × 6 tile d gives the 4 × 4 pixels A'[(G g G') * (B' d B)]A, where ' is
the transpose (Lavin and Gray, 2016). Each change is M x M' for one small matrix M.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from tussock.arrays import Array, Floats
from tussock.winograd.prefetching import prefetch

_CELLS, STEP = 6, 4
PLANES = _CELLS**2
_LANES = 8

DATA, FILTERS, GRADIENT, TO_RESULT, TO_FILTERS = range(5)
"""The first three go from images to planes, and the last two back."""

# Polynomials evaluated at 0, 1, -1, 2, -2 and infinity.
_POINTS = np.array([0.0, 1, -1, 2, -2])
_A = np.vstack([np.vander(_POINTS, 4, increasing=True), [0, 0, 0, 1]])
_G = np.vstack([np.vander(_POINTS, 3, increasing=True), [0, 0, 1]])
_G /= np.array([4, -6, -6, 24, 24, 1])[:, None]
_B = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
).T
_VECTOR = ir.VectorType(ir.FloatType(), _LANES)


def _weighted_sum(builder: Any, weights: Array, vectors: Sequence[Any]) -> Any:
    terms = [
        builder.fmul(vector, _VECTOR([weight] * _LANES), flags=["contract"])
        for weight, vector in zip(weights.tolist(), vectors, strict=True)
        if weight
    ]
    total = terms[0]
    for term in terms[1:]:
        total = builder.fadd(total, term, flags=["contract"])
    return total


def _change_by(matrix: Array) -> Any:
    """M x M' for every channel, from and to tables of the addresses of each cell's channels.

    It is written in vectors because the compiler, unsure that 72 addresses never overlap, would
    take one channel at a time. The next tile's pixels lie `ahead` by so many bytes.
    """
    outputs, inputs = matrix.shape

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sources, targets = (
            context.make_array(signature.args[n])(context, builder, arguments[n]).data
            for n in (0, 1)
        )
        count, ahead = arguments[2:]
        with cgutils.for_range(builder, count) as loop:

            def cell(table: Any, number: int) -> Any:
                address = builder.load(cgutils.gep(builder, table, number))
                return builder.gep(builder.inttoptr(address, _VECTOR.as_pointer()), [loop.index])

            halfway = []
            for row in range(inputs):
                cells = [cell(sources, row * inputs + col) for col in range(inputs)]
                for each in cells[-STEP:] if outputs == _CELLS else ():
                    prefetch(builder, each, ahead)
                vectors = [builder.load(each, align=4) for each in cells]
                halfway.append([_weighted_sum(builder, weights, vectors) for weights in matrix])
            for col, column in enumerate(zip(*halfway, strict=True)):
                for row, weights in enumerate(matrix):
                    place = cell(targets, row * outputs + col)
                    if outputs < _CELLS:
                        prefetch(builder, place, ahead)
                    builder.store(_weighted_sum(builder, weights, column), place, align=4)
        return context.get_dummy_value()

    @intrinsic
    def change(typing: Any, sources: Any, targets: Any, count: Any, ahead: Any) -> Any:
        return numba.void(sources, targets, numba.intp, numba.intp), generate

    return change


_data, _filters, _gradient, _to_result, _to_filters = map(_change_by, (_B.T, _G, _A, _A.T, _G.T))


@numba.njit("void(intp, f4[:, :, :, :], intp, f4[:, :, :])", cache=True, nogil=True)
def transform(kind: int, images: Floats, first: int, planes: Floats) -> None:
    """Between (36, tiles, channels) planes and that many tiles, from the `first`, of images.

    Images are (count, height, width, channels). In both, the channels must be adjacent in memory.
    """
    _, height, width, channels = images.shape
    down, across, vectors = -(-height // STEP), -(-width // STEP), channels // _LANES
    side, rim = (6, 3, 4, 4, 3)[kind], int(kind == DATA)
    beyond = np.zeros(channels, np.float32)  # stands for every pixel outside the image
    pixels, cells = np.empty(side * side, np.intp), np.empty(PLANES, np.intp)
    ahead = STEP * images.strides[2] if across > 1 else images.strides[0]
    for tile in range(planes.shape[1]):
        image, place = divmod(first + tile, down * across)
        top, left = place // across * STEP - rim, place % across * STEP - rim
        for row in range(top, top + side):
            for col in range(left, left + side):
                address = np.intp(beyond.ctypes.data)
                if 0 <= row < height and 0 <= col < width:
                    address = np.intp(images.ctypes.data) + image * images.strides[0]
                    address += row * images.strides[1] + col * images.strides[2]
                pixels[(row - top) * side + col - left] = address
        for plane in range(PLANES):
            offset = plane * planes.strides[0] + tile * planes.strides[1]
            cells[plane] = np.intp(planes.ctypes.data) + offset
        if kind == DATA:
            _data(pixels, cells, vectors, ahead)
        elif kind == FILTERS:
            _filters(pixels, cells, vectors, ahead)
        elif kind == GRADIENT:
            _gradient(pixels, cells, vectors, ahead)
        elif kind == TO_RESULT:
            _to_result(cells, pixels, vectors, ahead)
        else:
            _to_filters(cells, pixels, vectors, ahead)
