"""A few tiles from all over a survey, always the same ones."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from tussock.grid import Window
from tussock.models.feeding import read_groups
from tussock.models.predictor import InputGroup, Tile
from tussock.survey.survey import Scene, Survey, pixel_size

# The inverse powers of the plastic number spread any count of points evenly over a square.
_STRIDES = np.array([0.7548776662, 0.5698402910])
_GOLDEN_TURN = 0.6180339887
_TRIES_PER_TILE = 8


def sample_tiles(
    survey: Survey, groups: Sequence[InputGroup], *, side: int, count: int
) -> list[Tile]:
    """Up to `count` tiles that have data."""
    read = (read_groups(*place, groups) for place in spread_windows(survey, side, count))
    return list(islice((tile for tile, covered in read if np.all(covered, axis=0).any()), count))


def spread_windows(survey: Survey, side: int, wanted: int) -> Iterator[tuple[Scene, Window]]:
    """Distinct windows, several times as many as are `wanted`, since some will have no data."""
    seen = set()
    for attempt in range(_TRIES_PER_TILE * wanted):
        number = int(attempt * _GOLDEN_TURN % 1 * len(survey.scenes))
        scene = survey.scenes[number]
        row, col = ((0.5 + attempt * _STRIDES) % 1 * scene.grid.shape // side * side).astype(int)
        if (number, row, col) not in seen:
            seen.add((number, row, col))
            yield scene, Window(int(row), int(col), side, side)


def sensors_by_detail(survey: Survey, groups: Sequence[InputGroup]) -> list[str]:
    """Those that the groups read: images before heights, then the finest, then the most bands."""
    read = {band for group in groups for layer in group.layers for band in layer.bands}

    def rank(sensor: str) -> tuple[bool, float, int, str]:
        bands = [band for band in survey.bands if band.sensor == sensor]
        size = float(f"{pixel_size(survey.scenes[0].sensor_grid(sensor)):.2g}")
        return bands[0].unit == "metres", size, -len(bands), sensor

    return sorted(set(map(survey.sensor_of, read)), key=rank)
