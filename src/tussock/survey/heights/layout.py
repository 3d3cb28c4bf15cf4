"""The grid for a point cloud: its extent, and a cell that suits its density."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyproj
import shapely
from affine import Affine
from rasterio.crs import CRS

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.grid import Grid
from tussock.survey.heights.headers import Bounds, CloudFile, read_header

_ROUND_CELLS = np.outer([0.05, 0.5, 5, 50, 500], [1, 2, 4]).ravel()  # 0.05, 0.1, 0.2, 0.5…


@dataclass(frozen=True)
class Layout:
    files: tuple[CloudFile, ...]
    crs: CRS | None
    bounds: Bounds
    area: float
    """The ground that the points cover, in square map units."""
    resolution: float | None
    """The cell that the user asked for, in metres."""

    @property
    def name(self) -> str:
        others = len(self.files) - 1
        return f"{self.files[0].path}" + (f" (with {others} more)" if others else "")

    @cached_property
    def points(self) -> int:
        return sum(file.points for file in self.files)

    @cached_property
    def map_units(self) -> tuple[float, float]:
        """Metres in one unit of x and of y. Without a CRS they are taken for metres."""
        step = 1e-5 if self.crs and self.crs.is_geographic else 1.0
        # Rounding the place keeps the grid the same when a few outer points come or go.
        x, y = (round(sum(self.bounds[axis::2]) / 2e4 / step) * 1e4 * step for axis in (0, 1))
        metres = Grid(1, 1, Affine(step, 0, x, 0, -step, y), self.crs).pixel_metres
        if metres and not np.isfinite(metres).all():
            raise InputError(
                f"The points of {self.name} lie outside their CRS. "
                "State the right one in survey.toml."
            )
        return (metres[0] / step, metres[1] / step) if metres else (1.0, 1.0)

    def height_unit(self, file: CloudFile) -> float:
        """Metres in one unit of z. A file that does not say uses the unit of x and y."""
        if file.height_unit or not self.crs or self.crs.is_geographic:
            return file.height_unit or 1.0
        return pyproj.CRS.from_user_input(self.crs).axis_info[0].unit_conversion_factor

    @cached_property
    def spacing(self) -> float:
        """Metres between neighbouring pulses."""
        pulses = sum(file.pulses for file in self.files)
        return max(math.sqrt(self.area * math.prod(self.map_units) / pulses), 0.01)

    @cached_property
    def cell(self) -> float:
        """Metres. By default a round figure that holds about four pulses."""
        if self.resolution is None:
            return float(_ROUND_CELLS[np.abs(np.log(_ROUND_CELLS / (2 * self.spacing))).argmin()])
        # Far finer than the points there is nothing to gain, and memory to lose.
        return max(self.resolution, float(f"{self.spacing / 12:.1g}"), 0.02)

    @cached_property
    def grid(self) -> Grid:
        """Cells lie on multiples of their size, as they do in other tools."""
        across, down = (self.cell / unit for unit in self.map_units)
        left, bottom, right, top = np.round(np.divide(self.bounds, [across, down] * 2), 6)
        left, top = math.floor(left), math.ceil(top)
        shape = max(top - math.floor(bottom), 1), max(math.ceil(right) - left, 1)
        return Grid(*shape, Affine(across, 0, left * across, 0, -down, top * down), self.crs)

    def checked(self, bounds: Bounds, sample: Array) -> "Layout":
        """This layout, or a better one if the points show that the headers misled.

        Headers go stale, one stray point can stretch them across a continent, and a river
        survey fills little of its box. `sample` is x, y of a few thousand points.
        """
        low, high = np.quantile(sample, [0.002, 0.998], axis=0, method="nearest")
        reach = 10 * (high - low) + 100 / np.array(self.map_units)
        near = (np.abs(np.reshape(bounds, (2, 2)) - (low + high) / 2) < reach).ravel()
        # A lone far point is cut off, with room for the true edge that the sample missed.
        edge = np.concatenate([low - reach / 100, high + reach / 100])
        found = replace(self, bounds=tuple(np.where(near, bounds, edge).tolist()))
        found = replace(found, area=_covered_area(sample, found.bounds))
        slack = 0.5 * self.cell / np.array(self.map_units * 2)
        beyond = np.subtract(found.bounds, self.grid.bounds) * [-1, -1, 1, 1]
        fits = (beyond < slack).all() and near.all() and 1 / 4 < found.area / self.area < 4
        return self if fits else found


def lay_out(paths: Sequence[Path], crs: CRS | None, resolution: float | None) -> Layout:
    """Plan from the headers alone."""
    if resolution is not None and not 0 < resolution < math.inf:
        raise InputError(f"A cell of {resolution:g} m is impossible. Give a size above 0.")
    headers = [read_header(path, crs) for path in sorted(set(paths))]
    files = tuple(file for file in headers if file.points)
    if not files:
        raise InputError(f"{paths[0]} holds no points. Export the cloud again.")
    placed = [file for file in files if file.crs]
    for file in placed:
        if file.crs != placed[0].crs:
            raise InputError(
                f"{placed[0].path} and {file.path} are in different coordinate systems. "
                "Export them in the same one, or state it in survey.toml if one is mislabelled."
            )
    boxes = np.array([file.bounds for file in files])
    bounds = (*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist())
    area = shapely.union_all(shapely.make_valid(shapely.box(*boxes.T))).area
    return Layout(files, placed[0].crs if placed else None, bounds, area or 1e-12, resolution)


def _covered_area(sample: Array, bounds: Bounds) -> float:
    """The area of the squares that hold points, shrinking them while each holds about 25."""
    area = max((bounds[2] - bounds[0]) * (bounds[3] - bounds[1]), 1e-12)
    for _ in range(6):
        side = math.sqrt(25 * area / len(sample))
        cols, rows = np.floor((sample - bounds[:2]) / side).T
        area = min(area, len(np.unique(cols + 1j * rows)) * side**2)
    return area
