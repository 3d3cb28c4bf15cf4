"""A simulated drone survey of a patchy grassland, of any size, for the demo and for tests."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import rasterio
from affine import Affine
from rasterio.crs import CRS

from tussock.grid import Grid
from tussock.progress import track
from tussock.simulation.noise import Noise, shrunk
from tussock.simulation.plots import SPACING, Plot, choose_plots, possible_plots, write_plots
from tussock.simulation.sensors import CAMERAS, TRUTH
from tussock.simulation.sward import COMMUNITIES, PIXEL_METRES, Sward
from tussock.simulation.writing import create_raster, write_classes
from tussock.storage.files import whole_file

ALL = ("rgb", "ms", "thermal", "chm")
"""The default sensors. `lidar` in place of `chm` gives the heights as a point cloud."""

_CLOUD = "cloud.laz"
_WINDOW = 32 * SPACING  # a multiple of every sensor's pixel, and of the files' tiles


@dataclass(frozen=True)
class SimulatedSurvey:
    inputs: tuple[str, ...]
    """Ready for `open_survey`, in the order of the sensors asked for."""
    labels: Path
    """Sparse plots, with the class name in the field `class`."""
    truth: Path
    """The class id of every pixel of the RGB grid; 255 outside the flight."""
    classes: Path
    """The ids, names and colours of the classes."""


def simulate_grassland(
    folder: Path,
    *,
    size: int | tuple[int, int] = 1536,
    seed: int = 0,
    sensors: Collection[str] = ALL,
    ragged: bool = True,
) -> SimulatedSurvey:
    """Write a survey of `size` (rows, columns) RGB pixels of 5 cm into `folder`.

    Grazed turf differs from tall meadow only in height, and from sedge flush only in near
    infrared. Dry fescue differs from tussock grass only in the texture of the RGB image.
    """
    height, width = (size, size) if isinstance(size, int) else size
    corner = Affine(PIXEL_METRES, 0, 500_000, 0, -PIXEL_METRES, 5_200_000)
    grid = Grid(height, width, corner, CRS.from_epsg(32633))
    inputs = tuple(_input(folder, sensor) for sensor in sensors)
    survey = SimulatedSurvey(
        inputs, folder / "plots.gpkg", folder / TRUTH.file, folder / "classes.csv"
    )
    plots = _fly(folder, grid, Noise(seed), sensors, ragged)
    write_plots(survey.labels, plots, grid, [kind.name for kind in COMMUNITIES])
    write_classes(survey.classes, COMMUNITIES)
    return survey


def _input(folder: Path, sensor: str) -> str:
    if sensor == "lidar":
        return str(folder / _CLOUD)
    camera = CAMERAS[sensor]
    path = folder / camera.file
    return str(path) if sensor == "rgb" else f"{','.join(camera.bands)}={path}"


def _fly(
    folder: Path, grid: Grid, noise: Noise, sensors: Collection[str], ragged: bool
) -> list[Plot]:
    """Write every sensor's file in one pass over the ground, and choose the plots."""
    cameras = [TRUTH, *(CAMERAS[sensor] for sensor in sensors if sensor != "lidar")]
    windows = list(grid.window.split(_WINDOW))
    plots: list[Plot] = []
    with ExitStack() as stack:
        stack.enter_context(rasterio.Env(GDAL_CACHEMAX=64 * 2**20))
        files = []
        for camera in cameras:
            path = stack.enter_context(whole_file(folder / camera.file))
            form = camera.bands, camera.dtype, camera.nodata, camera.unit
            file = create_raster(path, grid.coarsened(camera.ratio), *form)
            files.append(stack.enter_context(file))
        if "lidar" in sensors:
            from tussock.simulation.scanner import open_cloud, scan

            path = stack.enter_context(whole_file(folder / _CLOUD))
            cloud = stack.enter_context(open_cloud(path, grid))
        advance = stack.enter_context(track("Simulating a survey", len(windows)))
        for window in windows:
            sward = Sward(noise, window.aligned(SPACING), grid.shape, ragged)
            for camera, file in zip(cameras, files, strict=True):
                own = shrunk(window.aligned(camera.ratio), camera.ratio)
                place = (own.row, own.row + own.height), (own.col, own.col + own.width)
                file.write(camera.record(sward)[:, : own.height, : own.width], window=place)
            if "lidar" in sensors:
                scan(sward, grid, cloud)
            places = possible_plots(noise, sward.window, sward.community, sward.flown)
            plots = choose_plots(plots + places)
            advance(1)
    return plots
