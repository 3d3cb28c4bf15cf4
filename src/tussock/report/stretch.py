"""From imagery's values to a screen's."""

from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array, Floats

_BACKDROP = 233  # the viewer's own grey, since JPEG has no transparency


@dataclass(frozen=True)
class Stretch:
    """The same for a scene and its close-ups."""

    low: Floats
    high: Floats
    root: bool
    """Whether the values are linear in light, and so look dark unless their root is shown."""

    @classmethod
    def of(cls, values: Floats, *, together: bool) -> "Stretch":
        """`together` keeps the bands' balance, which true colour needs."""
        step = 1 + max(values.shape) // 200
        sample = values[:, ::step, ::step].reshape(len(values), -1)
        sample = sample[:, np.isfinite(sample).all(axis=0)]
        if not sample.size:
            sample = np.zeros((len(values), 1), np.float32)
        low, middle, high = np.percentile(sample, [0.5, 50, 99.5], axis=1).astype(np.float32)
        if together:
            low[:], high[:] = max(0, low.min()) / 2, high.max()
        high = np.where(high > low, high, low + 1)
        return cls(low, high, bool(np.mean((middle - low) / (high - low)) < 0.33))

    def apply(self, values: Floats) -> Array:
        """(height, width, 3) bytes. It overwrites `values`."""
        pixels = np.empty((*values.shape[1:], 3), np.uint8)
        for number, band in enumerate(values):
            band -= self.low[number]
            band /= self.high[number] - self.low[number]
            band.clip(0, 1, out=band)
            if self.root:
                np.sqrt(band, out=band)
            band *= 255
            band[band != band] = _BACKDROP
            pixels[..., number :: len(values)] = band[..., None]
        return pixels
