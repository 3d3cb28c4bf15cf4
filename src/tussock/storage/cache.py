"""Files derived from inputs, made once and kept in the user's cache folder."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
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
                _build(path, build)
    return path


def _build(path: Path, build: Callable[[Path], object]) -> None:
    """In a folder of the entry's own, so that the next attempt clears what a killed one left."""
    folder = path.with_name(f".{path.name}")
    shutil.rmtree(folder, ignore_errors=True)
    try:
        with whole_file(folder / path.name) as partial:
            build(partial)
        (folder / path.name).replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def trim_cache(kind: str, most_bytes: int) -> None:
    """Drop the oldest entries of a kind beyond a size. Files of one fingerprint go together."""
    entries: dict[str, list[tuple[Path, os.stat_result]]] = defaultdict(list)
    for path in (cache_folder() / kind).glob("[!.]*"):
        with suppress(OSError):  # another process may be trimming too
            entries[path.name.partition(".")[0]].append((path, path.stat()))
    kept = 0
    for files in sorted(entries.values(), key=lambda files: -max(s.st_mtime for _, s in files)):
        kept += sum(status.st_size for _, status in files)
        if kept > most_bytes:
            # A graph goes before its weights, so that it is never found without them.
            with suppress(OSError):
                for path, _ in sorted(files, key=lambda file: file[0].suffix, reverse=True):
                    path.unlink()
