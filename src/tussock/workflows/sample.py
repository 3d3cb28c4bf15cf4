"""`tussock sample`."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tussock.arrays import Array
from tussock.assessment.stratified import expected_margin, points_for_margin, share_points
from tussock.errors import InputError
from tussock.labels.footprint import Footprint
from tussock.labels.opening import LabelInputs
from tussock.maps.areas import class_areas
from tussock.maps.doubt import find_doubts
from tussock.maps.keys import PointKey, short_digest
from tussock.maps.opening import MapSet, open_maps
from tussock.maps.points import point_files, write_points
from tussock.maps.strata import Strata
from tussock.phrases import counted
from tussock.storage.files import FilePath, check_destination, paths_in
from tussock.workflows.result import Result
from tussock.workflows.steps.preparing import LabelOptions, announce

_MARGIN, _UNCERTAIN_COUNT, _MOST_POINTS = 0.05, 100, 100_000


@dataclass(frozen=True)
class ClassPoints:
    id: int
    name: str
    share: float
    """Of the mapped area."""
    points: int


@dataclass(frozen=True)
class SampleResult(Result):
    files: list[Path]
    count: int
    classes: list[ClassPoints]
    expected_margin: float | None
    """Half the width of the 95 % interval of overall accuracy. None for `uncertain`."""
    notes: tuple[str, ...]


def sample(
    map: FilePath,
    *,
    output: FilePath,
    count: int | None = None,
    margin: float | None = None,
    expected_accuracy: float = 0.8,
    uncertain: bool = False,
    labels: "LabelInputs | None" = None,
    class_field: str | None = None,
    classes: FilePath | None = None,
    plot_size: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> SampleResult:
    """Points to visit in the field, written as GeoPackage, CSV and GPX.

    By default they are a stratified random sample, from which `assess` estimates accuracy and
    true areas. With `uncertain` they are the places most worth labelling for the next model.
    """
    path = Path(output)
    _check_numbers(count, margin, expected_accuracy, plot_size, seed)
    if path.suffix.lower() not in (".gpkg", ".csv", ".gpx"):
        raise InputError(f"-o {path}: give a name that ends in .gpkg, .csv or .gpx.")
    if margin is not None and (uncertain or count is not None):
        raise InputError("--margin sizes a random sample, and excludes --count and --uncertain.")
    if not uncertain and (labels is not None or plot_size):
        raise InputError(
            "A random sample takes no account of --labels or --plot-size. Leave them out, or add "
            "--uncertain."
        )
    found = open_maps(map, classes)
    files = point_files(path, found.maps)
    if path.with_suffix(path.suffix.lower()) not in files:
        raise InputError(f"GPX needs longitude and latitude, which {map} lacks. Give -o a .gpkg.")
    sources = [*paths_in(labels), *paths_in(classes), *(str(each.path) for each in found.maps)]
    for file in files:
        check_destination(file, overwrite=overwrite, sources=sources)
    if uncertain:
        others, options = Footprint(), LabelOptions(class_field, classes, plot_size)
        if labels is not None:
            others = Footprint.of(options.open(labels, found.maps, known=found.classes))
        wanted, expected = count or _UNCERTAIN_COUNT, None
        points = _write_uncertain(path, found, wanted, plot_size, others, seed)
    else:
        strata = Strata.of(found)
        points = _allocate(strata, count, margin or _MARGIN, expected_accuracy)
        _write_random(path, strata, points, seed)
        wanted, expected = count or 0, expected_margin(strata.weights, expected_accuracy, points)
    total = int(points.sum())
    room = f"{counted(total, 'point')}{' away from its labels' * uncertain}"
    notes = [f"The map has room for only {room}."] if total < wanted else []
    if len(files) < 3:
        notes.append("No GPX was written, because the map has no longitude and latitude.")
    announce(notes)
    areas = zip(class_areas(found.cover, found.classes), points.tolist(), strict=True)
    shares = [ClassPoints(area.id, area.name, area.share, number) for area, number in areas]
    return SampleResult(files, total, shares, expected, tuple(notes))


def _check_numbers(
    count: int | None, margin: float | None, accuracy: float, plot_size: float | None, seed: int
) -> None:
    for option, value, low, high, remedy in (
        ("count", count, 0, _MOST_POINTS + 1, f"a number of points from 1 to {_MOST_POINTS:,}"),
        ("margin", margin, 0.0039, 0.5, "a fraction from 0.004 to 0.5, such as 0.03 for ± 3 %"),
        ("expected-accuracy", accuracy, 0, 1, "a fraction between 0 and 1, such as 0.8"),
        ("plot-size", plot_size, 0, math.inf, "the side of a plot in metres, above 0"),
        ("seed", seed, -1, math.inf, "a whole number from 0 up"),
    ):
        if value is not None and not low < value < high:
            raise InputError(f"--{option} {value:g}: give {remedy}.")


def _allocate(strata: Strata, count: int | None, margin: float, accuracy: float) -> Array:
    room = strata.pixels.sum(axis=0)
    if count is None:
        return np.minimum(points_for_margin(strata.weights, accuracy, margin), room)
    if count < (least := 2 * np.count_nonzero(room)):
        raise InputError(
            f"--count {count}: each class of {strata.found.source} needs two points. "
            f"Give at least {least}."
        )
    return share_points(strata.weights, count, room)


def _write_random(path: Path, strata: Strata, counts: Array, seed: int) -> None:
    # Samples of other sizes are independent of this one, so they can be pooled with it.
    design, maps = [seed, *counts.tolist()], strata.found.maps
    points = strata.draw(counts, np.random.default_rng(design))
    places = np.column_stack([points.scene, points.row, points.col, points.learned(maps)])
    keys = [
        PointKey(strata.digest, short_digest(repr(design)), len(points), number, *place).text
        for number, place in enumerate(places.tolist(), 1)
    ]
    write_points(path, maps, points, {"key": np.array(keys, object)}, {"cmt": keys})


def _write_uncertain(
    path: Path, found: MapSet, count: int, plot_size: float | None, others: Footprint, seed: int
) -> Array:
    from tussock.labels.formats.fields import TRAIN_ONLY

    doubts = find_doubts(found, count, plot_size, others, seed)
    names = np.array([entry.name for entry in found.classes], object)[doubts.index]
    columns = {"mapped_as": names, "confidence": doubts.confidence.round(1)}
    if doubts.novelty is not None:
        columns["novelty"] = doubts.novelty.round(1)
    columns["use"] = np.full(len(names), TRAIN_ONLY, object)
    # Each description differs, so that they are never taken for a column of classes.
    waypoints = {
        "desc": [f"Point {number}, mapped as {name}" for number, name in enumerate(names, 1)],
        "src": list(columns["use"]),
    }
    write_points(path, found.maps, doubts.points, columns, waypoints)
    return np.bincount(doubts.index, minlength=len(found.classes))
