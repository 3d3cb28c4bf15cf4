"""Single files that appear under their final name only when they are whole."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tussock.errors import InputError
from tussock.storage.full_disk import noticing_full_disk
from tussock.storage.remote import refuse_url

FilePath = str | os.PathLike[str]


def paths_in(given: object) -> list[str]:
    """Of an argument that may be one or many, and may hold tables and numbers too."""
    values = given if isinstance(given, list | tuple) else [given]
    return [os.fspath(each) for each in values if isinstance(each, str | os.PathLike)]


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a temporary path with the same suffix, and move it to `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    try:
        with noticing_full_disk(partial):
            yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def publish(kept: Path, path: Path) -> None:
    """Give finished work its final name. It keeps the old one too, for a run that is continued."""
    path.parent.mkdir(parents=True, exist_ok=True)
    second = kept.with_suffix(".published")
    second.unlink(missing_ok=True)
    try:
        second.hardlink_to(kept)
    except OSError:  # FAT and some shares give a file one name only
        second = kept
    second.replace(path)


def check_destination(path: Path, *, overwrite: bool, sources: Iterable[FilePath] = ()) -> None:
    """Refuse, before any long work, a file that exists already or cannot be written."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give -o the name of a file.")
    check_spared(sources, [path] if path.exists() else [])
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already. Choose another -o, or add --overwrite.")
    check_writable(path.parent)


def check_spared(sources: Iterable[FilePath], replaced: Iterable[Path]) -> None:
    """No option lets a run replace a file that it reads."""
    paths = {path.resolve() for path in replaced}
    for source in sources if paths else ():
        if (real := Path(source).resolve()) in paths or not paths.isdisjoint(real.parents):
            raise InputError(f"{source} would be replaced by this run's result. Choose another -o.")


def check_writable(folder: Path) -> None:
    refuse_url(folder)
    nearest = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where a folder is needed. Choose another -o.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} cannot be written to. Choose another -o.")
