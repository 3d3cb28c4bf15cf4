"""A hidden folder beside an output, which one run holds, and which outlives an interruption."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from filelock import FileLock, Timeout

from tussock.errors import InputError
from tussock.storage.full_disk import explaining_full_disk


@dataclass(frozen=True)
class WorkFolder:
    path: Path

    @property
    def kept(self) -> Path:
        """Name what goes here by a fingerprint, and reuse what is there."""
        return self.path / "work"

    @property
    def publishing(self) -> Path:
        """Exists from when results start to take their final names, so the run may be repeated."""
        return self.path / "publishing"

    @contextmanager
    def held(self, output: Path) -> Iterator[None]:
        """The folder goes on success, and when bad input stops a first attempt."""
        with explaining_full_disk(f"making {output}"), self._locked(output):
            # A killed run may have left gigabytes of a file that was never finished.
            for path in self.kept.rglob(".*.partial*"):
                path.unlink()
            yield

    @contextmanager
    def _locked(self, output: Path) -> Iterator[None]:
        parents = (self.path, *self.path.parents)
        created = [self.path, *takewhile(lambda folder: not folder.exists(), parents[1:])]
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / "lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is writing to {output}. Wait for it, or choose another -o."
            ) from None
        worth_keeping, had_work = True, self._has_work()
        try:
            self.kept.mkdir(exist_ok=True)
            yield
            worth_keeping = False
        except InputError:
            worth_keeping = had_work
            raise
        finally:
            if not (worth_keeping and self._has_work()):
                self._empty()
            lock.release()
            with suppress(OSError):  # only an empty folder can be removed
                for folder in created:
                    folder.rmdir()

    def _has_work(self) -> bool:
        return self.publishing.exists() or any(path.is_file() for path in self.kept.rglob("*"))

    def _empty(self) -> None:
        """Under the lock, so that the next run never loses work to it."""
        for path in sorted(self.path.iterdir(), key=Path.is_file):
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                with suppress(OSError):  # Windows removes the lock on release instead
                    path.unlink()
