"""A simulated forest: one fine summer image, with coarse series of NDVI and radar."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import cv2
import numpy as np
from affine import Affine
from rasterio.crs import CRS

from tussock.arrays import Array, Floats
from tussock.grid import Grid
from tussock.simulation.grassland import SimulatedSurvey
from tussock.simulation.noise import Noise
from tussock.simulation.plots import SPACING, choose_plots, possible_plots, write_plots
from tussock.simulation.woodland import TYPES, leafiness, stands, summer_image, trait
from tussock.simulation.writing import create_raster, write_classes
from tussock.storage.files import whole_file

YEAR = 2021

_FINE_METRES, _RATIO = 0.8, 12.5
_WHOLE_PIXELS = 25  # fine pixels in which a whole number of coarse ones fit
_OVERCAST_MONTH = 2  # never clear in `YEAR`, so it must come from the years around
_OPTICAL_DAYS = (
    *(date(YEAR, month, day) for month in range(1, 13) for day in (8, 23)),
    *(date(year, month, 15) for year in (YEAR - 1, YEAR + 1) for month in (2, 6)),
)
_RADAR_DAYS = (date(YEAR - 1, 12, 12), *(date(YEAR, month, 12) for month in range(1, 12)))
_LOOKS = 5


def simulate_forest(
    folder: Path, *, size: int | tuple[int, int] = 1000, seed: int = 0
) -> SimulatedSurvey:
    """Write a forest of `size` (rows, columns) RGB pixels of 0.8 m, with series at 10 m.

    Evergreen and deciduous broadleaf are the same in the image, in radar and in summer NDVI:
    only their NDVI from autumn to spring tells them apart. From 250 px, all five classes occur.
    """
    height, width = (size, size) if isinstance(size, int) else size
    corner = Affine(_FINE_METRES, 0, 400_000, 0, -_FINE_METRES, 3_000_000)
    grid = Grid(height, width, corner, CRS.from_epsg(32648))
    noise = Noise(seed)
    kinds = stands(noise, grid.window)
    survey = SimulatedSurvey(
        inputs=(
            str(folder / "rgb.tif"),
            f"ndvi={folder / 'ndvi' / '{date}.tif'}",
            f"cloud={folder / 'cloud' / '{date}.tif'}",
            f"vv,vh={folder / 'radar' / '{date}.tif'}",
        ),
        labels=folder / "plots.gpkg",
        truth=folder / "truth.tif",
        classes=folder / "classes.csv",
    )
    image = summer_image(noise, grid.window, kinds)
    _write(folder / "rgb.tif", grid, ("red", "green", "blue"), image, 0)
    _write(survey.truth, grid, ("class",), kinds[None] + 1, 255)
    _write_optical(folder, grid.coarsened(_RATIO), noise, kinds)
    _write_radar(folder, grid.coarsened(_RATIO), noise, kinds)
    squares = grid.window.aligned(SPACING)
    beyond = (0, squares.height - height), (0, squares.width - width)
    inside = np.pad(np.ones(grid.shape, bool), beyond)
    plots = choose_plots(possible_plots(noise, squares, np.pad(kinds, beyond), inside))
    write_plots(survey.labels, plots, grid, [kind.name for kind in TYPES])
    write_classes(survey.classes, TYPES)
    return survey


def _write_optical(folder: Path, grid: Grid, noise: Noise, kinds: Array) -> None:
    summer, winter = (_coarse(trait(name, kinds), grid) for name in ("summer", "winter"))
    vigour = 0.025 * noise.smooth("vigour", grid.window, 2)
    for day in _OPTICAL_DAYS:
        ndvi = winter + (summer - winter) * leafiness(day.timetuple().tm_yday) + vigour
        ndvi += 0.025 * noise.white(f"ndvi {day}", grid.window)
        overcast = (day.year, day.month) == (YEAR, _OVERCAST_MONTH)
        cloud = overcast | (noise.smooth(f"cloud {day}", grid.window, 5) > 0.7)
        counts = np.rint(np.clip(np.where(cloud, 0.1 * ndvi, ndvi), -1, 1) * 10_000)
        _write(
            folder / "ndvi" / f"{day}.tif", grid, ("ndvi",), counts.astype(np.int16)[None], -32768
        )
        _write(folder / "cloud" / f"{day}.tif", grid, ("cloud",), cloud.astype(np.uint8)[None], 255)


def _write_radar(folder: Path, grid: Grid, noise: Noise, kinds: Array) -> None:
    """Linear power, with the speckle of a few looks."""
    powers = {name: _coarse(10 ** (trait(name, kinds) / 10), grid) for name in ("vv", "vh")}
    for day in _RADAR_DAYS:
        dormancy = 0.75 + 0.25 * leafiness(day.timetuple().tm_yday)
        bands = []
        for name, power in powers.items():
            draws = [noise.uniform(f"{name} {day} {look}", grid.window) for look in range(_LOOKS)]
            bands.append(power * dormancy * -np.log1p(-np.array(draws)).mean(axis=0))
        _write(folder / "radar" / f"{day}.tif", grid, tuple(powers), np.array(bands, np.float32), 0)


def _coarse(fine: Array, grid: Grid) -> Floats:
    whole = np.pad(fine, [(0, -length % _WHOLE_PIXELS) for length in fine.shape], mode="edge")
    size = round(whole.shape[1] / _RATIO), round(whole.shape[0] / _RATIO)
    means = cv2.resize(whole, size, interpolation=cv2.INTER_AREA)
    return np.asarray(means[: grid.height, : grid.width], np.float32)


def _write(path: Path, grid: Grid, bands: Sequence[str], values: Array, nodata: float) -> None:
    with (
        whole_file(path) as partial,
        create_raster(partial, grid, bands, values.dtype.name, nodata) as file,
    ):
        file.write(values)
