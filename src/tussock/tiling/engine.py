"""Run a pure function over the chunks of grids, keep each result, and assemble them last."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import rasterio

from tussock.arrays import Array
from tussock.grid import Grid, Window
from tussock.progress import track
from tussock.storage.files import whole_file
from tussock.tiling.rasters import RasterOutput, assemble, write_chunk
from tussock.tiling.threads import in_threads

# GDAL's own default is a twentieth of the machine's memory, which it fills.
_GDAL_CACHE_BYTES = 128 << 20


@dataclass(frozen=True)
class Chunk:
    arrays: Mapping[str, Array] = field(default_factory=dict)
    """(bands, height, width) by output name. An output that is absent has no data here."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """Anything to be summed over the run."""


@dataclass(frozen=True)
class Job:
    grid: Grid
    compute: Callable[[Window], Chunk]
    """Depends on nothing but the window, reads its own margin, and pickles."""
    outputs: Mapping[str, RasterOutput]
    chunk_size: int = 1024


@dataclass(frozen=True)
class _ChunkTask:
    job: Job
    window: Window
    folder: Path

    def path(self, ending: str) -> Path:
        window = self.window
        return self.folder / f"{window.row}_{window.col}_{window.height}x{window.width}.{ending}"

    def run(self) -> tuple[list[str], dict[str, int]]:
        """The names of the outputs that have data here, and the counts."""
        # The receipt is written last, so a chunk that has one is whole.
        receipt = self.path("json")
        if not receipt.exists():
            chunk = self.job.compute(self.window)
            self.folder.mkdir(parents=True, exist_ok=True)
            for name, values in chunk.arrays.items():
                write_chunk(self.path(f"{name}.tif"), values, self.job.outputs[name])
            counts = {key: int(count) for key, count in chunk.counts.items()}
            with whole_file(receipt) as partial:
                partial.write_text(json.dumps([list(chunk.arrays), counts]))
        names, counts = json.loads(receipt.read_text())
        return names, counts


def run_jobs(jobs: Sequence[Job], work: Path, description: str) -> Counter[str]:
    """Write every job's outputs, and return the sum of the chunks' counts.

    Finished chunks found in `work` are reused, so its name must be a fingerprint of everything
    that the jobs depend on. One thread reads while another computes or writes.
    """
    tasks = [
        (number, _ChunkTask(job, window, work / str(number)))
        for number, job in enumerate(jobs)
        for window in job.grid.window.split(job.chunk_size)
    ]
    files: dict[tuple[int, str], dict[Window, Path]] = {
        (number, name): {} for number, job in enumerate(jobs) for name in job.outputs
    }
    totals: Counter[str] = Counter()

    def finish(key: tuple[int, str]) -> None:
        number, name = key
        assemble(jobs[number].grid, files[key], jobs[number].outputs[name])

    with rasterio.Env(GDAL_CACHEMAX=_GDAL_CACHE_BYTES):
        with track(description, len(tasks)) as advance:
            receipts = in_threads(_ChunkTask.run, (task for _, task in tasks))
            for (number, task), (names, counts) in zip(tasks, receipts, strict=True):
                for name in names:
                    files[number, name][task.window] = task.path(f"{name}.tif")
                totals.update(counts)
                advance(1)
        with track("Writing", len(files)) as advance:
            for _ in in_threads(finish, files):
                advance(1)
    return totals
