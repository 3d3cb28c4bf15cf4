"""One input of a time series, and how to tell it from a plain image."""

from dataclasses import dataclass
from pathlib import Path

from rasterio.crs import CRS

from tussock.errors import InputError
from tussock.survey.rasters.header import read_header
from tussock.survey.series.dates import PLACEHOLDER, date_in
from tussock.survey.series.products import products_at
from tussock.survey.units import StoredUnit

CLOUD = "cloud"


@dataclass(frozen=True)
class SeriesInput:
    """A `{date}` pattern, a raster with dated bands, or Sentinel products."""

    path: Path
    names: tuple[str, ...] = ()
    scale: float | None = None
    offset: float | None = None
    nodata: float | None = None
    unit: StoredUnit | None = None
    crs: CRS | None = None
    dates: tuple[str, ...] = ()
    """One for each band, where the file's bands carry none."""
    date_order: str | None = None
    clear: tuple[int, ...] = ()
    """The values of a cloud mask that mean a clear view."""


def is_series(entry: SeriesInput) -> bool:
    if PLACEHOLDER in str(entry.path) or entry.names == (CLOUD,) or entry.dates:
        return True
    if products_at(entry.path):
        return True
    try:
        dates = {date_in(band.description) for band in read_header(entry.path).bands}
    except InputError:  # a folder or a point cloud, or else the reader of plain images will say
        return False
    return None not in dates and len(dates) > 1
