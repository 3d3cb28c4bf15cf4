"""Open files, lent to one thread at a time and kept few."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import rasterio
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from tussock.errors import InputError

# GDAL would take 5 % of the machine's memory for decoded blocks.
_BLOCK_CACHE_BYTES = 128 * 2**20
_MOST_IDLE = 48
_OPTIONS = {
    # Listing a folder of thousands of scenes takes longer than opening one.
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",
    # That shortcut takes a truncated PNG for whole.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
}


@dataclass(frozen=True)
class RasterFile:
    path: Path
    version: tuple[int, int]
    """Size and time of last change, so that a file written anew is opened anew."""
    direct: bool = False
    """Read only the wanted part of each strip. Possible without compression."""

    @classmethod
    def at(cls, path: Path) -> "RasterFile":
        try:
            status = path.stat()
        except OSError as error:
            raise InputError(
                f"{path} cannot be opened: {error.strerror}. Check the path."
            ) from None
        return cls(path.absolute(), (status.st_size, status.st_mtime_ns))


_idle: list[tuple[RasterFile, DatasetReader]] = []
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child would share its parent's position in each file
    os.register_at_fork(after_in_child=_idle.clear)


@contextmanager
def borrowed(file: RasterFile) -> Iterator[DatasetReader]:
    """The open file, for this thread alone. A failure to read becomes an `InputError`."""
    with _lock:
        place = next((i for i in reversed(range(len(_idle))) if _idle[i][0] == file), None)
        dataset = None if place is None else _idle.pop(place)[1]
    if dataset is None:
        dataset = _open(file)
    try:
        # Within an environment GDAL's messages go to the log, not to the terminal.
        with rasterio.Env(**_OPTIONS):
            yield dataset
    except RasterioError as error:
        dataset.close()
        raise damaged(file.path) from error
    with _lock:
        _idle.append((file, dataset))
        oldest = _idle.pop(0)[1] if len(_idle) > _MOST_IDLE else None
    if oldest is not None:
        oldest.close()


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is truncated or damaged. Copy or export it again.")


def _open(file: RasterFile) -> DatasetReader:
    _configure()
    try:
        with rasterio.Env(GTIFF_DIRECT_IO=file.direct, **_OPTIONS):
            return rasterio.open(file.path)
    except RasterioError as error:
        if not os.access(file.path, os.R_OK):
            raise InputError(f"{file.path} cannot be read. Check its permissions.") from error
        raise InputError(
            f"{file.path} is not a raster, or is truncated or damaged. Give an image such as a "
            "GeoTIFF, or a LAS or LAZ point cloud; labels go after --labels."
        ) from error


@cache
def _configure() -> None:
    warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)
    if "GDAL_CACHEMAX" not in os.environ:
        set_gdal_config("GDAL_CACHEMAX", _BLOCK_CACHE_BYTES)
