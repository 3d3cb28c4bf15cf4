"""Open files, lent to one thread at a time and kept few."""

import atexit
import logging
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import rasterio
from rasterio.io import DatasetReader

from tussock.errors import InputError, TussockError
from tussock.storage.fingerprint import Version, fingerprint, version_of
from tussock.storage.gdal import GDAL_FAILURES, configure_gdal
from tussock.storage.remote import TIMEOUT_SECONDS, Url, authorities, without_secrets

_MOST_IDLE = 48
_OPTIONS = {
    # Listing a folder of thousands of scenes takes longer than opening one.
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",
    # That shortcut takes a truncated PNG for whole.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
}
_REMOTE_OPTIONS = {
    # Nothing is asked for but the file itself, and only by GET, which is what a link is signed for.
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "CPL_VSIL_CURL_USE_HEAD": "NO",
    "GDAL_HTTP_MAX_RETRY": 4,
    "GDAL_HTTP_RETRY_DELAY": 1,
    "GDAL_HTTP_TIMEOUT": 5 * TIMEOUT_SECONDS,
}


@dataclass(frozen=True)
class RasterFile:
    path: Path
    version: Version
    """So that a file written anew is opened anew."""
    direct: bool = False
    """Read only the wanted part of each strip. Possible without compression."""

    @classmethod
    def at(cls, path: Path) -> "RasterFile":
        try:
            return cls(path.absolute(), version_of(path))
        except OSError as error:
            raise InputError(
                f"{without_secrets(str(path))} cannot be opened: {error.strerror}. Check the path."
            ) from None

    @property
    def options(self) -> dict[str, object]:
        if not isinstance(self.path, Url):
            return {**_OPTIONS}
        trusted = authorities()
        return {**_REMOTE_OPTIONS, **({"GDAL_CURL_CA_BUNDLE": trusted} if trusted else {})}


_idle: list[tuple[RasterFile, DatasetReader]] = []
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child would share its parent's position in each file
    os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _close_idle() -> None:
    """rasterio prints an error for each file that is still open while Python shuts down."""
    while _idle:
        _idle.pop()[1].close()


@contextmanager
def borrowed(file: RasterFile) -> Iterator[DatasetReader]:
    """The open file, for this thread alone. A failure to read becomes an `InputError`."""
    with _lock:
        alike = (i for i, (other, _) in enumerate(_idle) if other.version == file.version)
        place = max((i for i in alike if _idle[i][0] == file), default=None)  # paths compare slowly
        dataset = None if place is None else _idle.pop(place)[1]
    if dataset is None:
        dataset = _open(file)
    try:
        # Within an environment GDAL's messages go to the log, not to the terminal.
        with rasterio.Env(**file.options):
            yield dataset
    except GDAL_FAILURES as error:
        dataset.close()
        if isinstance(file.path, Url):
            raise _unreachable(file.path) from None  # GDAL's message holds the signature
        _check_still_there(file.path)
        raise damaged(file.path) from error
    with _lock:
        _idle.append((file, dataset))
        oldest = _idle.pop(0)[1] if len(_idle) > _MOST_IDLE else None
    if oldest is not None:
        oldest.close()


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is truncated or damaged. Copy or export it again.")


def _open(file: RasterFile) -> DatasetReader:
    configure_gdal()
    if isinstance(file.path, Url):
        return _open_remote(file, file.path)
    try:
        with rasterio.Env(GTIFF_DIRECT_IO=file.direct, **file.options):
            return rasterio.open(file.path)
    except GDAL_FAILURES as error:
        _check_still_there(file.path)
        if not os.access(file.path, os.R_OK):
            raise InputError(f"{file.path} cannot be read. Check its permissions.") from error
        raise InputError(
            f"{file.path} is not a raster, or is truncated or damaged. Give an image such as a "
            "GeoTIFF, or a LAS or LAZ point cloud; labels go after --labels."
        ) from error


def _open_remote(file: RasterFile, url: Url) -> DatasetReader:
    """Only as a GeoTIFF, since other formats can lead on to further files and hosts."""
    for name in ("rasterio._env", "rasterio._err"):
        logging.getLogger(name).addFilter(_drop_queries)
    # GDAL remembers pieces by their address, and never sends what follows the #.
    address = f"/vsicurl/{url.address}#{fingerprint(file.version)}"
    try:
        with rasterio.Env(**file.options):
            return rasterio.open(address, driver="GTiff")
    except GDAL_FAILURES:
        raise _unreachable(url) from None


def _drop_queries(record: logging.LogRecord) -> bool:
    """GDAL names the file with its signature, in whatever log a Python user has set up."""
    record.msg, record.args = re.sub(r"\?\S+", "", record.getMessage()), None
    return True


def _check_still_there(path: Path) -> None:
    """No `InputError`, which would discard the work of a long run."""
    if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises on a dead share)
        raise TussockError(
            f"{path} has gone since the run began, as when a drive is disconnected. Put it back, "
            "and run the same command again: the finished work is kept."
        )


def _unreachable(url: Url) -> TussockError:
    """No `InputError`, which would discard the work of a long run."""
    return TussockError(
        f"{url} could not be read to the end: the connection broke, the link expired, or the file "
        "is damaged. Run the same command again, with a fresh link if it is signed."
    )
