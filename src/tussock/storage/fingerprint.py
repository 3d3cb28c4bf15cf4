"""Short names for inputs and settings, so that saved work is reused only for the same job."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from tussock import __version__
from tussock.errors import InputError
from tussock.storage.remote import Url

_PIECES, _PIECE_BYTES = 32, 2**16


class Version(NamedTuple):
    """Differs whenever a file has been written anew."""

    size: int
    stamp: str


def fingerprint(*parts: object) -> str:
    """A digest of JSON-like values. A `Path` counts with its version."""
    text = json.dumps([__version__, parts], default=_describe, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def version_of(path: Path) -> Version:
    if isinstance(path, Url):
        head = path.fetch(0, _PIECE_BYTES)
        if not head.content.startswith((b"II", b"MM")):
            raise InputError(f"{path} is not a GeoTIFF, which a URL must be. Download it.")
        return Version(head.file_size, head.stamp + hashlib.sha256(head.content).hexdigest())
    status = path.stat()
    # Copying and unpacking set the time of writing to anything, but not the time of change.
    return Version(status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}")


def content_digest(path: Path) -> bytes:
    """Of pieces from all through a file. It is the same for a copy, wherever that lies."""
    size = version_of(path).size
    digest = hashlib.sha256(str(size).encode())
    for start in range(0, size, max(_PIECE_BYTES, size // _PIECES)):
        if isinstance(path, Url):
            digest.update(path.fetch(start, _PIECE_BYTES).content)
        else:
            with path.open("rb") as file:
                file.seek(start)
                digest.update(file.read(_PIECE_BYTES))
    return digest.digest()


def _describe(value: object) -> object:
    if isinstance(value, Path):
        return [str(value.resolve()), *version_of(value)]
    return repr(value)
