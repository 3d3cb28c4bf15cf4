"""The places of a map where a new label would help its model most."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tussock.arrays import UNLABELLED, Array
from tussock.errors import InputError
from tussock.grid import Window
from tussock.labels.blocking import plane_positions
from tussock.labels.footprint import Footprint
from tussock.labels.grounds import Place
from tussock.labels.runs import Runs, groups
from tussock.maps.class_map import ClassMap
from tussock.maps.legend import HELD_OUT_TAG
from tussock.maps.opening import MapSet
from tussock.maps.points import Points
from tussock.progress import track
from tussock.tiling.threads import in_threads

_WINDOW = 1024
_PLOT_METRES, _PLOT_PIXELS = 1.0, 11
_CANDIDATES_A_POINT = 40
_EDGE_WORTH = 1e-4  # so that a class that has only edges still gets its best ones
_OTHER_IMAGE = 1e9  # a distance

_PLACE = ("scene", "row", "col")
_CANDIDATE = np.dtype(
    [(name, np.int64) for name in (*_PLACE, "index")]
    + [(name, float) for name in ("worth", "confidence", "novelty")]
)


@dataclass(frozen=True, eq=False)
class Doubts:
    """In order of choice, so that any first few are spread out too."""

    points: Points
    index: Array
    confidence: Array
    """The mean around each point, from 0 to 100."""
    novelty: Array | None


@dataclass(frozen=True, eq=False)
class _Scene:
    number: int
    classes: ClassMap
    confidence: ClassMap
    novelty: ClassMap | None
    cell: int
    """About twice a plot's side in pixels, so that a plot in the middle has room for error."""
    labelled: Runs


