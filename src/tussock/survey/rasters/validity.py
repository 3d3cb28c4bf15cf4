"""Which of a file's pixels hold data."""

from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array, Mask

PATCH = 3
"""A border is made of squares of this side. A lone black pixel is shadow, a white one glint."""
# -9999, -10000, -32767 and the least float32 mark no data even where a file does not say so.
_LEAST_MEASUREMENT = -9999


@dataclass(frozen=True, slots=True)
class Validity:
    nodata: float | None = None
    together: bool = False
    """Only a pixel with `nodata` in every band is missing: in 8 bits 0 and 255 are colours too."""
    alpha: int | None = None
    mask: bool = False
    black: bool = False
    """Patches of zero in every band are missing, if one lies at the image's edge."""
    white: int | None = None
    """So are patches of this value in every band, if a long run of it starts at a corner."""

    def describe(self) -> str:
        rules = [
            self.alpha is not None and f"alpha in band {self.alpha + 1}",
            self.mask and "mask band",
            self.nodata is not None and f"{self.nodata:g}" + " in every band" * self.together,
            self.black and f"any black{' or white' * bool(self.white)} border",
        ]
        return "; ".join(rule for rule in rules if rule) or "none declared"

    def missing(self, values: Array) -> Mask | None:
        """What the stored values say, for each band or for all at once."""
        found = None
        if values.dtype.kind == "f":
            found = ~((values > _LEAST_MEASUREMENT) & (values < 1e38))
        if self.nodata is not None and not np.isnan(self.nodata):
            with np.errstate(over="ignore"):
                equal = values == np.array(self.nodata).astype(values.dtype)
            found = either(found, equal.all(axis=0) if self.together else equal)
        return found


def either(first: Mask | None, second: Mask) -> Mask:
    return second if first is None else first | second


def patches(blank: Mask) -> Mask:
    """The pixels within a blank square. Beyond the array everything counts as blank."""
    result = np.pad(blank, PATCH - 1, constant_values=True)
    for combine in (np.logical_and, np.logical_or):
        for _ in range(PATCH - 1):
            result = combine(result[1:], result[:-1])
            result = combine(result[:, 1:], result[:, :-1])
    return result
