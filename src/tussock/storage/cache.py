"""Files derived from inputs, made once and kept in the user's cache folder."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tussock.storage.claims import claim, claimed
from tussock.storage.full_disk import explaining_full_disk, noticing_full_disk

_GB = 10**9
IDLE_BYTES = {
    "heights": 10 * _GB,
    "series": 10 * _GB,
    "tiled": 10 * _GB,
    "networks": 2 * _GB,
    "training": 2 * _GB,
    "alignment": _GB // 1000,
}
"""For each kind of entry, how much is kept of those that no process is using."""

# The cache may be any folder of the user's, so nothing under another name is ever removed.
# Twenty digits are far more likely the user's time stamp, to the microsecond, than a fingerprint.
_ENTRY = re.compile(r"\.?(?!\d{20})([0-9a-f]{20})(\.|$)")


def cache_folder() -> Path:
    """`TUSSOCK_CACHE`, or the platform's place for caches."""
    return Path(os.environ.get("TUSSOCK_CACHE") or user_cache_path("tussock", appauthor=False))


def cached_file(name: str, build: Callable[[Path], object]) -> Path:
    """The cached file `name`, which `build` writes if it is absent.

    `name` is `kind/fingerprint.suffix`, where the fingerprint covers all that `build` reads.
    `build` may leave working files beside its path. No one trims the file while this process runs.
    """
    path = cache_folder() / name
    _use(path)
    if not path.exists():
        remedy = "Free some space there, or set TUSSOCK_CACHE to a folder on another disk,"
        with explaining_full_disk(f"writing to the cache in {cache_folder()}", remedy):
            _trim_once(path.parent)
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    _build(path, build)
    return path


def cached_folder(name: str) -> Path:
    """A place, `kind/fingerprint`, for work that an interrupted run leaves to the next."""
    path = cache_folder() / name
    _use(path)
    _trim_once(path.parent)
    return path


def _build(path: Path, build: Callable[[Path], object]) -> None:
    """In a folder of the entry's own, so that the next attempt clears what a killed one left."""
    folder = path.with_name(f".{path.name}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    try:
        with noticing_full_disk(folder):
            build(folder / path.name)
        (folder / path.name).replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@cache
def _use(path: Path) -> None:
    """The time of use goes on a file of its own, since an entry's time is part of its version."""
    key = path.name.partition(".")[0]
    with suppress(OSError):  # a cache that is full or read-only still serves what it holds
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name(f"{key}.used").touch()
        claim(path.parents[1], key)


@cache
def _trim_once(folder: Path) -> None:
    """Whatever this process adds later is in use, so once is enough."""
    with suppress(OSError):
        trim(folder)


def trim(folder: Path) -> None:
    """Drop the idle entries of a kind that lie wholly beyond its limit, by their last use."""
    with claimed(folder.parent) as in_use:
        entries: dict[str, list[Path]] = defaultdict(list)
        for path in folder.glob("*"):
            if (named := _ENTRY.match(path.name)) and named[1] not in in_use:
                if path.name.startswith("."):
                    with suppress(OSError), FileLock(folder / f"{path.name[1:]}.lock", timeout=0):
                        _remove(path)  # what a killed build left
                else:
                    entries[named[1]].append(path)
        kept = 0
        for paths in sorted(entries.values(), key=_last_use, reverse=True):
            size = sum(file.stat().st_size for path in paths for file in _files_in(path))
            if kept >= IDLE_BYTES[folder.name] or not size:
                # A graph goes before its weights, so that it is never found without them.
                with suppress(OSError):
                    for path in sorted(paths, key=lambda path: path.suffix, reverse=True):
                        _remove(path)
            kept += size


def _last_use(paths: list[Path]) -> float:
    return max(path.stat().st_mtime for path in paths)


def _files_in(path: Path) -> list[Path]:
    return list(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink()
