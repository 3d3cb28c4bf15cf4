"""The same few pixels of every date, from which units, masks and the year are judged."""

import math

import numpy as np

from tussock.arrays import Floats, Mask
from tussock.grid import Window
from tussock.survey.series.images import Image, ImageReader, clear_of, to_working_units

_WHOLE = 512  # a series up to this size is read whole
_SIDE = 128
_PLACES = ((0.5, 0.5), (0.2, 0.2), (0.2, 0.8), (0.8, 0.2), (0.8, 0.8))
_PIXELS = 16_000


class Sampler:
    def __init__(self, reader: ImageReader) -> None:
        self._reader = reader
        self._samples: dict[object, Floats] = {}
        whole = reader.grid.window
        self._windows = [whole]
        if whole.height * whole.width > _WHOLE**2:
            height, width = min(_SIDE, whole.height), min(_SIDE, whole.width)
            self._windows = [
                Window(
                    int(y * (whole.height - height)), int(x * (whole.width - width)), height, width
                )
                for y, x in _PLACES
            ]
        self._step = math.ceil(math.sqrt(sum(w.height * w.width for w in self._windows) / _PIXELS))

    def stored(self, image: Image, *, masked: bool = True) -> Floats:
        key = image.path, image.index
        if key not in self._samples:
            parts = (self._reader.stored(image, window, masked=masked) for window in self._windows)
            thinned = [part[:: self._step, :: self._step].ravel() for part in parts]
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
