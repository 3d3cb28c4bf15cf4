"""Turning the dates of a series into its layers, window by window."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio

from tussock.arrays import Floats
from tussock.grid import Window
from tussock.progress import track
from tussock.survey.rasters.header import read_header
from tussock.survey.series.images import Image, ImageReader
from tussock.survey.series.periods import Month, Period, month_of
from tussock.survey.series.smoothing import harmonic_fit, median

_TILE_HEIGHT, _TILE_WIDTH = 64, 256
_WINDOW_PIXELS = 2**20
_VALUES_IN_MEMORY = 2**25


@dataclass(frozen=True)
class Recipe:
    images: tuple[Image, ...]
    quantities: tuple[str, ...]
    """The bands to composite. "ndvi" is made from red and NIR where no image holds it."""
    periods: tuple[Period, ...]
    smooth: bool

    @property
    def layers(self) -> list[str]:
        return [name + period.suffix for period in self.periods for name in self.quantities]


def write_composite(recipe: Recipe, reader: ImageReader, path: Path) -> None:
    grid = reader.grid
    windows = list(_windows(recipe, grid.window))
    with (
        rasterio.open(
            path,
            "w",
            driver="GTiff",
            height=grid.height,
            width=grid.width,
            count=len(recipe.layers),
            dtype="float32",
            nodata=np.nan,
            crs=grid.crs,
            transform=grid.transform,
            tiled=True,
            blockysize=_TILE_HEIGHT,
            blockxsize=_TILE_WIDTH,
            interleave="band",
            compress="zstd",
            zstd_level=1,
            bigtiff="if_safer",
        ) as output,
        track("Compositing the time series", len(windows)) as advance,
    ):
        output.descriptions = recipe.layers
        for window in windows:
            rows, cols = window.slices_in(grid.window)
            place = (rows.start, rows.stop), (cols.start, cols.stop)
            output.write(_composite(recipe, reader, window), window=place)
            advance(1)


def _windows(recipe: Recipe, whole: Window) -> Iterator[Window]:
    """Windows small enough for the busiest period, and wide where the files are in strips."""
    busiest = max(
        len(_dated(recipe, recipe.images[0].band, months))
        for period in recipe.periods
        for months in (period.own, period.spare)
    )
    pixels = min(_WINDOW_PIXELS, _VALUES_IN_MEMORY // max(busiest, len(recipe.layers)))
    striped = read_header(recipe.images[0].path).block[1] >= recipe.images[0].grid.width
    width = min(whole.width, pixels // _TILE_HEIGHT if striped else math.isqrt(pixels))
    width = math.ceil(width / _TILE_WIDTH) * _TILE_WIDTH
    height = math.ceil(pixels / width / _TILE_HEIGHT) * _TILE_HEIGHT
    for row in range(0, whole.height, height):
        for col in range(0, whole.width, width):
            yield Window(row, col, min(height, whole.height - row), min(width, whole.width - col))


def _composite(recipe: Recipe, reader: ImageReader, window: Window) -> Floats:
    def band(name: str, period: Period) -> Floats:
        values = _median(_dated(recipe, name, period.own), reader, window)
        if (gaps := np.isnan(values)).any():
            values[gaps] = _median(_dated(recipe, name, period.spare), reader, window)[gaps]
        return values

    stored = {image.band for image in recipe.images}
    layers = np.empty((len(recipe.periods), len(recipe.quantities), *window.shape), np.float32)
    for period, of_period in zip(recipe.periods, layers, strict=True):
        for name, layer in zip(recipe.quantities, of_period, strict=True):
            if name in stored:
                layer[:] = band(name, period)
            else:
                red, nir = band("red", period), band("nir", period)
                layer[:] = np.clip((nir - red) / np.where(nir + red > 0, nir + red, np.nan), -1, 1)
    if recipe.smooth:
        for index, name in enumerate(recipe.quantities):
            fitted = harmonic_fit(layers[:, index])
            layers[:, index] = np.clip(fitted, -1, 1) if name == "ndvi" else fitted
    return layers.reshape(-1, *window.shape)


def _dated(recipe: Recipe, band: str, months: frozenset[Month]) -> list[Image]:
    return [image for image in recipe.images if image.band == band and month_of(image) in months]


def _median(images: list[Image], reader: ImageReader, window: Window) -> Floats:
    if not images:
        return np.full(window.shape, np.nan, np.float32)
    return median(np.stack([reader.read(image, window) for image in images]))
