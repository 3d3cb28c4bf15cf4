"""Tasks on the workers of a dask.distributed scheduler. This side needs no extra to import."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tussock.errors import InputError

if TYPE_CHECKING:
    from tussock.tiling.dask_client import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")


def check_scheduler(address: str | None, files: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, a scheduler that cannot be used on these files."""
    if address is not None:
        with _connect(address) as cluster:
            cluster.check_workers(files)


def on_cluster(
    address: str, function: Callable[[Item], Result], items: Iterable[Item], *, alone: bool = False
) -> Iterator[tuple[Item, Result]]:
    """Results as they finish. `function` travels to each worker once, however much it holds.

    With `alone`, a worker takes one item at a time.
    """
    with _connect(address) as cluster:
        yield from cluster.run(function, items, alone=alone)


def _connect(address: str) -> "Cluster":
    try:
        from tussock.tiling.dask_client import Cluster
    except ModuleNotFoundError:
        raise InputError(
            "--scheduler needs Dask. Install it with: pip install 'tussock[cluster]'"
        ) from None
    return Cluster(address)
