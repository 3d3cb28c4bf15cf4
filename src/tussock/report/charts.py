"""The geometry of line charts, which a template draws as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array

Ticks = list[tuple[float, str]]

_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 408, 10, 208


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    colour: str
    x: Array
    y: Array
    spread: tuple[Array, Array] | None = None
    """The lower and upper edges of a band around it."""


@dataclass(frozen=True)
class Line:
    name: str
    colour: str
    points: str
    band: str | None
    markers: list[tuple[float, float]]
    """Their shape tells the lines apart for readers who cannot by colour."""


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    y_title: str
    x_ticks: Ticks
    y_ticks: Ticks
    lines: list[Line]
    frame: tuple[int, int, int, int] = (_LEFT, _RIGHT, _TOP, _BOTTOM)


def round_length(most: float) -> float:
    """The greatest 1, 2 or 5 times a power of ten that is no more than `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    return power * next((digit for digit in (5, 2) if digit * power <= most), 1)


def ticks(low: float, high: float, most: int, *, least_step: float = 0) -> Ticks:
    """Round values from `low` to `high`, about `most` of them or fewer."""
    step = max(round_length(2.2 * (high - low) / most), least_step)
    decimals = max(0, -math.floor(math.log10(step) + 1e-9))
    values = np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * step
    return [(value, f"{value:.{decimals}f}".replace("-", "−")) for value in values.tolist()]


def line_chart(
    title: str, x_title: str, y_title: str, series: Sequence[Series], names: Sequence[str] = ()
) -> Chart:
    """With `names`, x is a position among those. Points that are not finite are left out."""
    x_low, x_high = _extent([each.x for each in series])
    y_low, y_high = _extent([part for each in series for part in (each.y, *(each.spread or ()))])
    x_ticks = ticks(x_low, x_high, 6, least_step=1)
    if names:
        skip = math.ceil(len(names) * (max(map(len, names)) + 1) / 52)
        x_ticks = [(place, names[place]) for place in range(0, len(names), skip)]

    def across(x: Array | float) -> Array:
        return np.asarray(np.interp(x, (x_low, x_high), (_LEFT, _RIGHT))).round(1)

    def up(y: Array | float) -> Array:
        return np.asarray(np.interp(y, (y_low, y_high), (_BOTTOM, _TOP))).round(1)

    def line(each: Series) -> Line:
        known = np.isfinite(each.y)
        x = across(each.x[known]).tolist()
        points, band = list(zip(x, up(each.y[known]).tolist(), strict=True)), None
        if each.spread:
            low, high = (zip(x, up(edge[known]).tolist(), strict=True) for edge in each.spread)
            band = _listed([*low, *reversed(list(high))])
        markers = points[:: math.ceil(len(points) / 12) or 1]
        return Line(each.name, each.colour, _listed(points), band, markers)

    return Chart(
        title,
        x_title,
        y_title,
        [(float(across(value)), label) for value, label in x_ticks],
        [(float(up(value)), label) for value, label in ticks(y_low, y_high, 6)],
        [line(each) for each in series],
    )


def _extent(parts: Sequence[Array]) -> tuple[float, float]:
    values = np.concatenate(parts)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0, 0)
    margin = 0.05 * (high - low or abs(high) or 1)
    return low - margin, high + margin


def _listed(points: Sequence[tuple[float, float]]) -> str:
    return " ".join(f"{x},{y}" for x, y in points)
