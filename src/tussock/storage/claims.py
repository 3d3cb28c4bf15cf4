"""Which entries of a cache the running processes use.

Each process lists them in a file, beside a lock that it holds until it ends, however it ends.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

_held: list[FileLock] = []


def claim(cache_folder: Path, entry: str) -> None:
    """Claim first, then look: the entry is either gone already, or stays."""
    with _turn(cache_folder) as folder, _own_list(folder).open("a", encoding="utf-8") as file:
        print(entry, file=file)


@contextmanager
def claimed(cache_folder: Path) -> Iterator[set[str]]:
    """No claim is added within the block."""
    with _turn(cache_folder) as folder:
        yield {entry for path in _living(folder) for entry in path.read_text("utf-8").split()}


@contextmanager
def _turn(cache_folder: Path) -> Iterator[Path]:
    folder = cache_folder / "in-use"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "turn"):
        yield folder


@cache
def _own_list(folder: Path) -> Path:
    _living(folder)
    path = folder / f"{uuid.uuid4().hex}.claims"
    _held.append(FileLock(path.with_suffix(".lock"), thread_local=False))
    _held[-1].acquire()
    return path


def _living(folder: Path) -> list[Path]:
    """The lists of processes that have ended are removed."""
    living = []
    for path in folder.glob("*.claims"):
        try:
            with FileLock(path.with_suffix(".lock"), timeout=0):
                path.unlink()
            path.with_suffix(".lock").unlink(missing_ok=True)
        except (Timeout, PermissionError):  # another user's may be running, for all one can tell
            living.append(path)
    return living
