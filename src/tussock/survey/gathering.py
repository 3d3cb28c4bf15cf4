"""From the entries of the settings to the rasters, clouds and series of each scene."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import rasterio
from rasterio.crs import CRS

from tussock.errors import InputError
from tussock.progress import track
from tussock.survey.arguments import by_scene, matching_files
from tussock.survey.exports import CLOUD_SUFFIXES, Skipped, nothing_usable, open_folder
from tussock.survey.naming import NO_EVIDENCE, kind_of, name_bands
from tussock.survey.rasters.header import Header
from tussock.survey.rasters.sample import take_sample
from tussock.survey.reading import Reading, header_of, read_as
from tussock.survey.series.inputs import SeriesInput, is_series
from tussock.survey.settings import InputFile

_LOOKS = 40


@dataclass(frozen=True)
class Found:
    """A file, and the place in the settings of the entry that led to it."""

    origin: int
    entry: InputFile


@dataclass
class Gathered:
    rasters: list[tuple[Found, Reading]] = field(default_factory=list)
    clouds: list[Found] = field(default_factory=list)
    series: list[Found] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def paths(self) -> list[Path]:
        every = [*(found for found, _ in self.rasters), *self.clouds, *self.series]
        return [found.entry.path for found in every]


def gather(entries: Sequence[InputFile]) -> dict[str | None, Gathered]:
    """Read every header, and look at the values of one file of each kind."""
    scenes = by_scene(entries)
    gathered = {scene: Gathered() for scene in scenes}
    alike: dict[Hashable, list[tuple[Gathered, Found, Header]]] = defaultdict(list)
    plain: set[int] = set()
    # Without an environment around them, each file would set up and take down its own.
    with rasterio.Env(), track("Opening", len(scenes)) as advance:
        for scene, own in gathered.items():
            for origin, entry in enumerate(scenes[scene]):
                for found, header in _headers(origin, entry, own, plain):
                    alike[_likeness(found.entry, header)].append((own, found, header))
            advance(1)
    for files in alike.values():
        # One look serves a whole set, so that a dark or empty tile gets its neighbours' unit.
        for _, _, header in files[:: max(1, len(files) // _LOOKS)]:
            if (sample := take_sample(header)).spread:
                break
        for own, found, header in files:
            reading = read_as(found.entry, header, sample)
            own.rasters.append((found, _in_own_unit(reading) if len(files) > 1 else reading))
        reading = files[0][0].rasters[-1][1]
        if reading.is_empty and len(files) < 2 * _LOOKS:
            others = f", nor have the {len(files) - 1} files like it" * (len(files) > 1)
            raise InputError(
                f"{reading.path} has no valid pixel{others}: all is transparent, blank or no "
                "data. Export it again, or if its nodata value is wrong, state it in survey.toml."
            )
    return gathered


def _in_own_unit(reading: Reading) -> Reading:
    """Files that look alike may still be in kelvin and in Celsius, or in dB and in power."""
    if reading.entry.unit or not {band.unit for band in reading.bands} & {"celsius", "dB"}:
        return reading
    header = reading.source.header
    sample = replace(take_sample(header), alpha=reading.sample.alpha)
    own = read_as(reading.entry, header, sample)
    return own if own.bands == reading.bands else reading


def series_input(entry: InputFile) -> SeriesInput:
    names = entry.bands or ((entry.name,) if entry.name else ())
    if entry.sensor:
        names = tuple(f"{entry.sensor}.{name}" for name in names) or (entry.sensor,)
    return SeriesInput(
        entry.path,
        names,
        scale=entry.scale,
        offset=entry.offset,
        nodata=None if entry.nodata == "none" else entry.nodata,
        unit=entry.unit,
        crs=CRS.from_user_input(entry.crs) if entry.crs else None,
        dates=entry.dates,
        date_order=entry.date_order,
        clear=entry.clear,
    )


def _headers(
    origin: int, entry: InputFile, own: Gathered, plain: set[int]
) -> list[tuple[Found, Header]]:
    """The entry's plain rasters. Whatever else it leads to goes into `own`.

    `plain` holds the entries already known to be no series, which spares opening files twice.
    """
    rasters = []
    for item in _matches(entry):
        if origin not in plain and is_series(series_input(item)):
            own.series.append(Found(origin, item))
            continue
        plain.add(origin)
        in_folder = item.path.is_dir()
        files, skipped = open_folder(item) if in_folder else ([item], [])
        for file in files:
            found = Found(origin, file)
            if file.path.suffix.lower() in CLOUD_SUFFIXES:
                own.clouds.append(found)
                continue
            header = header_of(file)
            if in_folder and _is_unexplained(file, header):
                reason = "one band of unknown meaning; to use it, give it as NAME=FILE"
                skipped.append(Skipped(file.path, reason))
            else:
                rasters.append((found, header))
        if in_folder and {file.path for file in files} <= {skip.path for skip in skipped}:
            raise nothing_usable(item.path, skipped[::-1])
        own.skipped += skipped
    return rasters


def _matches(entry: InputFile) -> list[InputFile]:
    """Windows leaves `*` to the program, and so does any shell after `NAME=`."""
    text = str(entry.path)
    if "*" not in text or "{date}" in text:
        return [entry]
    if not (paths := matching_files(entry.path)):
        raise InputError(f"No file matches {entry.path}. Check the path and the file ending.")
    return [entry.model_copy(update={"path": path}) for path in paths]


def _is_unexplained(entry: InputFile, header: Header) -> bool:
    """Such a file may be a mask of the labels, which would give the answers away."""
    if len(header.bands) > 1 or entry.name or entry.bands:
        return False
    naming = name_bands(header, entry, None)[0]
    return naming.reason == NO_EVIDENCE or kind_of(naming.band, naming.sensor) == "other"


def _likeness(entry: InputFile, header: Header) -> Hashable:
    """Equal for the tiles of one mosaic, and for one sensor's files in a collection."""
    stated = tuple(value for key, value in entry if key != "path")
    # A file for each band, with or without alpha, is told from the others by its name.
    unnamed = InputFile(path=entry.path)
    role = name_bands(header, unnamed, 1)[0].name if len(header.bands) <= 2 else None
    return (
        repr(stated),
        header.dtype,
        header.bands,
        repr(header.nodata),
        header.from_metashape,
        role,
    )
