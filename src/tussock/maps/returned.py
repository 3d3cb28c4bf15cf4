"""A sample that comes back with its labels, and whether it is still a probability sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from tussock.arrays import Array, Mask
from tussock.errors import InputError
from tussock.labels.classes import name_key
from tussock.labels.legend import Legend
from tussock.labels.naming import Tag
from tussock.labels.opening import LabelInputs, label_tables
from tussock.maps.class_map import ClassMap
from tussock.maps.keys import PointKey, key_column
from tussock.maps.opening import MapSet
from tussock.maps.points import Points
from tussock.maps.strata import Strata
from tussock.phrases import counted, listing
from tussock.survey.settings import LabelFile

if TYPE_CHECKING:
    from pandas import DataFrame

# Receivers and spreadsheets round degrees to six decimals, which moves a point by up to 8 cm.
_ROUNDING_METRES = 0.1
_NOT_CLASSES = ("point", "name", "image", "x", "y", "longitude", "latitude")


@dataclass(frozen=True, eq=False)
class Returned:
    source: str
    strata: Strata
    labels: dict[PointKey, Tag | None]
    """Every point that came back, with None for those left blank."""
    notes: tuple[str, ...]


def points_of(keys: Sequence[PointKey]) -> Points:
    return Points(*np.array([(k.scene, k.row, k.col) for k in keys], np.int64).reshape(-1, 3).T)


def numbers_of(keys: Sequence[PointKey]) -> str:
    return listing([str(number) for number in sorted(key.number for key in keys)])


def read_returned(
    inputs: "LabelInputs", found: MapSet, class_field: str | None, legend: Legend
) -> Returned | None:
    """None for ordinary labels. A sample that is no longer the one drawn is refused."""
    tables = [(*entry, key_column(entry[2])) for entry in label_tables(inputs, class_field)]
    if not (samples := [source for source, _, _, column in tables if column is not None]):
        return None
    strata, notes = Strata.of(found), list[str]()
    labels: dict[PointKey, Tag | None] = {}
    for source, settings, table, column in tables:
        if table is None or column is None:
            raise InputError(
                f"{source} is no part of the sample in {samples[0]}, and mixing them would bias "
                "the estimates. Assess the sample alone."
            )
        keys = [PointKey.parse(cell) for cell in table[column]]
        tags, guessed = _read_tags(table.drop(columns=column), settings, source, legend)
        notes += guessed
        _check_keys(keys, tags, strata, source)
        rows = [row for row, tag in enumerate(tags) if tag]
        labelled = [key for key, tag in zip(keys, tags, strict=True) if key and tag]
        _check_places(labelled, table.iloc[rows], found.maps, source, settings)
        for key, tag in zip(keys, tags, strict=True):
            if key is None or key.map_digest != strata.digest:
                continue
            if (
                tag
                and (earlier := labels.get(key))
                and name_key(earlier.text) != name_key(tag.text)
            ):
                raise InputError(
                    f"{source}: point {key.number} is given twice, as {earlier.text} and as "
                    f"{tag.text}. Keep one row for each point."
                )
            labels[key] = tag or labels.get(key)
    return Returned(", ".join(samples), strata, labels, tuple(notes))


def _read_tags(
    table: "DataFrame", settings: LabelFile, source: str, legend: Legend
) -> tuple[list[Tag | None], tuple[str, ...]]:
    import pandas as pd

    from tussock.labels.formats.fields import read_tags

    unused = [name for name in _NOT_CLASSES if name != settings.class_field]
    unused += [table.geometry.name] if hasattr(table, "crs") else []
    rest = pd.DataFrame(table.drop(columns=unused, errors="ignore"))
    tags, notes = read_tags(rest, settings.class_field, source)
    return [tag and legend.apply(tag) for tag in tags], notes


def _check_keys(
    keys: Sequence[PointKey | None], tags: Sequence[Tag | None], strata: Strata, source: str
) -> None:
    used = [key for key, tag in zip(keys, tags, strict=True) if tag]
    if any(key and key.map_digest != strata.digest for key in used):
        raise InputError(
            f"{source} holds a sample that was drawn from another map than {strata.found.source}, "
            "or with other --classes, so it does not represent this one. Assess that map, or "
            "draw a new sample."
        )
    if added := used.count(None):
        raise InputError(
            f"{source} has {counted(added, 'labelled point')} without a key of the sample. Points "
            "that were not drawn at random would bias the estimates, so take them out. "
            "They can still train a model."
        )


def _check_places(
    keys: Sequence[PointKey],
    table: "DataFrame",
    maps: Sequence[ClassMap],
    source: str,
    settings: LabelFile,
) -> None:
    points = points_of(keys)
    moved = _moved_in_columns(points, table, maps)
    if hasattr(table, "crs"):
        moved |= _moved_in_geometry(points, table, maps, source, settings)
    if moved.any():
        raise InputError(
            f"{source}: these points are not where they were drawn: "
            f"{numbers_of(list(compress(keys, moved)))}. Moving points would bias "
            "the estimates. Put them back and label that spot, or leave their class empty."
        )
    learned = points.learned(maps)
    if since := [key for key, now in zip(keys, learned, strict=True) if now and not key.learned]:
        raise InputError(
            f"{source}: the map's model has since learned from the points {numbers_of(since)}, "
            "so a score on them would be inflated. Draw a new sample from this map."
        )


def _reach(points: Points, maps: Sequence[ClassMap]) -> Array:
    """In pixels, how far from its pixel's centre a point still counts as in place."""
    reaches = [max(0.5, _ROUNDING_METRES / (each.grid.resolution or 1)) for each in maps]
    return np.array(reaches)[points.scene]


def _moved_in_columns(points: Points, table: "DataFrame", maps: Sequence[ClassMap]) -> Mask:
    """Each coordinate on its own, allowing for the decimals that a spreadsheet kept of it."""
    import pandas as pd

    reach, moved = _reach(points, maps), np.zeros(len(points), bool)
    corners = [
        replace(points, row=points.row + reach, col=points.col + side * reach).coordinates(maps)
        for side in (-1, 1)
    ]
    for name, drawn in points.coordinates(maps).items():
        if name in table:
            stated = pd.to_numeric(table[name], errors="coerce").to_numpy(float, na_value=np.nan)
            kept = next(
                (n for n in range(9) if not (abs(stated - stated.round(n)) > 1e-9).any()), 9
            )
            slack = np.max([abs(corner[name] - drawn) for corner in corners], axis=0)
            moved |= abs(stated - drawn) > np.maximum(slack, 0.51 * 10.0**-kept)
    return moved


def _moved_in_geometry(
    points: Points, frame: "DataFrame", maps: Sequence[ClassMap], source: str, settings: LabelFile
) -> Mask:
    """A point that was made into a plot is where the plot's centre is."""
    import shapely

    from tussock.labels.formats.vectors import bare_shapes
    from tussock.labels.placing import on_map

    shapes, gaps = bare_shapes(frame, source, settings), np.zeros(len(points))
    for each, own in points.by_scene(maps):
        centres = shapely.centroid(on_map(replace(shapes, geometries=shapes.geometries[own]), each))
        cols, rows = each.grid.to_pixels(*shapely.bounds(centres)[:, :2].T)
        gaps[own] = np.maximum(abs(cols - 0.5 - points.col[own]), abs(rows - 0.5 - points.row[own]))
    return ~(gaps <= _reach(points, maps))
