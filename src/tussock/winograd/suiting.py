"""Which convolutions gain. Asking loads no compiler."""

import platform
from collections.abc import Sequence

CHANNELS = 16
"""Both inputs and outputs come in multiples of this, which fill a line of the cache."""

_LEAST_PIXELS = 256  # with fewer, fetching the larger filters costs more than is saved


def suits(filters: Sequence[int], pixels: float) -> bool:
    """For float32 `filters` of that shape, at a stride of 1 with a padding of one zero."""
    outputs, inputs, *sides = filters
    return (
        # The kernels are shaped for these processors' registers and caches.
        platform.machine().lower() in {"x86_64", "amd64"}
        and sides == [3, 3]
        and outputs % CHANNELS == inputs % CHANNELS == 0
        and pixels >= _LEAST_PIXELS
    )
