"""An output folder whose files appear together, and only when all of them are whole."""

import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from filelock import FileLock, Timeout

from tussock.errors import InputError, TussockError
from tussock.storage.files import check_writable

_HIDDEN = ".tussock-work"
_OURS = ".made-by-tussock"


@dataclass(frozen=True)
class Workspace:
    staged: Path
    """Where to write the results. They move to the output folder on success."""
    work: Path
    """Outlives an interruption. Name what goes here by a fingerprint, and reuse what is there."""


def check_results(
    output: Path, products: Collection[str], *, overwrite: bool, sources: Iterable[str] = ()
) -> None:
    """Refuse, before any long work, to replace a finished result, or one of the run's `sources`."""
    check_writable(output)
    replaced = _replaced(output, products)
    for source, path in product(sources, replaced):
        if Path(source).resolve().is_relative_to(path.resolve()):
            raise InputError(f"{source} would be replaced by this run's result. Choose another -o.")
    if replaced and not overwrite and not (output / _HIDDEN / "publishing").exists():
        raise InputError(f"{replaced[0]} exists already. Choose another -o, or add --overwrite.")


def _replaced(output: Path, products: Collection[str]) -> list[Path]:
    """A folder of the user's own that happens to share a product's name is never among them."""
    paths = (output / name for name in products)
    return [path for path in paths if path.is_file() or (path / _OURS).exists()]


@contextmanager
def result_folder(
    output: Path, products: Collection[str], *, overwrite: bool
) -> Iterator[Workspace]:
    """Stage results, then publish them in `output`.

    `products` names every file or folder that the command can write there. Those of an earlier
    run go, so that an old table never sits beside a new map. Nothing else is touched.
    """
    check_results(output, products, overwrite=overwrite)
    created = not output.exists()
    hidden = output / _HIDDEN
    space = Workspace(hidden / "staged", hidden / "work")
    space.work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(hidden / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another run is writing to {output}. Wait for it, or choose another -o."
        ) from None
    worth_resuming = True
    try:
        shutil.rmtree(space.staged, ignore_errors=True)
        space.staged.mkdir()
        had_work = any(space.work.iterdir())
        try:
            yield space
        except InputError:
            worth_resuming = had_work
            raise
        _publish(space.staged, output, products)
        worth_resuming = False
    finally:
        lock.release()
        if not worth_resuming:
            shutil.rmtree(hidden, ignore_errors=True)
            if created:
                with suppress(OSError):  # only an empty folder can be removed
                    output.rmdir()


def _publish(staged: Path, output: Path, products: Collection[str]) -> None:
    results = sorted(staged.iterdir())
    old = _replaced(output, {*products, *(path.name for path in results)})
    for taken in (output / path.name for path in results):
        if taken.exists() and taken not in old and any(taken.iterdir()):
            raise TussockError(
                f"{taken} holds files that Tussock did not write. Move it away and run the same "
                "command again: the finished work is kept."
            )
    (staged.parent / "publishing").touch()
    bin_folder = Path(tempfile.mkdtemp(dir=staged.parent))
    for path in old:
        path.replace(bin_folder / path.name)
    for path in results:
        if path.is_dir():
            (path / _OURS).touch()
        path.replace(output / path.name)
