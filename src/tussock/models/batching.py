"""Run fixed tiles several at a time, where the model gains by that."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Generic, TypeVar

from tussock.grid import Window
from tussock.models.predictor import Runner, Tile

Item = TypeVar("Item")

Claim = Callable[[Window], tuple[Future[Tile], bool]]
"""Where a tile's outputs will be, and whether the caller must put them there."""


@dataclass(frozen=True)
class Batched(Generic[Item]):
    """A runner that is faster on `size` tiles at once. No tile's outputs depend on the others."""

    one: Callable[[Item], Tile]
    many: Callable[[Sequence[Item]], Sequence[Tile]]
    size: int

    def __call__(self, item: Item) -> Tile:
        return self.one(item)

    def after(self, prepare: Callable[[Tile], Item]) -> "Batched[Tile]":
        """The same, for tiles that first pass through `prepare`."""
        return Batched(
            lambda tile: self.one(prepare(tile)),
            lambda tiles: self.many([prepare(tile) for tile in tiles]),
            self.size,
        )


def batched(run: Runner) -> Batched[Tile]:
    return run if isinstance(run, Batched) else Batched(run, lambda t: list(map(run, t)), 1)


def in_batches(
    tiles: Sequence[Window], cut: Callable[[Window], Tile], run: Runner, claim: Claim | None
) -> Iterator[Tile]:
    """Each tile's outputs, in order. `cut` gives a tile's inputs."""
    run = batched(run)
    awaited: list[Future[Tile]] = []
    own: dict[Window, Future[Tile]] = {}
    for tile in tiles:
        outputs, is_own = claim(tile) if claim else (Future(), True)
        awaited.append(outputs)
        if is_own:
            own[tile] = outputs
        if len(own) < run.size and tile != tiles[-1]:
            continue
        # A chunk settles all that it claimed before it waits, so two never wait for each other.
        try:
            found = run.many([cut(tile) for tile in own]) if own else ()
        except BaseException as error:
            for outputs in own.values():
                outputs.set_exception(error)
            raise
        for outputs, values in zip(own.values(), found, strict=True):
            outputs.set_result(values)
        yield from (outputs.result() for outputs in awaited)
        awaited, own = [], {}
