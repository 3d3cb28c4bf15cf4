"""What rasters, heights and time series all are to a scene."""

from collections.abc import Sequence
from typing import Protocol

from tussock.arrays import Floats
from tussock.grid import Grid


class Source(Protocol):
    """Bands that can be read on any grid. A source pickles, and serves several threads at once."""

    @property
    def grid(self) -> Grid:
        """Its own grid."""

    def read(self, grid: Grid, indices: Sequence[int]) -> Floats:
        """A fresh (bands, H, W) array in working units, NaN for no data. Indices start at 0."""
