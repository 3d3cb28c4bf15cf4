"""The loops that every point of a cloud passes through, compiled, and free to run in threads."""

from typing import NamedTuple

import numba
import numpy as np

from tussock.arrays import Array, Floats
from tussock.survey.heights.tiles import TILE

POINT = np.dtype(
    [("col", "f4"), ("row", "f4"), ("z", "f4"), ("file", "u2"), ("ground", "?")], align=True
)
"""Position in cells from the tile's corner, and height in metres."""

CUBE_BITS = 21  # for each axis, in the number of a cube
Cubes = tuple[int, int, float, float]
"""A tile's first row and column, and the cubes in one cell and in one metre."""

_REMEMBERED_CUBES = 2**13
# ASPRS classes. Whatever is not noise counts, since vendors put canopy under codes of their own.
_NOISE = np.isin(np.arange(256), (7, 18))
_ON_GROUND = np.isin(np.arange(256), (2, 8, 9))  # ground, its key points, and water


class Frame(NamedTuple):
    """From a file's whole numbers to a grid."""

    file: int
    scales: tuple[float, ...]
    offsets: tuple[float, ...]
    height_unit: float
    corner: tuple[float, float]
    cells_per_unit: tuple[float, float]
    shape: tuple[int, int]


@numba.njit(cache=True, nogil=True)
def place_points(
    stored: tuple[Array, Array, Array],
    classes: Array,
    withheld: Array,
    frame: Frame,
    points: Array,
    tiles: Array,
    class_counts: Array,
    places: Array,
) -> int:
    """Fill the last four with the points that are not flagged, and give their number.

    `tiles` gets each one's tile, or -1 off the grid, and `places` its x and y as two rows.
    """
    (height, width), kept = frame.shape, 0
    for n in range(len(classes)):
        if _NOISE[classes[n]] or withheld[n]:
            continue
        class_counts[classes[n]] += 1
        x = places[0, kept] = stored[0][n] * frame.scales[0] + frame.offsets[0]
        y = places[1, kept] = stored[1][n] * frame.scales[1] + frame.offsets[1]
        col = (x - frame.corner[0]) * frame.cells_per_unit[0]
        row = (y - frame.corner[1]) * frame.cells_per_unit[1]
        point = points[kept]
        tile_col, point["col"] = _split(col, width)
        tile_row, point["row"] = _split(row, height)
        point["z"] = (stored[2][n] * frame.scales[2] + frame.offsets[2]) * frame.height_unit
        point["file"], point["ground"] = frame.file, _ON_GROUND[classes[n]]
        on_grid = -0.5 <= col <= width + 0.5 and -0.5 <= row <= height + 0.5
        tiles[kept] = tile_row * (width // TILE + 1) + tile_col if on_grid else -1
        kept += 1
    return kept


@numba.njit(cache=True, nogil=True)
def _split(position: float, cells: int) -> tuple[int, float]:
    """A tile's number, and the position within it. The far edge belongs to the last cell."""
    position = min(max(position + 1e-6, 0), cells - 1e-3)
    tile = int(position * (1 / TILE))
    return tile, min(position - tile * TILE, TILE - 1e-3)


@numba.njit(cache=True, nogil=True)
def _cube(point: Array, cubes: Cubes) -> int:
    row = int((np.float64(point["row"]) + cubes[0]) * cubes[2])
    col = int((np.float64(point["col"]) + cubes[1]) * cubes[2])
    level = int(min(max(np.float64(point["z"]) * cubes[3] + 2**12, 1), 2**CUBE_BITS - 2))
    return row << 2 * CUBE_BITS | col << CUBE_BITS | level


@numba.njit(cache=True, nogil=True)
def count_cubes(points: Array, cubes: Cubes) -> Array:
    """Two rows, of cubes and their points. A cube that is met again much later may come twice."""
    table, found = np.empty((2, len(points)), np.int64), 0
    remembered = np.zeros(_REMEMBERED_CUBES, np.int32)
    for point in points:
        cube = _cube(point, cubes)
        slot = (cube * 0x1E3779B97F4A7C15 >> 50) & (_REMEMBERED_CUBES - 1)
        if not found or table[0, remembered[slot]] != cube:
            remembered[slot], table[0, found], table[1, found] = found, cube, 0
            found += 1
        table[1, remembered[slot]] += 1
    return table[:, :found]


@numba.njit(cache=True, nogil=True)
def reduce_points(
    points: Array,
    cubes: Cubes,
    lonely: Array,
    unclassified: Array,
    tops: Floats,
    ground: Array,
    lows: Floats,
) -> int:
    """Add points to their cells, and give the number that were dropped for a `lonely` cube.

    `tops` are each cell's count and highest point. `ground` and `lows` are samples.
    """
    dropped, last, is_lonely = 0, -1, False
    shrink = lows.shape[2] / tops.shape[2]
    for point in points:
        col, row, z = point["col"], point["row"], point["z"]
        if point["ground"]:  # never a stray: under closed canopy they are few, and precious
            _add_point(ground, col, row, z)
        else:
            cube = _cube(point, cubes)
            if cube != last:
                last, is_lonely = cube, _holds(lonely, cube)
            if is_lonely:
                dropped += 1
                continue
        down, across = int(row), int(col)
        tops[1, down, across] = max(tops[1, down, across], z) if tops[0, down, across] else z
        tops[0, down, across] += 1
        if unclassified[point["file"]]:
            _lower(lows, col * shrink, row * shrink, z)
    return dropped


@numba.njit(cache=True, nogil=True)
def _holds(ordered: Array, value: int) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low < len(ordered) and ordered[low] == value


@numba.njit(cache=True, nogil=True)
def add_points(samples: Array, cols: Array, rows: Array, z: Array) -> None:
    """Add points at these positions, counted in cells from the corner, to `samples`."""
    for n in range(len(z)):
        _add_point(samples, cols[n], rows[n], z[n])


@numba.njit(cache=True, nogil=True, inline="always")
def _add_point(samples: Array, col: float, row: float, z: float) -> None:
    down, across = int(row), int(col)
    samples[0, down, across] += 1
    samples[1, down, across] += col - across - 0.5
    samples[2, down, across] += row - down - 0.5
    samples[3, down, across] += z


@numba.njit(cache=True, nogil=True)
def lower_to(lows: Floats, surface: Floats) -> None:
    """Keep in `lows`, whose cells are longer, the lowest cell of `surface` in each."""
    shrink = lows.shape[2] / surface.shape[1]
    for row in range(surface.shape[0]):
        for col in range(surface.shape[1]):
            if np.isfinite(surface[row, col]):
                _lower(lows, (col + 0.5) * shrink, (row + 0.5) * shrink, surface[row, col])


@numba.njit(cache=True, nogil=True, inline="always")
def _lower(lows: Floats, col: float, row: float, z: float) -> None:
    down, across = int(row), int(col)
    if not lows[0, down, across] or z <= lows[3, down, across]:
        lows[0, down, across], lows[3, down, across] = 1, z
        lows[1, down, across], lows[2, down, across] = col - across - 0.5, row - down - 0.5
