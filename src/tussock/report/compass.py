"""Where true north lies in the picture of a grid, and lengths on the ground."""

import math
from dataclasses import dataclass

import numpy as np
import pyproj

from tussock.arrays import Array
from tussock.grid import Grid, transformer


@dataclass(frozen=True)
class Compass:
    """At the centre of a picture whose pixels are square on the ground."""

    north: float | None = None
    """In degrees clockwise from the top. None where the grid is not placed on the Earth."""
    flipped: bool = False
    """Whether the rows are shown last first, because as stored they mirror the ground."""

    @classmethod
    def of(cls, grid: Grid) -> "Compass":
        if grid.crs is None:
            return cls()
        crs = pyproj.CRS.from_user_input(grid.crs)
        if crs.geodetic_crs is None or (geod := crs.get_geod()) is None:
            return cls(flipped=grid.transform.determinant > 0)
        centre, step = np.array([[grid.width / 2], [grid.height / 2]]), 4
        xs, ys = grid.to_map(*(centre + np.array([[0, step, 0], [0, 0, -step]])))
        degrees = math.degrees(crs.geodetic_crs.axis_info[0].unit_conversion_factor)
        lon, lat = np.array(transformer(crs, crs.geodetic_crs).transform(xs, ys)) * degrees
        bearings, _, lengths = geod.inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])
        if not np.isfinite(lengths).all():
            return cls()
        flipped = bool(np.sin(np.radians(bearings[0] - bearings[1])) < 0)
        # North is the mix of a step right and a step up in which their eastward parts cancel.
        right, up = np.sin(np.radians(bearings)) * lengths / grid.pixel_metres
        return cls(math.degrees(math.atan2(up if flipped else -up, right)), flipped)

    def shown(self, rows: Array) -> Array:
        return rows[::-1] if self.flipped else rows


def length_text(metres: float) -> str:
    unit, size = ("km", 1000) if metres >= 1000 else ("m", 1) if metres >= 1 else ("cm", 0.01)
    return f"{metres / size:,.6g} {unit}"
