"""What was understood of the inputs, and why, in a form to show."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tussock.arrays import Floats
from tussock.grid import Grid
from tussock.survey.parts import Part
from tussock.survey.placing import cover
from tussock.survey.planning import ScenePlan

# A map's chunks, its overviews and its final file, with overviews, are on disk together.
_WHILE_WRITING = 1 + 1 / 3 + 4 / 3
_MAP_BYTES = 3  # class, confidence and novelty
_STACK_BYTES = 4 * 1.07  # float32, with overviews
_SAMPLE_SIDE, _SAMPLE_WINDOWS = 128, 24


@dataclass(frozen=True)
class BandFacts:
    name: str
    file: Path
    number: int | None
    """Its place in the file, from 1, unless it is computed."""
    name_reason: str
    unit: str
    unit_reason: str
    low: float | None
    high: float | None
    """The 1st and 99th percentiles of a sample, in the working unit."""
    nodata: str


@dataclass(frozen=True)
class SensorFacts:
    name: str
    files: int
    width: int
    height: int
    crs: str | None
    resolution: float | None
    overlap: float
    """The share of the reference image's extent that it reaches over."""
    offset_pixels: float | None
    offset_metres: float | None
    moved: bool
    position: str


@dataclass(frozen=True)
class GridFacts:
    reference: str
    """The sensor that gives the grid."""
    width: int
    height: int
    crs: str | None
    resolution: float | None
    scenes: int
    pixels: int
    """In all scenes."""


@dataclass(frozen=True)
class DiskFacts:
    """The most bytes that a run takes, before compression."""

    map: int
    stack: int
    cache: int


def band_facts(plan: ScenePlan) -> Iterator[BandFacts]:
    for part in plan.parts:
        yield from _read_bands(part) if part.readings else _computed_bands(part)


def _read_bands(part: Part) -> Iterator[BandFacts]:
    reading = part.readings[0]
    for naming, encoding in zip(reading.namings, reading.encodings, strict=True):
        ends = np.full(2, np.nan, np.float32)
        if reading.sample.spread:
            ends[:] = reading.sample.spread[naming.index][::2]
        encoding.conversion.apply(ends)
        steps = [
            f"× {encoding.scale:g}" * (encoding.scale != 1),
            f"{encoding.offset:+g}" * (encoding.offset != 0),
            f"from {encoding.unit}" * (encoding.unit != encoding.working_unit),
        ]
        how = " ".join(filter(None, steps))
        yield BandFacts(
            naming.name,
            reading.path,
            naming.index + 1,
            naming.reason,
            encoding.working_unit,
            f"{how}: {encoding.reason}" if how else encoding.reason,
            *_known(float(ends.min()), float(ends.max())),
            reading.source.validity.describe(),
        )


def _computed_bands(part: Part) -> Iterator[BandFacts]:
    origin = "composite of a time series" if part.is_series else "computed from heights"
    sample = np.zeros((len(part.bands), 0)) if part.is_unread else _sample(part)
    for band, values in zip(part.bands, sample, strict=True):
        seen = values[~np.isnan(values)]
        low, high = np.percentile(seen, [1, 99]).tolist() if seen.size else (None, None)
        yield BandFacts(
            band.name, part.paths[0], None, origin, band.unit, "computed", low, high, "where unseen"
        )


def _sample(part: Part) -> Floats:
    """(bands, pixels) of windows from all over."""
    windows = list(part.grid.window.split(_SAMPLE_SIDE))
    chosen = np.random.default_rng(0).permutation(len(windows))[:_SAMPLE_WINDOWS]
    found = (part.source.read(part.grid.crop(windows[place]), part.indices) for place in chosen)
    return np.hstack([values.reshape(len(part.bands), -1) for values in found])


def _known(low: float, high: float) -> tuple[float | None, float | None]:
    return (None, None) if math.isnan(low) else (low, high)


def sensor_facts(plan: ScenePlan) -> Iterator[SensorFacts]:
    for sensor in dict.fromkeys(band.sensor for band in plan.bands):
        parts = [part for part in plan.parts if sensor in part.sensors]
        grid, found = parts[0].grid, plan.alignments.get(sensor)
        unchecked = "The reference." if sensor in plan.reference.sensors else "Not checked."
        yield SensorFacts(
            name=sensor,
            files=len({path for part in parts for path in part.paths}),
            width=grid.width,
            height=grid.height,
            crs=_crs_name(grid),
            resolution=grid.resolution,
            overlap=min(cover(part.grid, plan.reference.grid) for part in parts),
            offset_pixels=found.offset_pixels if found else None,
            offset_metres=found.offset_metres if found else None,
            moved=bool(found and found.applied),
            position=found.note if found else unchecked,
        )


def grid_facts(plan: ScenePlan, grids: Sequence[Grid]) -> GridFacts:
    """Of the first scene, with the pixels of all."""
    first, pixels = grids[0], sum(math.prod(grid.shape) for grid in grids)
    sensor = plan.reference.bands[0].sensor
    crs = _crs_name(first)
    return GridFacts(sensor, first.width, first.height, crs, first.resolution, len(grids), pixels)


def disk_facts(plans: Sequence[ScenePlan], pixels: int, layers: int) -> DiskFacts:
    return DiskFacts(
        map=round(pixels * _MAP_BYTES * _WHILE_WRITING),
        stack=round(pixels * layers * _STACK_BYTES),
        cache=sum(part.cache_bytes for plan in plans for part in plan.parts),
    )


def _crs_name(grid: Grid) -> str | None:
    if grid.crs is None:
        return None
    return ":".join(code) if (code := grid.crs.to_authority()) else grid.crs.wkt.split('"')[1]
