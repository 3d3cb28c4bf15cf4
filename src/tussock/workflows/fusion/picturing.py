"""Pictures of one scene, unfused and fused: the whole of it, and a detail of every layer."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tussock.arrays import Floats
from tussock.grid import Grid, Window
from tussock.survey.rasters.source import open_raster
from tussock.workflows.fusion.measuring import UNFUSED
from tussock.workflows.fusion.writing import FusedScene

_WHOLE_SIDE, _DETAIL_SIDE = 700, 192


def read_pictures(
    fused: FusedScene, files: Mapping[str, Path]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """By image: its first three layers over the scene, and all its layers pixel for pixel."""
    grid, (group,) = fused.scene.grid, fused.fuser.network.inputs

    def read(part: Grid, count: int) -> dict[str, Floats]:
        stack = fused.fuser.stack({group.name: fused.scene.read(part, group.layers).values})
        images = {name: open_raster(path).read(part, range(count)) for name, path in files.items()}
        return {UNFUSED: stack[:count], **images}

    ratio = max(1, max(grid.shape) / _WHOLE_SIDE)
    wholes = read(grid.coarsened(ratio), min(3, len(group.layers)))
    places = np.argwhere(~np.isnan(wholes[next(iter(files))][0]))
    middle = places[np.abs(places - places.mean(0)).sum(1).argmin()] if len(places) else (0, 0)
    row, col = (int(edge * ratio) - _DETAIL_SIDE // 2 for edge in middle)
    detail = Window(row, col, _DETAIL_SIDE, _DETAIL_SIDE).intersection(grid.window)
    return wholes, read(grid.crop(detail or grid.window), len(group.layers))
