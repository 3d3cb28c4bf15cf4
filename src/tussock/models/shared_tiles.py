"""Keep the outputs of a tile that lies across chunks, so that only the first of them runs it."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from tussock.models.predictor import Tile

_KEPT_BYTES = 192 << 20


@dataclass
class _Entry:
    pixels_left: int
    outputs: Tile = field(default_factory=dict)
    running: threading.Lock = field(default_factory=threading.Lock)


class SharedTiles:
    """For one predictor in one precision. It saves time, and never changes a result."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._lock = threading.Lock()

    def take(self, key: Hashable, pixels: int, of: int, run: Callable[[], Tile]) -> Tile:
        """The outputs of a tile, for a chunk that needs `pixels` of the `of` that it covers."""
        with self._lock:
            entry = self._entries.setdefault(key, _Entry(of))
            entry.pixels_left -= pixels
            if entry.pixels_left <= 0:
                del self._entries[key]
        with entry.running:
            entry.outputs = entry.outputs or run()
        size = sum(values.nbytes for values in entry.outputs.values())
        with self._lock:
            while len(self._entries) * size > _KEPT_BYTES:
                del self._entries[next(iter(self._entries))]
        return entry.outputs

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()  # another process starts with none
