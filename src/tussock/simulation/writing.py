"""Files that every simulated survey has, each marked as simulated."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import rasterio
from rasterio.io import DatasetWriter

from tussock.grid import Grid
from tussock.storage.tables import write_csv

TAGS = {"SIMULATED": "Made by Tussock's simulator. It shows no real place."}


class Kind(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def colour(self) -> str: ...


def create_raster(
    path: Path, grid: Grid, bands: Sequence[str], dtype: str, nodata: float, unit: str = ""
) -> DatasetWriter:
    file = rasterio.open(
        path, "w", "GTiff", grid.width, grid.height, len(bands), grid.crs, grid.transform,
        dtype, nodata, tiled=True, compress="deflate", zlevel=1, bigtiff="if_safer",
    )  # fmt: skip
    file.descriptions = tuple(bands)
    file.units = (unit,) * len(bands)
    file.update_tags(**TAGS)
    return file


def write_classes(path: Path, kinds: Sequence[Kind]) -> None:
    """Class ids count from 1."""
    rows = [(index + 1, kind.name, kind.colour) for index, kind in enumerate(kinds)]
    write_csv(path, ("id", "name", "colour"), rows)
