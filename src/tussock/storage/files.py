"""Single files that appear under their final name only when they are whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tussock.errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a temporary path with the same suffix, and move it to `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_destination(path: Path, *, overwrite: bool) -> None:
    """Refuse, before any long work, a file that exists already or cannot be written."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give -o the name of a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already. Choose another -o, or add --overwrite.")
    check_writable(path.parent)


def check_writable(folder: Path) -> None:
    nearest = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where a folder is needed. Choose another -o.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} cannot be written to. Choose another -o.")
