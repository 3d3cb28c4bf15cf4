"""An output folder whose files appear together, and only when all of them are whole."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from tussock.errors import InputError
from tussock.storage.files import check_writable

_HIDDEN = ".tussock-work"


@dataclass(frozen=True)
class Workspace:
    staged: Path
    """Where to write the results. They move to the output folder on success."""
    work: Path
    """Outlives an interruption. Name what goes here by a fingerprint, and reuse what is there."""


def check_results(output: Path, products: Collection[str], *, overwrite: bool) -> None:
    """Refuse, before any long work, to replace a finished result."""
    check_writable(output)
    if overwrite or (output / _HIDDEN / "publishing").exists():
        return
    for name in products:
        if (output / name).exists():
            raise InputError(
                f"{output / name} exists already. Choose another -o, or add --overwrite."
            )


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
    (staged.parent / "publishing").touch()
    replaced = staged.parent / "replaced"
    shutil.rmtree(replaced, ignore_errors=True)
    replaced.mkdir()
    for name in products:
        if (output / name).exists():
            (output / name).replace(replaced / name)
    for path in sorted(staged.iterdir()):
        path.replace(output / path.name)
