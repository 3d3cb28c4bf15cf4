"""Run a pure function over the chunks of grids, keep each result, and assemble them last."""

import json
import logging
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from tussock.arrays import Array
from tussock.grid import Grid, Window
from tussock.progress import track
from tussock.storage.files import publish
from tussock.storage.fingerprint import fingerprint
from tussock.tiling.cluster import on_cluster
from tussock.tiling.rasters import RasterOutput, assemble, packed
from tussock.tiling.threads import in_threads


@dataclass(frozen=True)
class Chunk:
    arrays: Mapping[str, Array] = field(default_factory=dict)
    """(bands, height, width) by output name. An output that is absent has no data here."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """Anything to be summed over the run."""
    files: Mapping[Path, bytes] = field(default_factory=dict)
    """Small files to keep, such as a preview. A chunk may run on a machine with another disk."""


@dataclass(frozen=True)
class Job:
    grid: Grid
    compute: Callable[[Window], Chunk]
    """Depends on nothing but the window, reads its own margin, writes nothing, and pickles."""
    outputs: Mapping[str, RasterOutput]
    chunk_size: int = 1024


_Place = tuple[int, Window]
"""The number of a job, and a window of its grid."""


@dataclass(frozen=True)
class _Packed:
    rasters: dict[str, bytes]
    counts: dict[str, int]
    files: dict[Path, bytes]


@dataclass(frozen=True)
class _Receipt:
    checksums: dict[str, int]
    """Of each output that has data in the chunk."""
    counts: dict[str, int]


@dataclass(frozen=True)
class _Store:
    folder: Path

    def path(self, place: _Place, ending: str) -> Path:
        number, window = place
        name = f"{window.row}_{window.col}_{window.height}x{window.width}.{ending}"
        return self.folder / str(number) / name

    def save(self, place: _Place, chunk: _Packed) -> _Receipt:
        rasters = {self.path(place, f"{name}.tif"): data for name, data in chunk.rasters.items()}
        checksums = {name: zlib.crc32(data) for name, data in chunk.rasters.items()}
        receipt = _Receipt(checksums, chunk.counts)
        last = {self.path(place, "json"): json.dumps(vars(receipt)).encode()}
        for path, data in (rasters | chunk.files | last).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        return receipt

    def find(self, place: _Place) -> _Receipt | None:
        """A chunk counts as finished only if every byte of it reached the disk."""
        try:
            receipt = _Receipt(**json.loads(self.path(place, "json").read_bytes()))
            whole = all(
                zlib.crc32(self.path(place, f"{name}.tif").read_bytes()) == checksum
                for name, checksum in receipt.checksums.items()
            )
        except (FileNotFoundError, ValueError, TypeError):
            return None
        return receipt if whole else None


def run_jobs(
    jobs: Sequence[Job], work: Path, description: str, *, scheduler: str | None = None
) -> Counter[str]:
    """Write every job's outputs, and return the sum of the chunks' counts.

    Finished chunks found in `work` are reused, so its name must be a fingerprint of everything
    that the jobs depend on. The others run on this machine's cores, or on a Dask `scheduler`.
    """
    store = _Store(work)
    places = [
        (number, window)
        for number, job in enumerate(jobs)
        for window in job.grid.window.split(job.chunk_size)
    ]
    receipts = {place: receipt for place in places if (receipt := store.find(place))}
    if receipts:
        logging.getLogger(__name__).info(
            f"{description}: {len(receipts):,} of {len(places):,} chunks were done already."
        )
    if wanted := [place for place in places if place not in receipts]:
        with track(description, len(wanted)) as advance:
            for place, receipt in _computed(jobs, wanted, store, scheduler):
                receipts[place] = receipt
                advance(1)

    files: dict[tuple[int, str], dict[Window, Path]] = {
        (number, name): {} for number, job in enumerate(jobs) for name in job.outputs
    }
    totals: Counter[str] = Counter()
    for place in places:
        totals.update(receipts[place].counts)
        for name in receipts[place].checksums:
            files[place[0], name][place[1]] = store.path(place, f"{name}.tif")

    def finish(key: tuple[int, str]) -> None:
        number, name = key
        _deliver(jobs[number].grid, files[key], jobs[number].outputs[name], work / str(number))

    with track("Writing", len(files)) as advance:
        for _ in in_threads(finish, files):
            advance(1)
    return totals


def _computed(
    jobs: Sequence[Job], places: Sequence[_Place], store: _Store, scheduler: str | None
) -> Iterator[tuple[_Place, _Receipt]]:
    compute = partial(_compute, tuple(jobs))
    if scheduler is None:
        return in_threads(lambda place: (place, store.save(place, compute(place))), places)
    chunks = on_cluster(scheduler, compute, places)
    return ((place, store.save(place, chunk)) for place, chunk in chunks)


def _compute(jobs: Sequence[Job], place: _Place) -> _Packed:
    job = jobs[place[0]]
    chunk = job.compute(place[1])
    rasters = {name: packed(values, job.outputs[name]) for name, values in chunk.arrays.items()}
    counts = {key: int(count) for key, count in chunk.counts.items()}
    return _Packed(rasters, counts, dict(chunk.files))


def _deliver(grid: Grid, chunks: Mapping[Window, Path], output: RasterOutput, work: Path) -> None:
    kept = work / f"{fingerprint(repr(output))}.tif"
    if not kept.exists():
        assemble(grid, chunks, replace(output, path=kept))
    publish(kept, output.path)
