"""Each class's cover, patches and edges, in a whole map or zone by zone.

A patch is a set of pixels of one class that share sides. Patches are found window by window and
joined along the windows' borders, so only one row of borders is ever held.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from itertools import groupby
from pathlib import Path

import numpy as np

from tussock.arrays import UNLABELLED, Array
from tussock.grid import Window
from tussock.labels.classes import ClassTable
from tussock.labels.runs import Runs
from tussock.maps.areas import amounts_of, class_areas, in_hectares, six_digits
from tussock.maps.class_map import ClassMap
from tussock.maps.zones import Part, Zones, parts_of
from tussock.progress import track
from tussock.storage.tables import write_csv
from tussock.tiling.threads import in_threads

_PIXELS, _METRES, _PATCHES, _EDGE = range(4)


@dataclass(frozen=True)
class ClassPattern:
    zone: str | None
    """None for the whole map."""
    id: int
    name: str
    pixels: int
    hectares: float | None
    share: float
    """Of the zone's mapped ground."""
    patches: int
    mean_patch_pixels: float | None
    mean_patch_hectares: float | None
    edge_density: float | None
    """Metres of border with other classes, for each mapped hectare of the zone."""


@dataclass(frozen=True, eq=False)
class _Piece:
    part: Part
    sums: Array
    """Pixels, square metres, patches and metres of edge, as rows by class."""
    borders: dict[str, Array]
    """Along each side, the patch's number times the number of classes plus its class, or -1."""


def measure_landscape(
    maps: Sequence[ClassMap], classes: ClassTable, zones: Zones | None = None
) -> list[ClassPattern]:
    """Every class in every zone. A zone's outline, like a scene's, cuts patches but is no edge."""
    names: Sequence[str | None] = zones.names if zones else [None]
    parts = list(parts_of([each.grid for each in maps], zones))
    sums = np.zeros((len(names), 4, len(classes)))
    if not all(each.grid.crs for each in maps):
        sums[:, _METRES] = np.nan

    def pieces() -> Iterator[_Piece]:
        with track("Measuring patches", len(parts)) as advance:
            for piece in in_threads(lambda part: _measure(maps[part.scene], classes, part), parts):
                yield piece
                advance(1)

    for (zone, _), own in groupby(pieces(), lambda piece: (piece.part.zone, piece.part.scene)):
        sums[zone] += _joined(own, len(classes))
    return [row for pair in zip(names, sums, strict=True) for row in _patterns(*pair, classes)]


def write_patterns(path: Path, patterns: Sequence[ClassPattern]) -> None:
    first = 1 if patterns[0].zone is None else 0
    header = [field.name for field in fields(ClassPattern)]
    write_csv(path, header[first:], (astuple(row)[first:] for row in patterns))


def _measure(class_map: ClassMap, classes: ClassTable, part: Part) -> _Piece:
    window, grid, count = part.window, class_map.grid, len(classes)
    # One more row and column, for the edges along the bottom and the right.
    wider = Window(window.row, window.col, window.height + 1, window.width + 1)
    read = wider.intersection(grid.window) or window
    around = np.full(wider.shape, UNLABELLED, np.int16)
    np.copyto(around[read.slices_in(wider)], class_map.indices(read, classes), "unsafe")
    around[~part.inside(wider)] = UNLABELLED
    own = around[:-1, :-1]
    mapped = own != UNLABELLED
    sums = np.zeros((4, count))
    sums[[_PIXELS, _METRES]] = amounts_of(own[mapped], mapped, grid, window, count)
    across, down = grid.crop(window).pixel_metres or (np.nan, np.nan)
    for beside, length in ((around[:-1, 1:], down), (around[1:, :-1], across)):
        edge = (own != beside) & mapped & (beside != UNLABELLED)
        sums[_EDGE] += length * np.bincount(np.append(own[edge], beside[edge]), minlength=count)
    sums[_PATCHES], patches = _patches(own, window, count)
    sides = {"top": patches[0], "bottom": patches[-1]}
    sides |= {"left": patches[:, 0], "right": patches[:, -1]}
    return _Piece(part, sums, {name: side.copy() for name, side in sides.items()})


def _patches(indices: Array, window: Window, classes: int) -> tuple[Array, Array]:
    """Patches by class, and each pixel's patch as `_Piece.borders` holds it."""
    from tussock.labels.patches import connect

    runs = Runs.encode(indices, window)
    order = np.argsort(runs.value, kind="stable")
    order = order[runs.value[order] != UNLABELLED]
    keys = np.full(len(runs), UNLABELLED, np.int64)
    found = np.zeros(classes, np.int64)
    if len(order):
        count, patch = connect(runs[order], corners=False)
        class_of = np.zeros(count, np.int64)
        class_of[patch] = runs.value[order]
        keys[order] = patch.astype(np.int64) * classes + runs.value[order]
        found = np.bincount(class_of, minlength=classes)
    return found, np.repeat(keys, runs.lengths).reshape(window.shape)


def _joined(pieces: Iterable[_Piece], classes: int) -> Array:
    """The sums of one zone's pieces, with a patch fewer for each join across a border."""
    sums, numbered = np.zeros((4, classes)), 0
    parent: dict[int, int] = {}

    def root(patch: int) -> int:
        while patch in parent:
            parent[patch] = parent.get(parent[patch], parent[patch])  # keeps the chains short
            patch = parent[patch]
        return patch

    # Borders, by the row and column of the window that would continue them.
    above: dict[tuple[int, int], Array] = {}
    for _, row in groupby(pieces, lambda piece: piece.part.window.row):
        beside: dict[tuple[int, int], Array] = {}
        below = {}
        for piece in row:
            window = piece.part.window
            own = {
                name: np.where(side < 0, side, side + numbered * classes)
                for name, side in piece.borders.items()
            }
            numbered += int(piece.sums[_PATCHES].sum())
            sums += piece.sums
            for earlier, side in ((above, "top"), (beside, "left")):
                if (facing := earlier.get((window.row, window.col))) is not None:
                    for first, second in _touching(facing, own[side], classes):
                        if (first := root(first)) != (second := root(second)):
                            parent[second] = first
                            sums[_PATCHES, first % classes] -= 1
            beside = {(window.row, window.col + window.width): own["right"]}
            below[window.row + window.height, window.col] = own["bottom"]
        above = {at: np.array(list(map(root, side.tolist()))) for at, side in below.items()}
        parent.clear()
    return sums


def _touching(first: Array, second: Array, classes: int) -> set[tuple[int, int]]:
    same = (first >= 0) & (second >= 0) & (first % classes == second % classes)
    return set(zip(first[same].tolist(), second[same].tolist(), strict=True))


def _patterns(zone: str | None, sums: Array, classes: ClassTable) -> Iterator[ClassPattern]:
    cover = {entry.id: own[[_PIXELS, _METRES]] for entry, own in zip(classes, sums.T, strict=True)}
    hectares = in_hectares(sums[_METRES].sum())
    for area, (pixels, metres, patches, edge) in zip(
        class_areas(cover, classes), sums.T, strict=True
    ):
        yield ClassPattern(
            zone,
            **vars(area),
            patches=int(patches),
            mean_patch_pixels=six_digits(pixels / patches) if patches else None,
            mean_patch_hectares=in_hectares(metres / patches) if patches else None,
            edge_density=six_digits(edge / hectares) if hectares else None,
        )
