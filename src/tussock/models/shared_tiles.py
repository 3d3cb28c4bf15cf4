"""Keep the outputs of a tile that lies across chunks, so that only the first of them runs it."""

import threading
from collections.abc import Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tussock.grid import Window
from tussock.models.batching import Claim
from tussock.models.predictor import Tile
from tussock.survey.survey import Scene

_KEPT_BYTES = 192 << 20


@dataclass
class _Entry:
    pixels_left: int
    outputs: Future[Tile] = field(default_factory=Future)

    @property
    def size(self) -> int:
        held = self.outputs.done() and not self.outputs.exception()
        return sum(values.nbytes for values in self.outputs.result().values()) if held else 0


class SharedTiles:
    """For one predictor in one precision. It saves time, and never changes a result."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._lock = threading.Lock()

    def claims(self, scene: Scene, chunk: Window) -> Claim:
        return partial(self._claim, scene, chunk)

    def _claim(self, scene: Scene, chunk: Window, tile: Window) -> tuple[Future[Tile], bool]:
        key, entries = (scene.id, tile), self._entries
        with self._lock:
            if entries and len(entries) * entries[oldest := next(iter(entries))].size > _KEPT_BYTES:
                del entries[oldest]
            is_first = key not in entries
            entry = entries.setdefault(key, _Entry(_common_pixels(tile, scene.grid.window)))
            entry.pixels_left -= _common_pixels(tile, chunk)
            if entry.pixels_left <= 0:
                del entries[key]
        return entry.outputs, is_first

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()  # another process starts with none


def _common_pixels(first: Window, second: Window) -> int:
    common = first.intersection(second)
    return common.height * common.width if common else 0
