"""From stored numbers to working units: reflectance, Celsius, dB and metres."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tussock.arrays import Floats

StoredUnit = Literal[
    "counts",
    "reflectance",
    "percent",
    "index",
    "celsius",
    "kelvin",
    "centikelvin",
    "fahrenheit",
    "dB",
    "linear",
    "amplitude",
    "metres",
    "centimetres",
    "feet",
    "us-feet",
]


@dataclass(frozen=True, slots=True)
class Conversion:
    scale: float = 1.0
    offset: float = 0.0
    decibels: int = 0
    """10 for power and 20 for amplitude, where the logarithm is still to be taken."""

    def apply(self, values: Floats) -> None:
        """Convert in place."""
        if self.scale != 1:
            values *= self.scale
        if self.offset:
            values += self.offset
        if self.decibels:
            values[values <= 0] = np.nan
            np.log10(values, out=values)
            values *= self.decibels


_WORKING: dict[str, tuple[str, Conversion]] = {
    "percent": ("reflectance", Conversion(0.01)),
    "kelvin": ("celsius", Conversion(1, -273.15)),
    "centikelvin": ("celsius", Conversion(0.01, -273.15)),
    "fahrenheit": ("celsius", Conversion(5 / 9, -160 / 9)),
    "linear": ("dB", Conversion(decibels=10)),
    "amplitude": ("dB", Conversion(decibels=20)),
    "centimetres": ("metres", Conversion(0.01)),
    "feet": ("metres", Conversion(0.3048)),
    "us-feet": ("metres", Conversion(1200 / 3937)),
}
_SPELLINGS: dict[StoredUnit, tuple[str, ...]] = {
    "reflectance": ("reflectance",),
    "percent": ("%", "percent"),
    "celsius": ("c", "°c", "degc", "deg c", "celsius", "degrees celsius"),
    "kelvin": ("k", "kelvin"),
    "fahrenheit": ("f", "°f", "degf", "fahrenheit"),
    "dB": ("db", "decibel"),
    "metres": ("m", "metre", "metres", "meter", "meters"),
    "centimetres": ("cm", "centimetre", "centimeter"),
    "feet": ("ft", "foot", "feet"),
    "us-feet": ("us survey foot", "us-ft", "ftus"),
}


@dataclass(frozen=True, slots=True)
class Encoding:
    """`stored × scale + offset` is in `unit`."""

    unit: StoredUnit
    reason: str
    scale: float = 1.0
    offset: float = 0.0

    @property
    def working_unit(self) -> str:
        return _WORKING[self.unit][0] if self.unit in _WORKING else self.unit

    @property
    def conversion(self) -> Conversion:
        then = _WORKING[self.unit][1] if self.unit in _WORKING else Conversion()
        return Conversion(
            self.scale * then.scale, self.offset * then.scale + then.offset, then.decibels
        )


def unit_named(text: str) -> StoredUnit | None:
    return next((unit for unit, words in _SPELLINGS.items() if text.lower() in words), None)


def unit_of_values(
    kind: str, spread: tuple[float, float, float], *, whole: bool, coarse: bool
) -> tuple[StoredUnit, str]:
    """The unit that a band's 1st, 50th and 99th percentiles leave no doubt about, else counts.

    `whole` is for unscaled integers, and `coarse` for a satellite's pixel size.
    """
    low, middle, high = spread
    if kind == "height":
        return "metres", "no other unit stated"
    if kind == "index":
        if math.isnan(middle) or (not whole and max(-low, high) <= 10):
            return "index", "an index"
    elif kind == "thermal":
        if 220 < middle < 370 and not (whole and high <= 255):
            return "kelvin", "values near 300"
        if 24_000 < middle < 35_000 and not coarse:
            return "centikelvin", "values near 30,000"
        if -60 < middle < 80 and not whole:
            return "celsius", "values between -60 and 80"
    elif kind == "radar":
        if -50 < middle < 30 and low < -1:  # linear power dips just under 0 after noise removal
            return "dB", "negative values"
        if middle < 2 and not whole:
            return "linear", "values, small and positive"
    elif not whole and low > -0.25 and high < 2:
        return "reflectance", "fractions between 0 and 1"
    return "counts", "no unit stated"
