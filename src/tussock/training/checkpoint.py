"""The state of a long run, saved now and then so that a kill loses little."""

import time
from pathlib import Path
from typing import Any

import torch

from tussock.storage.files import whole_file

INTERVAL_SECONDS = 10.0
# A large network is saved less often, so that saving takes no more than this share of the time.
_SAVING_SHARE, _LONGEST_INTERVAL = 0.005, 45.0


class Checkpoint:
    """`path` is named by a fingerprint of the run. With None, nothing is kept."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._next = time.monotonic() + INTERVAL_SECONDS

    def load(self) -> dict[str, Any] | None:
        if self._path is None or not self._path.exists():
            return None
        return torch.load(self._path, map_location="cpu", weights_only=True)

    @property
    def due(self) -> bool:
        return self._path is not None and time.monotonic() >= self._next

    def save(self, state: dict[str, Any]) -> None:
        start = time.monotonic()
        if self._path is not None:
            with whole_file(self._path) as partial:
                torch.save(state, partial)
        affordable = min((time.monotonic() - start) / _SAVING_SHARE, _LONGEST_INTERVAL)
        self._next = time.monotonic() + max(INTERVAL_SECONDS, affordable)
