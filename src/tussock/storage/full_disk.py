"""Noticing a full disk, and saying what to do about it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SPARE_BYTES = 2**16
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class FullDiskError(OSError):
    def __str__(self) -> str:
        return str(self.strerror)


@contextmanager
def noticing_full_disk(path: Path) -> Iterator[None]:
    """Raise the system's own error if a file, or a folder's largest, is left no room to grow.

    GDAL says nothing of a write that fails as it closes a file. It, numpy, PyTorch and OpenVINO
    give no cause for others. So the block must delete nothing that it wrote.
    """
    try:
        yield
    finally:
        if path.is_dir():
            files = filter(Path.is_file, path.rglob("*"))
            _grow(max(files, key=lambda file: file.stat().st_size, default=path / ".spare"))
        elif path.is_file():
            _grow(path)


def _grow(path: Path) -> None:
    with path.open("ab") as file:
        size = file.tell()
        file.write(bytes(_SPARE_BYTES))
        file.truncate(size)


@contextmanager
def explaining_full_disk(doing: str, remedy: str = "Free some space") -> Iterator[None]:
    """The innermost explanation stands, since it knows which disk is meant."""
    try:
        yield
    except OSError as error:
        if error.errno not in _FULL or isinstance(error, FullDiskError):
            raise
        raise FullDiskError(
            error.errno,
            f"{error.strerror}, while {doing}. {remedy} and run the same command again: the "
            "finished work is kept.",
        ) from error
