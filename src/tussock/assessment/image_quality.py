"""Six measures of an image's detail, gathered window by window.

Each is taken for every band on values from 0 to 255, and the bands are then averaged. Borders are
mirrored. A pixel counts wherever it and the neighbours that a measure needs have data.
"""

from dataclasses import astuple, dataclass

import numpy as np

from tussock.arrays import Array, Floats

_WHOLE = (slice(None), slice(None))


@dataclass(frozen=True)
class Quality:
    entropy: float
    spatial_frequency: float
    mean_gradient: float
    laplacian_variance: float
    tenengrad: float
    rms_contrast: float

    def composite(self, unfused: "Quality") -> float:
        """The mean of the six ratios. One whose reference is 0, as in a flat image, counts as 1."""
        pairs = zip(astuple(self), astuple(unfused), strict=True)
        return float(np.mean([own / other if other > 0 else 1 for own, other in pairs]))


@dataclass(frozen=True)
class QualitySums:
    """Those of several windows add up to those of the image that they cover."""

    histograms: Array
    """(bands, 256)."""
    moments: Array
    """(count, sum and sum of squares; six quantities; bands)."""

    @classmethod
    def of(cls, image: Floats, inner: tuple[slice, slice] = _WHOLE) -> "QualitySums":
        """From (bands, height, width) values from 0 to 1, with NaN for no data.

        Only `inner` is measured. Around it comes a pixel of context, except at the image's border.
        """
        histograms, moments = [], []
        for band in image:
            values = band * np.float32(255)
            quantities = [each[inner] for each in _quantities(values)]
            present = [_known(each.astype(np.float64).ravel()) for each in quantities]
            levels = np.rint(present[0]).clip(0, 255).astype(np.uint8)
            histograms.append(np.bincount(levels, minlength=256))
            moments.append([(each.size, each.sum(), each @ each) for each in present])
        return cls(np.array(histograms), np.array(moments).T)

    def __add__(self, other: "QualitySums") -> "QualitySums":
        return QualitySums(self.histograms + other.histograms, self.moments + other.moments)

    @property
    def quality(self) -> Quality:
        means, squares = self.moments[1:] / np.maximum(self.moments[0], 1)
        variances = np.maximum(squares - means**2, 0)
        shares = self.histograms / np.maximum(self.histograms.sum(1, keepdims=True), 1)
        by_band = (
            (shares * np.log2(1 / np.where(shares > 0, shares, 1))).sum(1),
            np.sqrt(squares[1] + squares[2]),
            means[3],
            variances[4],
            means[5],
            np.sqrt(variances[0]),
        )
        return Quality(*(float(values.mean()) for values in by_band))


def neighbours(image: Floats) -> tuple[Floats, ...]:
    """The four nearest of each pixel on the last two axes, mirrored about the edge pixel."""
    wide = np.pad(image, [(0, 0)] * (image.ndim - 2) + [(1, 1)] * 2, "reflect")
    return wide[..., :-2, 1:-1], wide[..., 2:, 1:-1], wide[..., 1:-1, :-2], wide[..., 1:-1, 2:]


def _known(values: Array) -> Array:
    missing = np.isnan(values)
    return values[~missing] if missing.any() else values


def _quantities(values: Floats) -> tuple[Array, ...]:
    """The values, their two differences, gradient, Laplacian and Sobel magnitude."""
    across, down = (np.diff(values, axis=axis, append=np.float32("nan")) for axis in (1, 0))
    above, below, left, right = neighbours(values)
    upper, lower, _, _ = neighbours(right - left)
    _, _, before, after = neighbours(below - above)
    sobel = _length(upper + 2 * (right - left) + lower, before + 2 * (below - above) + after)
    laplacian = above + below + left + right - 4 * values
    sobel[np.isnan(values)] = np.nan
    return values, across, down, _length(across, down), laplacian, sobel


def _length(across: Floats, down: Floats) -> Floats:
    """Several times faster than `np.hypot`, whose care for overflow these values do not need."""
    return np.sqrt(across * across + down * down)
