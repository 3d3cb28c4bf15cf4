"""A page-wide figure of equal panels."""

import math
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tussock.labels.classes import free_colours

_WIDTH = 9.0
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a dollar sign in a user's name is a dollar sign
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#55625b",
    "axes.prop_cycle": f"cycler(color={list(islice(free_colours(), 16))})",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def page_style() -> AbstractContextManager[None]:
    """Figures must be both drawn and saved inside it."""
    return rc_context(_STYLE)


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
