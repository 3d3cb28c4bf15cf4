"""One input of a time series, and how to tell it from a plain image."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import rasterio
from rasterio.crs import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError

from tussock.survey.series.dates import PLACEHOLDER, date_in
from tussock.survey.series.products import products_at

CLOUD = "cloud"


@dataclass(frozen=True)
class SeriesInput:
    """A `{date}` pattern, a raster with dated bands, or Sentinel products."""

    path: Path
    names: tuple[str, ...] = ()
    scale: float | None = None
    offset: float | None = None
    nodata: float | None = None
    unit: str | None = None
    """For radar: "dB", "linear" (power) or "amplitude"."""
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
        with (
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            rasterio.open(entry.path) as dataset,
        ):
            dates = {date_in(text or "") for text in dataset.descriptions}
    except RasterioIOError:  # whoever reads plain images will say what is wrong
        return False
    return None not in dates and len(dates) > 1