def find_doubts(
    found: MapSet, count: int, plot_size: float | None, others: Footprint, seed: int
) -> Doubts:
    """Up to `count` places. `others` are labels that the maps do not record."""
    scenes = [_open(*pair, plot_size, others) for pair in enumerate(found.maps)]
    pixels = found.extent[0]
    block = math.sqrt(pixels / (_CANDIDATES_A_POINT * count))
    windows = [
        (scene, window)
        for scene in scenes
        for window in scene.classes.grid.window.split(max(_WINDOW // scene.cell, 1) * scene.cell)
    ]
    candidates, doubt = [], np.zeros(len(found.classes))
    with track("Looking for doubt", len(windows)) as advance:
        for best, own in in_threads(lambda pair: _scan(found, *pair, block, seed), windows):
            candidates.append(best)
            doubt += own
            advance(1)
    pool = np.concatenate(candidates)
    if not len(pool):
        raise InputError(
            f"{found.source} has no room for a plot away from the labels that it already has. "
            "Map more ground, or give a smaller --plot-size."
        )
    area = pixels * (found.maps[0].grid.resolution or 1) ** 2
    chosen = pool[_choose(pool, scenes, doubt, count, math.sqrt(area / count))]
    novelty = chosen["novelty"] if all(scene.novelty for scene in scenes) else None
    points = Points(*(chosen[name] for name in _PLACE))
    return Doubts(points, chosen["index"], chosen["confidence"], novelty)


def _open(number: int, each: ClassMap, plot_size: float | None, others: Footprint) -> _Scene:
    confidence, novelty = (_beside(each, name) for name in ("confidence", "novelty"))
    if confidence is None:
        raise InputError(
            f"--uncertain needs the confidence of {each.path}, and {_path(each, 'confidence')} is "
            "missing or of another map. Give the map in the folder that Tussock wrote it to."
        )
    if each.grid.resolution is None and plot_size:
        raise InputError(f"--plot-size is in metres, and {each.path} has no CRS. Leave it out.")
    metres = each.grid.resolution
    plot = (plot_size or _PLOT_METRES) / metres if metres else _PLOT_PIXELS
    cell = 3 * max(1, round(min(2 * plot, min(each.grid.shape) / 4, _WINDOW) / 3))
    recorded = (each.learned | each.recorded(HELD_OUT_TAG)).footprint
    labelled = Footprint(recorded.sheets + others.sheets).on(each.place)
    return _Scene(number, each, confidence, novelty, cell, labelled)


def _path(each: ClassMap, name: str) -> Path:
    folder = each.path.absolute().parent
    return (
        folder.parent / name / each.path.name if folder.name == "maps" else folder / f"{name}.tif"
    )


def _beside(each: ClassMap, name: str) -> ClassMap | None:
    raster = ClassMap.open(path) if (path := _path(each, name)).exists() else None
    return raster if raster and each.grid.window_of(raster.grid) == each.grid.window else None


def _scan(
    found: MapSet, scene: _Scene, window: Window, block: float, seed: int
) -> tuple[Array, Array]:
    """The best cell of each class in each block, and each class's sum of doubt."""
    side = scene.cell
    rows, cols = window.height // side, window.width // side

    def cells(values: Array) -> Array:
        return values[: rows * side, : cols * side].reshape(rows, side, cols, side)

    def mean_of(raster: ClassMap | None) -> Array:
        if raster is None:
            return np.zeros((rows, cols))
        values, valid = (cells(each) for each in raster.read(window))
        return (values * valid).sum(axis=(1, 3)) / np.maximum(valid.sum(axis=(1, 3)), 1)

    indices = cells(scene.classes.indices(window, found.classes))
    index = indices[:, side // 2, :, side // 2]
    # An edge fills some ninths of a cell and misses others. Speckle, which is mere doubt, does not.
    same = (indices == index[:, None, :, None]).reshape(rows, 3, side // 3, cols, 3, side // 3)
    even = 1 - np.ptp(same.mean(axis=(2, 5)), axis=(1, 3))
    confidence, novelty = mean_of(scene.confidence), mean_of(scene.novelty)
    # Either fault would do: that the model is wrong, or that it never saw such ground.
    doubt = 1 - confidence / 100 * (1 - (novelty / 100) ** 2) + 0.01
    plot = slice(side // 4, side - side // 4)
    taken = cells(scene.labelled.mask(window))[:, plot, :, plot].any(axis=(1, 3))
    row, col = np.nonzero((index != UNLABELLED) & ~taken)
    random = np.random.default_rng([seed, scene.number, window.row, window.col])
    pool = np.zeros(len(row), _CANDIDATE)
    pool["scene"], pool["index"] = scene.number, index[row, col]
    pool["row"] = window.row + row * side + side // 2
    pool["col"] = window.col + col * side + side // 2
    pool["confidence"], pool["novelty"] = confidence[row, col], novelty[row, col]
    # A little chance keeps the choice from dwelling on the one oddest kind of ground.
    pool["worth"] = doubt[row, col] * random.uniform(0.7, 1, len(row))
    pool["worth"] *= even[row, col] ** 3 + _EDGE_WORTH
    sums = np.bincount(pool["index"], doubt[row, col] * side**2, len(found.classes))
    step = max(1, round(block / side))
    key = (pool["index"] * rows + row // step) * cols + col // step
    order = np.argsort(-pool["worth"], kind="stable")
    return pool[order[np.unique(key[order], return_index=True)[1]]], sums


def _choose(
    pool: Array, scenes: Sequence[_Scene], doubt: Array, count: int, spacing: float
) -> list[int]:
    """Classes take turns by the square root of their doubt, so that rare ones get a share."""
    from scipy.spatial import KDTree

    ends = [
        np.stack([np.full(len(scene.labelled), scene.number), scene.labelled.row, col])
        for scene in scenes
        for col in (scene.labelled.start, scene.labelled.stop - 1)
    ]
    both = _in_space(Points(*np.hstack([[pool[name] for name in _PLACE], *ends])), scenes)
    places, labelled = both[: len(pool)], both[len(pool) :]
    distance = KDTree(labelled).query(places, distance_upper_bound=spacing)[0].clip(max=spacing)
    tree, worth = KDTree(places), pool["worth"]
    members = {int(pool["index"][own[0]]): own for own in groups(pool["index"])}
    taken, chosen = dict.fromkeys(members, 0), list[int]()
    while members and len(chosen) < count:
        index = max(members, key=lambda index: math.sqrt(doubt[index]) / (taken[index] + 0.5))
        own = members[index]
        chosen.append(best := own[np.argmax(worth[own] * distance[own])])
        taken[index] += 1
        members[index] = own[own != best]
        if len(own) == 1:
            del members[index]
        near = tree.query_ball_point(places[best], spacing)
        gaps = np.linalg.norm(places[near] - places[best], axis=1)
        distance[near] = np.minimum(distance[near], gaps)
    return chosen


def _in_space(points: Points, scenes: Sequence[_Scene]) -> Array:
    """Metres or pixels, with a third axis that keeps images without georeferencing apart."""
    maps = [scene.classes for scene in scenes]
    places = [Place(each.id, each.grid, each.id) for each in maps]
    frame, plane = plane_positions(places, points.scene, *points.positions(maps))
    return np.column_stack([plane, frame * _OTHER_IMAGE])
