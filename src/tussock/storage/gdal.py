"""GDAL's settings for the whole process."""

import os
import warnings
from functools import cache

from rasterio._err import CPLE_BaseError
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError

GDAL_FAILURES = (RasterioError, CPLE_BaseError, SystemError)
"""rasterio lets some of GDAL's errors through as they are, and has no name for others."""

# GDAL's own default is a twentieth of the machine's memory, which it fills.
_BLOCK_CACHE_BYTES = 128 * 2**20


@cache
def configure_gdal() -> None:
    # Chunk files, and images in pixel coordinates, have no georeferencing on purpose.
    warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)
    if "GDAL_CACHEMAX" not in os.environ:
        set_gdal_config("GDAL_CACHEMAX", _BLOCK_CACHE_BYTES)
