"""An output folder whose files appear together, and only when all of them are whole."""

import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tussock.errors import InputError, TussockError
from tussock.storage.files import FilePath, check_spared, check_writable
from tussock.storage.work import WorkFolder

_HIDDEN = ".tussock-work"
_OURS = ".made-by-tussock"


@dataclass(frozen=True)
class Workspace:
    staged: Path
    """Where to write the results. They move to the output folder on success."""
    work: Path
    """Outlives an interruption. Name what goes here by a fingerprint, and reuse what is there."""


def check_results(
    output: Path, products: Collection[str], *, overwrite: bool, sources: Iterable[FilePath] = ()
) -> None:
    """Refuse, before any long work, to replace a finished result, or one of the run's `sources`."""
    check_writable(output)
    replaced = _replaced(output, products)
    check_spared(sources, replaced)
    if replaced and not overwrite and not WorkFolder(output / _HIDDEN).publishing.exists():
        raise InputError(f"{replaced[0]} exists already. Choose another -o, or add --overwrite.")


def check_folders(output: Path, names: Iterable[str]) -> None:
    """Refuse, before any long work, to write a folder where one of the user's own lies."""
    if taken := _users_folder(output, names):
        raise InputError(f"{taken} holds files that Tussock did not write. Choose another -o.")


def _users_folder(output: Path, names: Iterable[str]) -> Path | None:
    filled = (path for name in names if (path := output / name).is_dir() and any(path.iterdir()))
    return next((path for path in filled if not (path / _OURS).exists()), None)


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
    check_writable(output)
    folder = WorkFolder(output / _HIDDEN)
    with folder.held(output):
        # Again under the lock, since another run may have finished meanwhile.
        check_results(output, products, overwrite=overwrite)
        space = Workspace(folder.path / "staged", folder.kept)
        shutil.rmtree(space.staged, ignore_errors=True)
        space.staged.mkdir()
        yield space
        _publish(space.staged, output, products)


def _publish(staged: Path, output: Path, products: Collection[str]) -> None:
    results = sorted(staged.iterdir())
    old = _replaced(output, {*products, *(path.name for path in results)})
    if taken := _users_folder(output, (path.name for path in results)):
        raise TussockError(
            f"{taken} holds files that Tussock did not write. Move it away and run the same "
            "command again: the finished work is kept."
        )
    WorkFolder(staged.parent).publishing.touch()
    bin_folder = Path(tempfile.mkdtemp(dir=staged.parent))
    for path in old:
        path.replace(bin_folder / path.name)
    for path in results:
        if path.is_dir():
            (path / _OURS).touch()
        if (output / path.name).is_dir():  # an empty one, which Windows would not replace
            (output / path.name).rmdir()
        path.replace(output / path.name)
