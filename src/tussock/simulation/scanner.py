"""A simulated laser scanner: ground and canopy returns, and a little noise."""

import datetime
from pathlib import Path

import laspy
import numpy as np
import pyproj

from tussock.grid import Grid
from tussock.simulation.sward import PIXEL_METRES, Sward

_POINTS_PER_SQUARE_METRE = 100
_REACHING_GROUND = 0.3
_STRAY = 0.0002
_UNCLASSIFIED, _GROUND, _VEGETATION, _LOW_NOISE, _HIGH_NOISE = 1, 2, 3, 7, 18


def open_cloud(path: Path, grid: Grid) -> laspy.LasWriter:
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales = np.full(3, 0.001)
    header.offsets = np.array([*grid.bounds[:2], 0])
    header.system_identifier = "SIMULATED"
    header.creation_date = datetime.date(2025, 1, 1)  # the same seed gives the same bytes
    header.add_crs(pyproj.CRS.from_user_input(grid.crs))
    return laspy.open(path, "w", header=header)


def scan(sward: Sward, grid: Grid, writer: laspy.LasWriter) -> None:
    """Add the returns from one window of the ground to the cloud."""
    window = sward.window
    hit = sward.noise.uniform("pulse", window) < _POINTS_PER_SQUARE_METRE * PIXEL_METRES**2
    cells = np.flatnonzero(hit & sward.flown)
    rows, cols = np.divmod(cells, window.width)
    across, down, depth, fate = (
        sward.noise.uniform(name, window).take(cells) for name in ("x", "y", "depth", "fate")
    )
    ground = fate > 1 - _REACHING_GROUND
    above = np.where(ground, 0, sward.height.take(cells) * (1 - 0.7 * depth**2))
    above += 0.01 * sward.noise.white("range", window).take(cells)
    classes = np.where(ground, _GROUND, _VEGETATION)
    # Of the strays, a third are flagged echoes, a third flagged birds, and a third unflagged.
    for third, (code, sign) in enumerate(((_LOW_NOISE, -1), (_HIGH_NOISE, 1), (_UNCLASSIFIED, 1))):
        stray = np.floor(fate * (3 / _STRAY)) == third
        above[stray], classes[stray] = sign * (15 + 60 * depth[stray]), code

    points = laspy.ScaleAwarePointRecord.zeros(len(cells), header=writer.header)
    # Returns keep off the pixel's edge, so that rounding never moves one outside the survey.
    points.x, points.y = grid.crop(window).to_map(
        cols + 0.02 + 0.96 * across, rows + 0.02 + 0.96 * down
    )
    points.z = sward.terrain.take(cells) + above
    points.classification = classes
    points.return_number = points.number_of_returns = np.ones(len(cells), np.uint8)
    writer.write_points(points)
