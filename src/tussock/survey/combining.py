"""Sources made of other sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tussock.arrays import Floats
from tussock.grid import Grid, Window
from tussock.survey.resampling import no_data, resample
from tussock.survey.source import Source


@dataclass(frozen=True)
class Tile:
    source: Source
    indices: tuple[int, ...]
    """Where it keeps each band of the mosaic."""
    window: Window


@dataclass(frozen=True)
class Mosaic:
    """Tiles are joined before they are resampled, so their edges leave no trace."""

    grid: Grid
    tiles: tuple[Tile, ...]

    def read(self, grid: Grid, indices: Sequence[int]) -> Floats:
        return resample(partial(self._read_window, indices), self.grid, grid, len(indices))

    def _read_window(self, indices: Sequence[int], window: Window) -> Floats:
        values = no_data(len(indices), window.shape)
        for tile in self.tiles:
            if shared := tile.window.intersection(window):
                found = tile.source.read(self.grid.crop(shared), [tile.indices[i] for i in indices])
                place = values[:, *shared.slices_in(window)]
                np.copyto(place, found, where=np.isnan(place))
        return values


@dataclass(frozen=True)
class Relocated:
    """The same pixels, lying on another grid of the same shape. They are resampled only once."""

    source: Source
    grid: Grid

    def read(self, grid: Grid, indices: Sequence[int]) -> Floats:
        def read_window(window: Window) -> Floats:
            return self.source.read(self.source.grid.crop(window), indices)

        return resample(read_window, self.grid, grid, len(indices))


@dataclass(frozen=True)
class Selection:
    """Chosen bands of any sources, as one source on the grid of the first."""

    channels: tuple[tuple[Source, int], ...]

    @property
    def grid(self) -> Grid:
        return self.channels[0][0].grid

    def read(self, grid: Grid, indices: Sequence[int]) -> Floats:
        chosen = (self.channels[index] for index in indices)
        return np.concatenate([source.read(grid, [index]) for source, index in chosen])
