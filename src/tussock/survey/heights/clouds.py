"""Terrain, surface and canopy height from LAS, LAZ or COPC files, computed once and cached."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import rasterio
from rasterio.crs import CRS

from tussock.grid import Grid
from tussock.storage.cache import cached_file
from tussock.storage.fingerprint import fingerprint
from tussock.survey.heights.layout import Layout, lay_out


@dataclass(frozen=True)
class Heights:
    path: Path
    """A tiled float32 GeoTIFF of dtm, dsm and chm in metres, NaN outside the survey."""
    notes: tuple[str, ...]
    """What was assumed, dropped or extrapolated, in plain sentences."""


def cloud_grid(
    paths: Sequence[Path], *, crs: CRS | None = None, resolution: float | None = None
) -> Grid:
    """The grid of `cloud_heights`, as far as the headers tell. No point is read.

    The two differ only where the headers misstate the extent or the density of the points.
    """
    return lay_out(paths, crs, resolution).grid


def cloud_heights(
    paths: Sequence[Path], *, crs: CRS | None = None, resolution: float | None = None
) -> Heights:
    """Grid the files as one cloud. `crs` replaces their own; `resolution` is in metres."""
    layout = lay_out(paths, crs, resolution)
    key = fingerprint([file.path for file in layout.files], crs and crs.to_wkt(), resolution)
    path = cached_file(f"heights/{key}.tif", lambda partial: _build(layout, partial))
    with rasterio.open(path) as file:
        return Heights(path, tuple(json.loads(file.tags()["NOTES"])))


def _build(layout: Layout, path: Path) -> None:
    from tussock.survey.heights.gridding import write_heights  # numba is slow to import

    write_heights(layout, path)
