"""A class map as polygons, traced chunk by chunk and joined across the chunks' borders."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from pyogrio import list_layers, read_info
from pyogrio.raw import write
from rasterio.features import shapes

from tussock.arrays import UNLABELLED, Array
from tussock.grid import Window
from tussock.labels.classes import ClassTable
from tussock.labels.learned import LearnedLabels
from tussock.maps.class_map import ClassMap
from tussock.maps.legend import LEARNED_TAG
from tussock.progress import track
from tussock.tiling.threads import in_threads

CHUNK_SIDE = 1024

_Pieces = tuple[Array, Array]
"""Polygons in pixel coordinates, where joining is exact, and the class index of each."""


def write_polygons(path: Path, class_map: ClassMap, classes: ClassTable) -> None:
    """One polygon for each patch, marked as a draft: it may train a model, but never test one."""
    grid = class_map.grid
    ids = np.array([entry.id for entry in classes])
    names = np.array([entry.name for entry in classes], object)
    learned = {key: text for key, text in class_map.tags.items() if key == LEARNED_TAG}
    path.parent.mkdir(parents=True, exist_ok=True)
    for polygons, index in _whole_patches(class_map, classes):
        if not len(index) and path.exists():
            continue
        placed = shapely.transform(polygons, grid.to_map, interleaved=False)
        write(
            path,
            shapely.to_wkb(placed),
            [ids[index], names[index], np.ones(len(index), bool)],
            ["id", "class", "draft"],
            layer="polygons",
            geometry_type="Polygon",
            crs=grid.crs.to_wkt() if grid.crs else None,
            append=path.exists(),
            layer_metadata=None if path.exists() else learned,
        )


def learned_before(paths: Iterable[Path]) -> LearnedLabels:
    """The labels that taught the models whose drafts are in these GeoPackages."""
    learned = LearnedLabels()
    for path in paths:
        for layer, _ in list_layers(path):
            if text := (read_info(path, layer)["layer_metadata"] or {}).get(LEARNED_TAG):
                learned |= LearnedLabels.from_text(text)
    return learned


def _whole_patches(class_map: ClassMap, classes: ClassTable) -> Iterator[_Pieces]:
    """Only patches that are still open towards the next row of chunks are held in memory."""
    windows = list(class_map.grid.window.split(CHUNK_SIDE))
    traced = in_threads(lambda window: _trace(class_map, classes, window), windows)
    held: list[_Pieces] = []
    with track("Tracing polygons", len(windows)) as advance:
        for _, row in groupby(zip(windows, traced, strict=True), lambda pair: pair[0].row):
            for window, (polygons, index) in row:
                left, top, right, bottom = shapely.bounds(polygons).T
                inside = (left > window.col) & (right < window.col + window.width)
                inside &= (top > window.row) & (bottom < window.row + window.height)
                yield polygons[inside], index[inside]
                held.append((polygons[~inside], index[~inside]))
                advance(1)
            polygons, index = _joined(*map(np.concatenate, zip(*held, strict=True)))
            row_end = window.row + window.height
            reaching = shapely.bounds(polygons)[:, 3] == row_end
            unfinished = reaching & (row_end < class_map.grid.height)
            # Joining leaves points in the middle of straight sides.
            yield shapely.simplify(polygons[~unfinished], 0), index[~unfinished]
            held = [(polygons[unfinished], index[unfinished])]


def _trace(class_map: ClassMap, classes: ClassTable, window: Window) -> _Pieces:
    index = class_map.indices(window, classes).astype(np.int16)
    origin = Affine.translation(window.col, window.row)
    found = list(shapes(index, index != UNLABELLED, transform=origin))
    rings = [ring for outline, _ in found for ring in outline["coordinates"]]
    points = np.array([point for ring in rings for point in ring], float).reshape(-1, 2)
    counts = [len(ring) for ring in rings], [len(outline["coordinates"]) for outline, _ in found]
    offsets = tuple(np.cumsum([0, *each]) for each in counts)
    polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, offsets)
    return polygons, np.array([value for _, value in found], int)


def _joined(polygons: Array, index: Array) -> _Pieces:
    present = np.unique(index)
    unions = np.array([shapely.union_all(polygons[index == value]) for value in present], object)
    parts, owner = shapely.get_parts(unions, return_index=True)
    return parts, present[owner]
