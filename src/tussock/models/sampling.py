"""A few tiles from all over a survey, always the same ones."""

from collections.abc import Sequence

import numpy as np

from tussock.grid import Window
from tussock.models.feeding import read_groups
from tussock.models.predictor import InputGroup, Tile
from tussock.survey.survey import Survey

# The inverse powers of the plastic number spread any count of points evenly over a square.
_STRIDES = np.array([0.7548776662, 0.5698402910])
_GOLDEN_TURN = 0.6180339887
_TRIES_PER_TILE = 8


def sample_tiles(
    survey: Survey, groups: Sequence[InputGroup], *, side: int, count: int
) -> list[Tile]:
    """Up to `count` tiles that have data."""
    tiles: list[Tile] = []
    seen = set()
    for attempt in range(_TRIES_PER_TILE * count):
        number = int(attempt * _GOLDEN_TURN % 1 * len(survey.scenes))
        scene = survey.scenes[number]
        row, col = ((0.5 + attempt * _STRIDES) % 1 * scene.grid.shape // side * side).astype(int)
        if (number, row, col) in seen:
            continue
        seen.add((number, row, col))
        tile, covered = read_groups(scene, Window(int(row), int(col), side, side), groups)
        if np.logical_and.reduce(covered).any():
            tiles.append(tile)
        if len(tiles) == count:
            break
    return tiles
