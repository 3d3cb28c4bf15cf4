"""Files derived from inputs, made once and kept in the user's cache folder."""

import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tussock.storage.files import whole_file


def cache_folder() -> Path:
    """`TUSSOCK_CACHE`, or the platform's place for caches. It is safe to delete."""
    return Path(os.environ.get("TUSSOCK_CACHE") or user_cache_path("tussock", appauthor=False))


def cached_file(name: str, build: Callable[[Path], object]) -> Path:
    """The cached file `name`, which `build` writes if it is absent.

    `name` is `kind/fingerprint.suffix`, where the fingerprint covers all that `build` reads.
    """
    path = cache_folder() / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                with whole_file(path) as partial:
                    build(partial)
    return path
