"""Grounds and label files for the tests, made by code."""

import warnings
from dataclasses import dataclass, field

import geopandas
import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.crs import CRS

from tussock.grid import Grid
from tussock.labels.opening import open_labels

UTM = CRS.from_epsg(32633)
WEST, NORTH = 500_000, 5_200_000


def utm_grid(height=200, width=200, pixel=1.0, east=0, south=0):
    return Grid(height, width, Affine(pixel, 0, WEST + east, 0, -pixel, NORTH - south), UTM)


def degree_grid(height=400, width=400):
    """Pixels of about 0.6 m in longitude and latitude, around `utm_grid()`."""
    x, y = geopandas.GeoSeries([shapely.Point(WEST - 9, NORTH + 9)], crs=UTM).to_crs(4326)[0].xy
    return Grid(height, width, Affine(8e-6, 0, x[0], 0, -5.5e-6, y[0]), CRS.from_epsg(4326))


@dataclass
class Field:
    grid: Grid
    id: str | None = None
    identity: str | None = None
    data: np.ndarray | None = None
    windows_read: list = field(default_factory=list)

    def valid(self, window):
        self.windows_read.append(window)
        if self.data is None:
            return np.ones(window.shape, bool)
        return self.data[window.slices_in(self.grid.window)]


def plot(col, row, width=4, height=None):
    """A rectangle, in metres east and south of the corner of `utm_grid()`."""
    return shapely.box(WEST + col, NORTH - row - (height or width), WEST + col + width, NORTH - row)


def frame(names, geometries, crs=UTM, **columns):
    return geopandas.GeoDataFrame({"class": names, **columns}, geometry=list(geometries), crs=crs)


def labelled(names, geometries, grid=None, **columns):
    return open_labels(frame(names, geometries, **columns), [Field(grid or utm_grid())])


def scattered(count, seed=0, side=200, size=4):
    """Plots of three classes at random, which may overlap."""
    random = np.random.default_rng(seed)
    corners = random.integers(0, side - size, (count, 2))
    return frame(["abc"[i % 3] for i in range(count)], [plot(*at, size) for at in corners])


def write_mask(path, values, grid=None, palette=None, **profile):
    values = values[None] if values.ndim == 2 else values
    count, height, width = values.shape
    if grid:
        profile |= {"crs": grid.crs, "transform": grid.transform}
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(
            path, "w", height=height, width=width, count=count, dtype=values.dtype, **profile
        ) as file,
    ):
        file.write(values)
        if palette:
            file.write_colormap(1, palette)
    return path


def picture(labels, scene=0):
    """The class id of each pixel of a scene, and -1 where there is none."""
    ids = np.array([*(entry.id for entry in labels.classes), -1])
    return ids[labels.read(scene, labels.places[scene].grid.window).classes]


def table(labels):
    return [(entry.id, entry.name) for entry in labels.classes]
