"""What a Dask worker is sent, and what it does with it.

A worker imports `tussock` to receive any of this, which turns off the libraries' telemetry before
the parcel is opened.
"""

import io
import os
import pickle
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin, get_worker

import tussock
from tussock.errors import InputError, TussockError
from tussock.storage.cache import cache_folder
from tussock.storage.remote import Url

_opening, _one_at_a_time = threading.Lock(), threading.Lock()


@dataclass(frozen=True)
class Expectation:
    """What a worker must have, to give the results that the client would."""

    version: str
    cache: Path
    files: Mapping[Path, tuple[int, int] | None]
    url: Url | None
    """Any one, to try the worker's connection and certificates."""

    @classmethod
    def of(cls, paths: Iterable[Path]) -> "Expectation":
        given = list(paths)
        files = {path: _state(path) for path in given if path.is_file()}
        url = next((path for path in given if isinstance(path, Url)), None)
        return cls(tussock.__version__, cache_folder().absolute(), files, url)

    def unmet(self) -> str | None:
        if tussock.__version__ != self.version:
            return f"has Tussock {tussock.__version__}. Install {self.version} there."
        for path, state in self.files.items():
            if (found := _state(path)) != state:
                remedy = "Put the inputs on a disk that all machines mount at one path"
                if path.is_relative_to(self.cache):
                    remedy = "Set TUSSOCK_CACHE to a folder that all machines mount at one path"
                return f"{'has another' if found else 'cannot read'} {path}. {remedy}."
        if self.url:
            try:
                self.url.fetch(0, 1)
            except InputError as error:
                return f"finds that {error}"
        return None


class Parcel(WorkerPlugin):
    """A function with all that it holds. The scheduler gives it to workers that join later, too."""

    def __init__(self, function: Callable[[Any], Any], *, alone: bool) -> None:
        packer = _Packer()
        packer.dump(function)
        self.expectation = Expectation.of(packer.paths)
        self._packed, self._alone = packer.file.getvalue(), alone
        self._function: Callable[[Any], Any] | None = None

    def run(self, item: Any) -> Any:
        with _opening:
            if self._function is None:
                if problem := self.expectation.unmet():
                    raise TussockError(f"The worker {get_worker().address} {problem}")
                if self._alone:
                    _use_all_threads()
                self._function, self._packed = pickle.loads(self._packed), b""
        with _one_at_a_time if self._alone else nullcontext():
            return self._function(item)


def run_parcel(name: str, item: bytes) -> Any:
    """The item is packed, so that the scheduler imports nothing to pass it on."""
    parcel = get_worker().plugins[name]
    assert isinstance(parcel, Parcel)
    return parcel.run(pickle.loads(item))


def parcels_left(prefix: str, dask_scheduler: Any) -> list[str]:
    """Those of clients that were killed."""
    names = (name for name in dask_scheduler.worker_plugins if name.startswith(prefix))
    return [name for name in names if name.removeprefix(prefix) not in dask_scheduler.clients]


class _Packer(pickle.Pickler):
    """Makes paths absolute, since a worker has its own folder, and notes them."""

    def __init__(self) -> None:
        self.file = io.BytesIO()
        self.paths: set[Path] = set()
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, Path):
            return NotImplemented
        self.paths.add(obj.absolute())
        return obj.absolute().__reduce__()


def _state(path: Path) -> tuple[int, int] | None:
    """What every machine's view of a shared file, or a faithful copy, agrees on."""
    if not os.access(path, os.R_OK):
        return None
    return path.stat().st_size, int(path.stat().st_mtime)


def _use_all_threads() -> None:
    """Dask holds libraries to one thread, as it expects a task on each of a worker's."""
    import torch

    torch.set_num_threads(get_worker().state.nthreads)
