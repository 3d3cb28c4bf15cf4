"""Shapes in pixel coordinates as runs, all at once and without an image to draw on."""

import numpy as np
import shapely

from tussock.arrays import Array
from tussock.grid import Window
from tussock.labels.runs import Runs, spread


def rasterise(geometries: Array, window: Window) -> Runs:
    """The pixels whose centres lie in each geometry, with its position as their value.

    A line is one pixel wide. A point, or a polygon that holds no centre, takes the pixel under it.
    """
    parts, owner = shapely.get_parts(geometries, return_index=True)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, within = shapely.get_parts(parts, return_index=True)
        owner = owner[within]
    parts, owner = (each[~shapely.is_empty(parts)] for each in (parts, owner))
    lines = shapely.get_dimensions(parts) == 1
    parts[lines] = shapely.buffer(parts[lines], 0.5, quad_segs=2)
    filled = _fill(parts, window)
    small = np.ones(len(parts), bool)
    small[filled.value] = False
    # Neither a polygon that only grazes the window nor a speck of one that has pixels counts.
    small &= shapely.area(parts) < 4
    small &= (shapely.get_dimensions(parts) == 0) | ~np.isin(owner, owner[filled.value])
    spots, spot = shapely.get_coordinates(shapely.point_on_surface(parts[small]), return_index=True)
    cols, rows = np.floor(np.clip(spots, -1, 2**30)).T
    under = Runs.of(rows, cols, cols + 1, np.flatnonzero(small)[spot])
    runs = Runs.join([filled, under]).by_row().clipped(window)
    return runs.valued(owner[runs.value]).merged()


def _fill(parts: Array, window: Window) -> Runs:
    """Pair the places where each polygon's edges cross each row of pixel centres."""
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    edge = np.flatnonzero(ring[1:] == ring[:-1])
    (x0, y0), (x1, y1) = points[edge].T, points[edge + 1].T
    top, bottom = (
        np.clip(np.ceil(y - 0.5), window.row, window.row + window.height).astype(np.int64)
        for y in (np.minimum(y0, y1), np.maximum(y0, y1))
    )
    crossing, row = spread(top, bottom - top)
    slope = (x1 - x0) / np.where(y1 == y0, 1, y1 - y0)
    x = x0[crossing] + (row + 0.5 - y0[crossing]) * slope[crossing]
    col = np.clip(np.ceil(x - 0.5), window.col, window.col + window.width).astype(np.int64)
    part = part_of_ring[ring[edge]][crossing]
    order = np.argsort((part * window.height + row) * (window.width + 1) + col, kind="stable")
    enter, leave = order[::2], order[1::2]
    return Runs.of(row[enter], col[enter], col[leave], part[enter])
