"""Each layer's scaling, fitted on training pixels and frozen in the model."""

import numpy as np
from pydantic import BaseModel

from tussock.arrays import Array, Floats


class Scaling(BaseModel, frozen=True):
    """Clip to `low` … `high`, subtract `centre`, divide by `spread`."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    centre: tuple[float, ...]
    spread: tuple[float, ...]

    @classmethod
    def standard(cls, samples: Floats) -> "Scaling":
        """Z-scores of (pixels, layers) samples. Wild values move neither them nor the network."""
        samples = samples.astype(np.float64)  # or rounding would give a constant layer a spread
        tamed = np.clip(samples, *np.nanpercentile(samples, [0.1, 99.9], axis=0))
        centre, spread = np.nanmean(tamed, axis=0), _nonzero(np.nanstd(tamed, axis=0))
        return cls._of(centre - 12 * spread, centre + 12 * spread, centre, spread)

    @classmethod
    def unit_range(cls, samples: Floats) -> "Scaling":
        """From 0 at each layer's 1st percentile to 1 at its 99th."""
        low, high = np.nanpercentile(samples, [1, 99], axis=0)
        return cls._of(low, high, low, _nonzero(high - low))

    @classmethod
    def clipped_standard(cls, samples: Floats, tail: float = 1) -> "Scaling":
        """Z-scores of values clipped to cut `tail` per cent from each end of each layer."""
        low, high = np.nanpercentile(samples, [tail, 100 - tail], axis=0)
        tamed = np.clip(samples, low, high)
        return cls._of(low, high, np.nanmean(tamed, axis=0), _nonzero(np.nanstd(tamed, axis=0)))

    @classmethod
    def _of(cls, low: Array, high: Array, centre: Array, spread: Array) -> "Scaling":
        # A layer with no data at all in the samples scales to a constant.
        low, high, centre = np.nan_to_num([low, high, centre]).tolist()
        return cls(low=low, high=high, centre=centre, spread=spread.tolist())

    def apply(self, values: Floats) -> Floats:
        """A new (layers, height, width) array. No data stays NaN."""
        low, high, centre, spread = np.array(
            [self.low, self.high, self.centre, self.spread], np.float32
        )[..., None, None]
        scaled = np.clip(values, low, high)
        scaled -= centre
        scaled /= spread
        return scaled


def _nonzero(spread: Array) -> Array:
    return np.where(spread > 0, spread, 1.0)
