"""The parts of a scene: each a source, with the names and units of its bands."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tussock.arrays import Floats
from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.storage.fingerprint import version_of
from tussock.survey.combining import Mosaic, Relocated, Tile
from tussock.survey.naming import kind_of
from tussock.survey.rasters.strips import copy_bytes
from tussock.survey.reading import Reading
from tussock.survey.resampling import resample
from tussock.survey.source import Source
from tussock.survey.survey import Band, pixel_size

_LEAST_FILLED = 0.005


@dataclass(frozen=True)
class Part:
    bands: tuple[Band, ...]
    indices: tuple[int, ...]
    """Where the source keeps each band."""
    paths: tuple[Path, ...]
    key: object
    """All that its values depend on, for fingerprints."""
    content: "Source | Pending"
    readings: tuple[Reading, ...] = ()
    """Of its files, where it is read straight from rasters."""
    notes: tuple[str, ...] = ()
    is_series: bool = False

    @property
    def grid(self) -> Grid:
        return self.content.grid

    @property
    def source(self) -> Source:
        if isinstance(self.content, Pending):
            raise RuntimeError(f"The layers of {self.paths[0]} have not been computed.")
        return self.content

    @property
    def sensors(self) -> set[str]:
        return {band.sensor for band in self.bands}

    @property
    def is_image(self) -> bool:
        return any(kind_of(band.own_name, band.sensor) != "height" for band in self.bands)

    @property
    def is_unread(self) -> bool:
        source = self.content.source if isinstance(self.content, Relocated) else self.content
        return isinstance(source, Unread)

    @property
    def cache_bytes(self) -> int:
        """The most that its heights, composite or tiled copies take in the cache."""
        if isinstance(self.content, Pending):
            return 4 * len(self.bands) * math.prod(self.grid.shape)
        return sum(copy_bytes(reading.source.header) for reading in self.readings)

    @property
    def bytes_to_prepare(self) -> int:
        """Of the files that must be read whole before any window of it can be."""
        return sum(version_of(path).size for path in self.paths) if self.cache_bytes else 0

    def computed(self) -> "Part":
        if not isinstance(self.content, Pending):
            return self
        source, notes = self.content.compute()
        return replace(self, content=source, notes=(*self.notes, *notes))

    def relocated(self, grid: Grid, note: str | None = None) -> "Part":
        return replace(
            self,
            content=Relocated(self.source, grid),
            key=(self.key, grid_key(grid)),
            notes=(*self.notes, note) if note else self.notes,
        )


@dataclass(frozen=True)
class Pending:
    """Layers that take long to make, and are made only when they will be read."""

    grid: Grid
    compute: Callable[[], tuple[Source, Sequence[str]]]


@dataclass(frozen=True)
class Unread:
    """Stands in for a source in `inspect`, with data over all its extent."""

    grid: Grid

    def read(self, grid: Grid, indices: Sequence[int]) -> Floats:
        def read_window(window: Window) -> Floats:
            return np.zeros((len(indices), *window.shape), np.float32)

        return resample(read_window, self.grid, grid, len(indices))


def grid_key(grid: Grid) -> object:
    return grid.shape, grid.transform[:6], grid.crs and grid.crs.wkt


def raster_parts(readings: Sequence[Reading]) -> list[Part]:
    """Files with the same bands side by side are the tiles of one mosaic."""
    sets: dict[frozenset[str], list[Reading]] = defaultdict(list)
    for reading in readings:
        sets[frozenset(naming.name for naming in reading.namings)].append(reading)
    return [_part(files) for files in sets.values()]


def check_no_clash(parts: Sequence[Part]) -> None:
    owners: dict[str, Part] = {}
    for part in parts:
        for band in part.bands:
            if (other := owners.setdefault(band.name, part)) is not part:
                raise _clash(other.paths[0], part.paths[0], band.name)


def _clash(first: Path, second: Path, band: str) -> InputError:
    return InputError(
        f"{first} and {second} both give {band}. Give each a name, as in may={first.name} "
        f"july={second.name}, name their bands as BANDS=FILE, or leave one out. For many scenes, "
        "put {id} in the path."
    )


def _part(files: list[Reading]) -> Part:
    first = files[0]
    key = [
        (
            str(file.path),
            file.source.header.file.version,
            grid_key(file.source.grid),
            repr((file.source.validity, file.source.conversions, file.namings)),
        )
        for file in files
    ]
    indices, source = tuple(naming.index for naming in first.namings), first.source
    part = Part(first.bands, indices, tuple(file.path for file in files), key, source, tuple(files))
    if len(files) == 1:
        return part
    note = f"{len(files)} files, from {first.path.name} on, are joined as the tiles of one mosaic."
    return replace(part, indices=tuple(range(len(indices))), content=_mosaic(files), notes=(note,))


def _mosaic(files: list[Reading]) -> Mosaic:
    first = files[0]
    lattice, size = first.source.grid, pixel_size(first.source.grid)
    windows = []
    for file in files:
        grid = file.source.grid
        window = lattice.window_of(grid) or lattice.window_around(grid)
        if (
            window is None
            or (grid.crs is None) != (lattice.crs is None)
            or not math.isclose(pixel_size(grid), size, rel_tol=0.1)
        ):
            raise _clash(first.path, file.path, first.bands[0].name)
        check_same_units(first.bands, first.path, file.bands, file.path)
        windows.append(window)

    boxes = np.array([(w.row, w.col, w.row + w.height, w.col + w.width) for w in windows], float)
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    for place, box in enumerate(boxes[1:], 1):
        sides = np.minimum(boxes[:place, 2:], box[2:]) - np.maximum(boxes[:place, :2], box[:2])
        shared = np.prod(sides.clip(0), axis=1) / np.minimum(areas[:place], areas[place])
        if shared.max() > 0.5:
            raise _clash(files[shared.argmax()].path, files[place].path, first.bands[0].name)
    (top, left), (bottom, right) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    whole = Window(int(top), int(left), int(bottom - top), int(right - left))
    if areas.sum() < _LEAST_FILLED * whole.height * whole.width:
        raise InputError(
            f"{first.path} and {len(files) - 1} more like it lie too far apart to be one mosaic. "
            "Give them as many scenes, with {id} in the path: 'plots/{id}.tif'."
        )
    tiles = []
    for file, window in zip(files, windows, strict=True):
        places = {naming.name: naming.index for naming in file.namings}
        moved = replace(window, row=window.row - whole.row, col=window.col - whole.col)
        tiles.append(Tile(file.source, tuple(places[band.name] for band in first.bands), moved))
    return Mosaic(lattice.crop(whole), tuple(tiles))


def check_same_units(
    first: Sequence[Band], first_place: object, second: Sequence[Band], second_place: object
) -> None:
    """Tiles, and the scenes of a collection, must measure on one scale."""
    others = {band.name: band for band in second}
    for band in first:
        other = others[band.name]
        eight_bit = {band.dtype == "uint8", other.dtype == "uint8"}
        if band.unit != other.unit or (band.unit == "counts" and len(eight_bit) > 1):
            raise InputError(
                f"{band.name} is in {band.unit} ({band.dtype}) in {first_place}, but in "
                f"{other.unit} ({other.dtype}) in {second_place}. Export them alike, or state "
                "each one's unit and scale in survey.toml."
            )
