"""Writing height rasters, a tile at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rasterio
from rasterio.io import DatasetWriter

from tussock.arrays import Floats
from tussock.grid import Grid, Window
from tussock.storage.gdal import configure_gdal


@contextmanager
def height_raster(path: Path, grid: Grid, bands: Sequence[str]) -> Iterator[DatasetWriter]:
    """Tiles that are never written take no space, and read as NaN."""
    configure_gdal()
    with rasterio.open(
        path, "w", "GTiff", grid.width, grid.height, len(bands), grid.crs, grid.transform,
        "float32", np.nan, tiled=True, interleave="band", sparse_ok=True, bigtiff="if_needed",
    ) as file:  # fmt: skip
        file.descriptions = tuple(bands)
        file.units = ("metre",) * len(bands)
        yield file


def write_window(file: DatasetWriter, window: Window, values: Floats) -> None:
    rows, cols = (window.row, window.row + window.height), (window.col, window.col + window.width)
    file.write(values, window=(rows, cols))
