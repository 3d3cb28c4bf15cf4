"""Mapping with a minimum mapping unit, as a second pass through the tile engine."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import rasterio

from tussock.arrays import UNLABELLED
from tussock.grid import Window
from tussock.labels.classes import ClassTable
from tussock.maps.class_map import ClassMap
from tussock.storage.fingerprint import fingerprint
from tussock.survey.survey import Survey
from tussock.tiling.engine import Chunk, Job, run_jobs
from tussock.tiling.rasters import RasterOutput

_CLEANED = ("map", "confidence")


@dataclass(frozen=True)
class CleanChunk:
    raw: ClassMap
    raw_confidence: Path
    classes: ClassTable
    unit: int
    outputs: Mapping[str, RasterOutput]

    def __call__(self, window: Window) -> Chunk:
        from tussock.maps.cleaning import clean_window

        read = partial(self.raw.indices, classes=self.classes)
        before = read(window)
        if (before == UNLABELLED).all():
            return Chunk()
        after = clean_window(read, self.raw.grid.window, window, self.unit)
        ids = np.array([*(entry.id for entry in self.classes), self.outputs["map"].nodata])
        with rasterio.open(self.raw_confidence) as file:
            confidence = file.read(window=window.ranges)
        changed = after != before
        confidence[:, changed] = 0  # the model did not choose these classes
        arrays = {"map": ids[after][None], "confidence": confidence}
        return Chunk(arrays, {"changed": int(np.count_nonzero(changed))})


def mapping_units(survey: Survey, min_area: float | None) -> list[int] | None:
    """In pixels, for each scene."""
    if not min_area:
        return None
    from tussock.maps.cleaning import unit_in_pixels

    return [unit_in_pixels(min_area, scene.grid) for scene in survey.scenes]


def run_cleaned(
    jobs: Sequence[Job],
    classes: ClassTable,
    units: Sequence[int],
    work: Path,
    scheduler: str | None,
) -> Counter[str]:
    """Run mapping jobs into `work`, and write their maps, cleaned, where they were to go."""
    raw_jobs = []
    for number, job in enumerate(jobs):
        moved = {
            name: replace(job.outputs[name], path=work / "raw" / f"{number}.{name}.tif")
            for name in _CLEANED
        }
        raw_jobs.append(replace(job, outputs={**job.outputs, **moved}))
    counts = run_jobs(raw_jobs, work, "Mapping", scheduler=scheduler)
    cleaning = []  # always on this machine, since it reads the work folder
    for job, raw, unit in zip(jobs, raw_jobs, units, strict=True):
        outputs = {name: job.outputs[name] for name in _CLEANED}
        source = ClassMap.open(raw.outputs["map"].path)
        compute = CleanChunk(source, raw.outputs["confidence"].path, classes, unit, outputs)
        cleaning.append(Job(job.grid, compute, outputs))
    return counts + run_jobs(cleaning, work / fingerprint(units), "Cleaning")
