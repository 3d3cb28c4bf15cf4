"""Paddocks, plots or other polygons, laid on the pixels of each scene. They may overlap."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from tussock.arrays import Mask
from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.labels.classes import tidy_name
from tussock.labels.grounds import Ground
from tussock.labels.layout import Layout, describe_grounds
from tussock.labels.opening import paths_by_scene
from tussock.labels.runs import Runs, groups
from tussock.phrases import counted, listing
from tussock.storage.files import FilePath
from tussock.storage.remote import refuse_url
from tussock.survey.settings import LabelFile

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pandas import DataFrame

ZoneInput: TypeAlias = "FilePath | GeoDataFrame"

WINDOW = 1024
_NAME_COLUMNS = (
    "zone", "zonename", "paddock", "paddockname", "plot", "plotname", "name", "fieldname",
    "zoneid", "paddockid", "plotid", "fieldid",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Zones:
    names: tuple[str, ...]
    runs: tuple[Runs, ...] = field(repr=False)
    """For each scene, merged, with positions in `names` as values."""
    notes: tuple[str, ...]

    @cached_property
    def covers(self) -> tuple[Runs, ...]:
        """For each scene, the pixels that lie in any zone."""
        return tuple(runs.cover() for runs in self.runs)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr([len(cover) for cover in self.covers]).encode())
        for cover in self.covers:
            digest.update(np.stack([cover.row, cover.start, cover.stop]).tobytes())
        return digest.hexdigest()[:20]

    def inside(self, scene: int, window: Window) -> Mask:
        return self.covers[scene].mask(window)


@dataclass(frozen=True, eq=False)
class Part:
    """A window of one zone, or of a whole scene."""

    zone: int
    scene: int
    window: Window
    runs: Runs | None = None

    def inside(self, window: Window) -> Mask:
        return np.ones(window.shape, bool) if self.runs is None else self.runs.mask(window)


def parts_of(grids: Sequence[Grid], zones: Zones | None) -> Iterator[Part]:
    """Scene by scene, zone by zone and row by row. Without zones, all is zone 0."""
    for scene, grid in enumerate(grids):
        if zones is None:
            yield from (Part(0, scene, window) for window in grid.window.split(WINDOW))
            continue
        for members in groups(zones.runs[scene].value):
            runs = zones.runs[scene][members]
            extent = runs.window
            for square in extent.aligned(WINDOW).split(WINDOW):
                if (window := square.intersection(extent)) and len(runs.clipped(window)):
                    yield Part(int(runs.value[0]), scene, window, runs)


def open_zones(source: ZoneInput, grounds: Sequence[Ground], field: str | None = None) -> Zones:
    """A pixel lies in a zone if its centre does. Polygons with one name are one zone."""
    title = os.fspath(source) if isinstance(source, str | os.PathLike) else "the given table"
    inputs: list[tuple[ZoneInput, dict[int, Ground], str]]
    if "{id}" in title:
        files = paths_by_scene(title, grounds).items()
        inputs = [(path, {i: grounds[i]}, f"{grounds[i].id}: ") for i, path in files]
    else:
        inputs = [(source, dict(enumerate(grounds)), "")]
    numbers: dict[str, int] = {}
    laid: list[list[Runs]] = [[] for _ in grounds]
    notes = []
    for given, own, prefix in inputs:
        names, layout, note = _lay(given, own, field, title)
        zone = np.array([numbers.setdefault(prefix + name, len(numbers)) for name in names])
        for scene, runs in layout.runs.items():
            laid[scene].append(runs.valued(zone[runs.value]))
        notes += [note, *(text for text in layout.notes if text.startswith("The coordinates"))]
    if not any(laid):
        raise InputError(
            f"The zones in {title} miss the map. They lie at {layout.whereabouts}; the map lies "
            f"at {describe_grounds(grounds)}. Check that they belong together, and their CRS."
        )
    scenes = tuple(Runs.join(parts).merged() for parts in laid)
    pixels = Runs.join(scenes).pixels_by_value(len(numbers))
    if outside := [name for name, count in zip(numbers, pixels, strict=True) if not count]:
        notes.append(f"Outside the map: {counted(len(outside), 'zone')} ({listing(outside)}).")
    if any(len(runs.shared()) for runs in scenes):
        notes.append("Some zones overlap. The ground that they share counts in each of them.")
    return Zones(tuple(numbers), scenes, tuple(dict.fromkeys(notes)))


def _lay(
    given: ZoneInput, grounds: dict[int, Ground], field: str | None, title: str
) -> tuple[list[str], Layout, str]:
    """Each polygon's name, its pixels, and a note on where the names came from."""
    import shapely

    from tussock.labels.formats.vectors import bare_shapes, read_frame
    from tussock.labels.placing import lay_shapes

    settings, source = LabelFile(path=Path()), title
    frame: GeoDataFrame = given
    if isinstance(given, str | os.PathLike):
        refuse_url(source := os.fspath(given))
        if not Path(given).exists():
            raise InputError(f"{source} was not found. Check the path of the zones.")
        frame = read_frame(Path(given), settings, "zones")
    shapes = bare_shapes(frame, source, settings) if hasattr(frame, "crs") else None
    dimensions = shapely.get_dimensions(shapes.geometries) if shapes else np.empty(0)
    if shapes is None or not (dimensions == 2).any() or np.isin(dimensions, (0, 1)).any():
        raise InputError(
            f"{source}: zones must all be polygons. Buffer points, and close lines into polygons."
        )
    table = frame.drop(columns=frame.geometry.name)
    names, note = _names(table, field, source)
    return names, lay_shapes(shapes, grounds, None), f"The zones in {title} are {note}."


def _names(table: "DataFrame", field: str | None, source: str) -> tuple[list[str], str]:
    from tussock.labels.formats.fields import find_column, named_column

    table = table.astype(object).mask(table.map(lambda cell: str(cell).strip() == ""))
    if field:
        column = named_column(table, field, source, "Give one of those to --zone-field.")
    else:
        table = table.dropna(axis=1, how="all")
        distinct = table.loc[:, table.astype(str).nunique() == len(table)]
        words = [name for name in distinct if any(isinstance(c, str) for c in distinct[name])]
        column = (
            find_column(distinct, _NAME_COLUMNS)
            or find_column(table, _NAME_COLUMNS)
            or next(iter(words), None)
            or find_column(distinct, ["id"])
            or ""
        )
    if not column:
        return [str(row) for row in range(1, len(table) + 1)], "numbered in the file's order"
    cells = enumerate(zip(table[column], table[column].isna(), strict=True), 1)
    names = [f"unnamed {row}" if blank else _text(cell) for row, (cell, blank) in cells]
    merged = "" if len(set(names)) == len(names) else ", and polygons of one name are one zone"
    return names, f"named by the column {column}{merged}"


def _text(cell: object) -> str:
    """A column of whole numbers with gaps is read as floats."""
    return tidy_name(str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell))
