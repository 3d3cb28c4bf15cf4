"""Short names for inputs and settings, so that saved work is reused only for the same job."""

import hashlib
import json
from pathlib import Path

from tussock import __version__


def fingerprint(*parts: object) -> str:
    """A digest of JSON-like values. A `Path` counts with its size and time of last change."""
    text = json.dumps([__version__, parts], default=_describe, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _describe(value: object) -> object:
    if isinstance(value, Path):
        status = value.stat()
        return [str(value.resolve()), status.st_size, status.st_mtime_ns]
    return repr(value)
