"""The same steps on several threads."""

import numba

from tussock.arrays import Floats
from tussock.winograd.convolving import convolve
from tussock.winograd.products import multiply
from tussock.winograd.transforms import PLANES, transform

# On Linux, OpenMP's threads are PyTorch's own. Any others must fight them, since they spin while
# they wait.
numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]  # type: ignore[attr-defined]

_IMAGES, _PLANES = "f4[:, :, :, :]", "f4[:, :, :]"


@numba.njit(f"void(intp, {_IMAGES}, intp, {_PLANES}, intp)", cache=True, parallel=True)
def transform_together(kind: int, images: Floats, first: int, planes: Floats, parts: int) -> None:
    for part in numba.prange(parts):
        start, stop = planes.shape[1] * part // parts, planes.shape[1] * (part + 1) // parts
        transform(kind, images, first + start, planes[:, start:stop])


@numba.njit(f"void({_PLANES}, {_PLANES}, {_PLANES}, boolean)", cache=True, parallel=True)
def multiply_together(left: Floats, right: Floats, out: Floats, add: bool) -> None:
    for plane in numba.prange(PLANES):
        multiply(left, right, out, plane, add)


@numba.njit(f"void({_IMAGES}, {_PLANES}, {_IMAGES}, intp)", cache=True, parallel=True)
def convolve_together(images: Floats, weights: Floats, result: Floats, parts: int) -> None:
    for part in numba.prange(parts):
        convolve(images, weights, result, part, parts)
