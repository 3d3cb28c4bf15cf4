"""Simulated field plots: small squares that each hold one community."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from pyogrio.raw import write

from tussock.arrays import Array, Mask
from tussock.grid import Grid, Window
from tussock.simulation.noise import Noise, shrunk
from tussock.simulation.writing import TAGS

SPACING = 24
"""Each square of this many pixels offers one place for a plot."""
_SIDE = 14
_PER_CLASS = 60


class Plot(NamedTuple):
    luck: float
    community: int
    row: int
    col: int


def possible_plots(noise: Noise, window: Window, community: Array, flown: Mask) -> list[Plot]:
    """The places in a window, aligned to `SPACING`, that are pure and inside the flight."""
    squares = shrunk(window, SPACING)
    luck, down, across = (noise.uniform(name, squares) for name in ("plot", "down", "across"))
    play = SPACING - _SIDE - 2
    rows, cols = np.indices(squares.shape) * SPACING + (play * np.array([down, across])).astype(int)
    held = sliding_window_view(community, (_SIDE, _SIDE))[rows, cols]
    inside = sliding_window_view(flown, (_SIDE, _SIDE))[rows, cols]
    good = (inside & (held == held[..., :1, :1])).all(axis=(2, 3))
    columns = luck, held[..., 0, 0], rows + window.row, cols + window.col
    return list(map(Plot, *(column[good].tolist() for column in columns)))


def choose_plots(plots: Iterable[Plot]) -> list[Plot]:
    """A random sample of equal size from each community, whatever order the plots come in."""
    ranked = sorted(plots)
    return [
        plot
        for index in sorted({plot.community for plot in ranked})
        for plot in [plot for plot in ranked if plot.community == index][:_PER_CLASS]
    ]


def write_plots(path: Path, plots: list[Plot], grid: Grid, names: Sequence[str]) -> None:
    squares = [shapely.box(*grid.crop(Window(p.row, p.col, _SIDE, _SIDE)).bounds) for p in plots]
    classes = np.array([names[plot.community] for plot in plots], object)
    path.unlink(missing_ok=True)
    write(
        path,
        shapely.to_wkb(np.array(squares, object)),
        [classes],
        ["class"],
        geometry_type="Polygon",
        crs=str(grid.crs),
        layer_metadata=TAGS,
    )
