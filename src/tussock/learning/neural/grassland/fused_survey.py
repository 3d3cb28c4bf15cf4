"""A survey's fused image as a survey, for a segmenter to train on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import IO

import numpy as np

from tussock.arrays import Floats
from tussock.grid import Grid, Window
from tussock.models.feeding import read_groups
from tussock.models.fusion.fuser import Fuser
from tussock.survey.survey import Band, Scene, Survey


def fused_survey(survey: Survey, fuser: Fuser, scratch: IO[bytes]) -> Survey:
    """Ground is fused when it is first read, and then kept in `scratch`. For one thread."""
    names = (layer.name.lower().replace(".", "_") for layer in fuser.network.inputs[0].layers)
    bands = tuple(Band(f"fused.{name}", "fused", "index") for name in names)
    scenes = []
    for scene in survey.scenes:
        source = _FusedSource(scene, fuser, scratch)
        channels = {band.name: (source, index) for index, band in enumerate(bands)}
        scenes.append(replace(scene, channels=channels))
    return replace(survey, scenes=tuple(scenes), bands=bands, formulas={})


class _FusedSource:
    def __init__(self, scene: Scene, fuser: Fuser, scratch: IO[bytes]) -> None:
        self.grid = scene.grid
        self._scene, self._fuser, self._scratch = scene, fuser, scratch
        tiling = fuser.network.tiling
        self._margin, self._side = tiling.overlap // 2, (tiling.tile or 0) - tiling.overlap
        self._offsets: dict[Window, int] = {}

    def read(self, grid: Grid, indices: Sequence[int]) -> Floats:
        window = self.grid.window_of(grid)
        assert window
        values = np.full((len(indices), *grid.shape), np.nan, np.float32)
        inside = window.intersection(self.grid.window)
        for cell in inside.aligned(self._side).split(self._side) if inside else ():
            if shared := cell.intersection(window):
                fused = self._cell(cell)[:, *shared.slices_in(cell)]
                values[:, *shared.slices_in(window)] = fused[list(indices)]
        return values

    def _cell(self, cell: Window) -> Floats:
        if cell not in self._offsets:
            block = cell.padded(self._margin)
            inputs, _ = read_groups(self._scene, block, self._fuser.network.inputs)
            self._offsets[cell] = self._scratch.seek(0, 2)
            self._scratch.write(self._fuser.fuse_block(inputs)[:, *cell.slices_in(block)].tobytes())
        self._scratch.seek(self._offsets[cell])
        shape = (len(self._fuser.finishing.gammas), *cell.shape)
        return np.frombuffer(self._scratch.read(4 * int(np.prod(shape))), np.float32).reshape(shape)
