"""Canopy height from a surface model, with a terrain model or without one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tussock.arrays import Floats
from tussock.errors import InputError
from tussock.grid import Grid
from tussock.progress import track
from tussock.storage.cache import cached_file
from tussock.storage.fingerprint import fingerprint
from tussock.survey.rasters.source import open_raster
from tussock.survey.source import Source

# The ground is sought in cells no finer than this, in metres. Averaging up to it calms the
# noise of photogrammetry, which the lowest single pixel would follow.
_FINEST = 0.2


@dataclass
class _Difference:
    dsm: Source
    dtm: Source
    grid: Grid

    def read(self, grid: Grid, indices: Sequence[int]) -> Floats:
        return np.maximum(self.dsm.read(grid, indices) - self.dtm.read(grid, indices), 0)


def canopy_from_surfaces(dsm: Source, dtm: Source | None, key: str) -> Source:
    """One band: the surface's height above the terrain, never below 0.

    Without a terrain model the ground is found in the surface, once, and cached by `key`.
    """
    if dtm is None:
        name = f"heights/{fingerprint('terrain', key)}.tif"
        dtm = open_raster(cached_file(name, lambda path: _write_terrain(dsm, path)))
    return _Difference(dsm, dtm, dsm.grid)


def _write_terrain(dsm: Source, path: Path) -> None:
    from tussock.survey.heights.per_point import lower_to
    from tussock.survey.heights.rasters import height_raster, write_window
    from tussock.survey.heights.terrain import Terrain
    from tussock.survey.heights.tiles import TILE, Tile, tiles_under
    from tussock.tiling.threads import in_threads

    if dsm.grid.resolution is None:
        raise InputError(
            "The surface model has no coordinate system, so the ground cannot be found in it. "
            "State its CRS in survey.toml, or add a terrain model as dtm=FILE."
        )
    metres = max(dsm.grid.resolution, _FINEST)
    grid = dsm.grid.at_resolution(metres)
    tiles, windows = list(tiles_under(grid.window)), list(grid.window.split(TILE))
    terrain = Terrain(grid, metres, path.parent, "The surface model")

    def keep_lows(tile: Tile) -> None:
        surface = dsm.read(grid.crop(terrain.window(tile)), [0])[0]
        lows = terrain.no_lows(tile)
        lower_to(lows, surface)
        terrain.lows.write(tile, lows)

    with track("Reading the surface model", len(tiles)) as advance:
        for _ in in_threads(keep_lows, tiles):
            advance(1)
    terrain.fit(tiles)
    with height_raster(path, grid, ["dtm"]) as file:
        for window, (ground, _) in zip(windows, in_threads(terrain.read, windows), strict=True):
            write_window(file, window, ground[None])
