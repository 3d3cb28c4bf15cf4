"""A page-wide figure of equal panels."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

_WIDTH = 9.0


def panels(count: int, across: int, height: float, **shared: bool) -> tuple[Figure, list[Axes]]:
    """`count` panels of `height` inches, `across` to a row."""
    rows = math.ceil(count / across)
    figure = Figure(figsize=(_WIDTH, rows * height + 0.3))
    axes = list(figure.subplots(rows, across, squeeze=False, **shared).flat)  # type: ignore[call-overload]
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def short(name: object, most: int = 28) -> str:
    """Names differ at either end, so it is the middle that goes."""
    text = str(name)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
