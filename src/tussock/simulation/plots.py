"""Simulated field plots: small squares that each hold one community."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from pyogrio.raw import write

from tussock.grid import Grid, Window
from tussock.simulation.noise import shrunk
from tussock.simulation.sward import COMMUNITIES, Sward

SPACING = 24
"""Each square of this many pixels offers one place for a plot."""
_SIDE = 14
_PER_CLASS = 60


class Plot(NamedTuple):
    luck: float
    community: int
    row: int
    col: int


def possible_plots(sward: Sward) -> list[Plot]:
    """The places in a window, aligned to `SPACING`, that are pure and inside the flight."""
    squares = shrunk(sward.window, SPACING)
    luck, down, across = (sward.noise.uniform(name, squares) for name in ("plot", "down", "across"))
    play = SPACING - _SIDE - 2
    rows, cols = np.indices(squares.shape) * SPACING + (play * np.array([down, across])).astype(int)
    held = sliding_window_view(sward.community, (_SIDE, _SIDE))[rows, cols]
    flown = sliding_window_view(sward.flown, (_SIDE, _SIDE))[rows, cols]
    good = (flown & (held == held[..., :1, :1])).all(axis=(2, 3))
    columns = luck, held[..., 0, 0], rows + sward.window.row, cols + sward.window.col
    return list(map(Plot, *(column[good].tolist() for column in columns)))


def choose_plots(plots: Iterable[Plot]) -> list[Plot]:
    """A random sample of equal size from each community, whatever order the plots come in."""
    ranked = sorted(plots)
    return [
        plot
        for index in range(len(COMMUNITIES))
        for plot in [plot for plot in ranked if plot.community == index][:_PER_CLASS]
    ]


def write_plots(path: Path, plots: list[Plot], grid: Grid, tags: dict[str, str]) -> None:
    squares = [shapely.box(*grid.crop(Window(p.row, p.col, _SIDE, _SIDE)).bounds) for p in plots]
    names = np.array([COMMUNITIES[plot.community].name for plot in plots], object)
    path.unlink(missing_ok=True)
    write(
        path,
        shapely.to_wkb(np.array(squares, object)),
        [names],
        ["class"],
        geometry_type="Polygon",
        crs=str(grid.crs),
        layer_metadata=tags,
    )
