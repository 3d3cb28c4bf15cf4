"""The same few pixels of every date, from which units, masks and the year are judged."""

import math
from collections.abc import Sequence

import numpy as np

from tussock.arrays import Floats, Mask
from tussock.grid import Window
from tussock.survey.series.images import Image, ImageReader, clear_of, to_working_units

_WHOLE = 512  # a series up to this size is read whole
_SIDE = 128
_PLACES = ((0.5, 0.5), (0.2, 0.2), (0.2, 0.8), (0.8, 0.2), (0.8, 0.8))
_PIXELS = 16_000


class Sampler:
    def __init__(self, reader: ImageReader, images: Sequence[Image]) -> None:
        self._reader = reader
        whole = reader.grid.window
        if whole.height * whole.width > _WHOLE**2:
            height, width = min(_SIDE, whole.height), min(_SIDE, whole.width)
            rows, cols = whole.height - height, whole.width - width
            self._use([Window(int(y * rows), int(x * cols), height, width) for y, x in _PLACES])
            # A series cut to a river or to scattered stands may miss all those places.
            if any(np.nan_to_num(self.stored(image)).any() for image in images):
                return
        self._use(list(whole.split(_WHOLE)))

    def _use(self, windows: list[Window]) -> None:
        self._windows = windows
        self._step = math.ceil(math.sqrt(sum(w.height * w.width for w in windows) / _PIXELS))
        self._samples: dict[object, Floats] = {}

    def stored(self, image: Image, *, masked: bool = True) -> Floats:
        key = image.path, image.index
        if key not in self._samples:
            parts = (self._reader.stored(image, window, masked=masked) for window in self._windows)
            thinned = [part[:: self._step, :: self._step].flatten() for part in parts]
            self._samples[key] = np.concatenate(thinned)
        values = self._samples[key]
        return np.where(np.isin(values, image.missing), np.float32("nan"), values)

    def clear(self, image: Image) -> Mask:
        if not image.masks:
            return np.ones(self.stored(image).shape, bool)
        return clear_of(image.masks, [self.stored(mask, masked=False) for mask in image.masks])

    def seen(self, image: Image) -> Floats:
        """Values in working units, with NaN for no data and under clouds."""
        values = to_working_units(self.stored(image), image)
        return np.where(self.clear(image), values, np.float32("nan"))
