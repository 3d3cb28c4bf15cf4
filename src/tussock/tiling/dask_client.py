"""The client's side of a run on Dask: a few tasks in flight for each worker, and clear failures."""

import logging
import pickle
import queue
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from distributed import Client, Future, KilledWorker
from distributed.comm import CommClosedError

from tussock.errors import InputError, TussockError
from tussock.tiling.dask_worker import Expectation, Parcel, parcels_left, run_parcel

_CONNECTING_SECONDS = 10
WAITING_SECONDS = 60
_PREFIX = "tussock-"
_AGAIN = "Then run the same command again: the finished work is kept."


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        try:
            if not re.fullmatch(r"(\w+://)?[^/]+:\d+", address):
                raise ValueError(address)
            self._client = Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError):
            raise InputError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler` and give "
                "the tcp://HOST:PORT that it prints, or leave out --scheduler."
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with suppress(OSError):
            self._client.close()
        if isinstance(error, KilledWorker):
            raise TussockError(
                "Several workers died on the same task, most likely for lack of memory. Give each "
                f"more, or fewer threads. {_AGAIN}"
            ) from error
        if isinstance(error, CancelledError | CommClosedError):
            raise TussockError(
                f"The scheduler at {self._address} has gone. Start it again. {_AGAIN}"
            ) from error

    def check_workers(self, files: Iterable[Path]) -> None:
        self._check(Expectation.of(path.absolute() for path in files))

    def run(
        self, function: Callable[[Any], Any], items: Iterable[Any], *, alone: bool
    ) -> Iterator[tuple[Any, Any]]:
        parcel, name = Parcel(function, alone=alone), _PREFIX + self._client.id
        self._check(parcel.expectation)
        self._client.register_plugin(parcel, name)
        del parcel
        try:
            yield from self._results(name, deque(items), alone)
        finally:
            if self._client.status == "running":
                with suppress(OSError):
                    self._client.unregister_worker_plugin(name)

    def _check(self, expectation: Expectation) -> None:
        self._workers(InputError)
        try:
            for name in self._client.run_on_scheduler(parcels_left, _PREFIX):
                with suppress(ValueError):  # another client was quicker
                    self._client.unregister_worker_plugin(name)
            problems = self._client.run(Expectation.unmet, expectation)
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"The cluster at {self._address} cannot load Tussock ({error}). Install the same "
                "tussock[cluster] for the scheduler and every worker."
            ) from None
        for worker, problem in problems.items():
            if problem:
                raise InputError(f"The worker {worker} {problem}")

    def _workers(self, failure: type[TussockError]) -> dict[str, int]:
        """Each worker's threads. It waits a while for the first."""
        deadline = time.monotonic() + WAITING_SECONDS
        if not (workers := self._client.nthreads()):
            logging.getLogger(__name__).info("Waiting for a worker.")
        while not workers and time.monotonic() < deadline:
            time.sleep(0.5)
            workers = self._client.nthreads()
        if not workers:
            raise failure(
                f"The scheduler has no workers. Start some with `dask worker {self._address}`, "
                "and run the same command again."
            )
        return workers

    def _results(self, name: str, waiting: deque[Any], alone: bool) -> Iterator[tuple[Any, Any]]:
        running: dict[Future, tuple[Any, str | None]] = {}
        finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        while waiting or running:
            if self._client.status != "running":
                raise CancelledError
            workers = self._workers(TussockError)
            # Results stay on the workers until they are fetched, so few tasks may run ahead.
            places: list[str | None] = [None] * (2 * sum(workers.values()) - len(running))
            if alone:
                places = list(workers.keys() - {worker for _, worker in running.values()})
            for worker in places[: len(waiting)]:
                item = waiting.popleft()
                where = {"workers": worker, "allow_other_workers": True} if worker else {}
                task = self._client.submit(
                    run_parcel, name, pickle.dumps(item), pure=False, **where
                )
                running[task] = item, worker
                task.add_done_callback(finished.put)
            with suppress(queue.Empty):
                for _ in range(1 + finished.qsize() // 2):
                    task = finished.get(timeout=1)
                    result = task.result()
                    task.release()
                    yield running.pop(task)[0], result
