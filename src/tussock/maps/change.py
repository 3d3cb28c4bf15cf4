"""How much ground went from each class of one map to each class of another."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pyproj.exceptions import ProjError

from tussock.arrays import UNLABELLED, Array
from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.labels.classes import ClassTable
from tussock.labels.formats.masks import nearest
from tussock.labels.grounds import in_pixels
from tussock.labels.layout import describe_grounds
from tussock.labels.naming import Tag, build_classes
from tussock.maps.areas import amounts_of, in_hectares, six_digits
from tussock.maps.class_map import ClassMap
from tussock.maps.opening import MapSet
from tussock.maps.zones import Part, Zones, parts_of
from tussock.phrases import listing
from tussock.progress import track
from tussock.storage.tables import write_csv
from tussock.tiling.threads import in_threads


@dataclass(frozen=True)
class ZoneChange:
    zone: str
    earlier: str
    later: str
    pixels: int
    hectares: float | None


@dataclass(frozen=True)
class Change:
    """Matrices over the ground that both maps cover: the earlier in rows, the later in columns."""

    earlier: str
    later: str
    classes: ClassTable
    pixels: list[list[int]]
    """Of the finer map."""
    hectares: list[list[float]] | None
    changed_share: float
    zones: list[ZoneChange]
    """Every pair of classes that occurs in each zone."""
    notes: tuple[str, ...]

    @property
    def matrix(self) -> tuple[str, Sequence[Sequence[float]]]:
        """In hectares if there are any, and the name of the unit."""
        return ("hectares", self.hectares) if self.hectares else ("pixels", self.pixels)


@dataclass(frozen=True, eq=False)
class _Side:
    found: MapSet
    index: Array
    """Each of its classes in the common table, and UNLABELLED last."""

    def read(self, class_map: ClassMap, window: Window) -> Array:
        return self.index.take(class_map.indices(window, self.found.classes))


def measure_change(
    earlier: MapSet, later: MapSet, zones_on: Callable[[Sequence[ClassMap]], Zones] | None = None
) -> Change:
    """Counted on the finer map's pixels, each of which takes the other's class at its centre."""
    classes, index, notes = _common_classes(earlier, later)
    before = _Side(earlier, np.array([*index, UNLABELLED], np.int32))
    after = _Side(later, np.array([*range(len(later.classes)), UNLABELLED], np.int32))
    fine, coarse = (before, after) if _size(earlier) < 0.99 * _size(later) else (after, before)
    maps, count = fine.found.maps, len(classes)
    partners = [_partners(each, coarse.found.maps, len(maps)) for each in maps]

    def measure(part: Part) -> Array:
        own = maps[part.scene]
        pair = fine.read(own, part.window), _onto(own, part.window, coarse, partners[part.scene])
        was, now = pair if fine is before else pair[::-1]
        both = (was >= 0) & (now >= 0) & part.inside(part.window)
        return amounts_of((was * count + now)[both], both, own.grid, part.window, count**2)

    def matrices(zones: Zones | None) -> Array:
        parts = list(parts_of([each.grid for each in maps], zones))
        sums = np.zeros((len(zones.names) if zones else 1, 2, count**2))
        with track("Comparing the maps", len(parts)) as advance:
            for part, amounts in zip(parts, in_threads(measure, parts), strict=True):
                sums[part.zone] += amounts
                advance(1)
        return sums.reshape(-1, 2, count, count)

    pixels, metres = matrices(None)[0]
    if not pixels.any():
        raise InputError(
            f"{earlier.source} and {later.source} have no mapped ground in common. One lies at "
            f"{describe_grounds(earlier.maps)}, and the other at {describe_grounds(later.maps)}. "
            "Give two maps of the same place; without georeferencing, of the same size and ids."
        )
    measured = bool(np.isfinite(metres).all())
    amounts = metres if measured else pixels
    for each in (earlier, later):
        share = amounts.sum() / each.extent[int(measured)]
        if share < 0.995:
            notes.append(f"The ground that both maps cover is {share:.1%} of {each.source}.")
    notes.append("Differences between two maps hold the errors of both, as well as real change.")
    zones = zones_on(maps) if zones_on else None
    return Change(
        earlier.source,
        later.source,
        classes,
        pixels.astype(int).tolist(),
        [[in_hectares(cell) or 0.0 for cell in row] for row in metres] if measured else None,
        six_digits(1 - np.trace(amounts) / amounts.sum()),
        _by_zone(zones.names, matrices(zones), classes) if zones else [],
        tuple(notes),
    )


def write_change(folder: Path, change: Change) -> None:
    names = [entry.name for entry in change.classes]
    unit, matrix = change.matrix
    rows = ((name, *row) for name, row in zip(names, matrix, strict=True))
    write_csv(folder / "change.csv", [f"{unit} from (rows) to (columns)", *names], rows)
    if change.zones:
        header = "zone", "from", "to", "pixels", "hectares"
        write_csv(
            folder / "change_by_zone.csv", header, ([*vars(z).values()] for z in change.zones)
        )


def _common_classes(earlier: MapSet, later: MapSet) -> tuple[ClassTable, list[int], list[str]]:
    tags = [Tag(None if c.name == str(c.id) else c.name, c.id) for c in earlier.classes]
    classes, places = build_classes(Counter(tags), later.classes)
    index = [places[tag] for tag in tags]
    shared = {place for place in index if place < len(later.classes)}
    if not shared:
        theirs, ours = (listing([c.name for c in each.classes]) for each in (earlier, later))
        raise InputError(
            f"The classes of {earlier.source} ({theirs}) match none of those of {later.source} "
            f"({ours}). Give maps whose classes are named alike, or name their ids with --classes."
        )
    notes = []
    if any(c.name == str(c.id) for c in (*earlier.classes, *later.classes)):
        notes.append("Classes that have no name in one of the maps were matched by id.")
    if alone := [entry.name for place, entry in enumerate(classes) if place not in shared]:
        notes.append(
            f"In one map only, so that all their ground counts as change: {listing(alone)}."
        )
    return classes, index, notes


def _size(found: MapSet) -> float:
    return min(each.grid.resolution or math.inf for each in found.maps)


def _partners(own: ClassMap, others: Sequence[ClassMap], scenes: int) -> list[ClassMap]:
    """Those on the same ground. Without georeferencing, that is the one of the same id and size."""
    if in_pixels(own.grid):
        paired = [each for each in others if each.id == own.id or scenes == len(others) == 1]
        return [
            each for each in paired if in_pixels(each.grid) and each.grid.shape == own.grid.shape
        ]
    placed = (each for each in others if not in_pixels(each.grid))
    # Where scenes overlap, the one of the same id comes first.
    return sorted((e for e in placed if _under(own.grid, e.grid)), key=lambda e: e.id != own.id)


def _under(grid: Grid, other: Grid) -> Window | None:
    try:
        window = other.window_around(grid)
    except ProjError:  # a site's own grid has no place in any other system
        return None
    return window and window.padded(1).intersection(other.window)


def _onto(own: ClassMap, window: Window, side: _Side, others: Sequence[ClassMap]) -> Array:
    target, found = own.grid.crop(window), np.full(window.shape, UNLABELLED, np.int32)
    for other in others:
        same = other.grid.window_of(target)
        if same and (part := same.intersection(other.grid.window)):
            values = np.full(window.shape, UNLABELLED, np.int32)
            values[part.slices_in(same)] = side.read(other, part)
        elif not same and (part := _under(target, other.grid)):
            source = replace(other.grid.crop(part), crs=other.grid.crs or target.crs)
            values = nearest(side.read(other, part), source, target)
        else:
            continue
        np.copyto(found, values, where=found < 0)
    return found


def _by_zone(names: Sequence[str], sums: Array, classes: ClassTable) -> list[ZoneChange]:
    return [
        ZoneChange(
            name,
            classes[was].name,
            classes[now].name,
            int(pixels[was, now]),
            in_hectares(metres[was, now]),
        )
        for name, (pixels, metres) in zip(names, sums, strict=True)
        for was, now in np.argwhere(pixels)
    ]
