"""The report of a map: its picture and legend, its areas and its scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tussock.arrays import Array
from tussock.labels.classes import ClassTable
from tussock.maps.areas import ClassArea
from tussock.maps.class_map import ClassMap
from tussock.maps.legend import rgb
from tussock.maps.metrics import Metrics
from tussock.report.pages import write_page
from tussock.report.pictures import picture_uri

if TYPE_CHECKING:
    from tussock.attribution.occlusion import Ranking

_MOST_PICTURES = 12


def write_map_page(
    path: Path,
    maps: Sequence[ClassMap],
    classes: ClassTable,
    areas: Sequence[ClassArea],
    metrics: Metrics | None,
    notes: Sequence[str],
    sensors: "Ranking | None",
) -> None:
    side = 1400 if len(maps) == 1 else 400
    write_page(
        "map.html",
        path,
        pictures=[(each.id, map_picture(each, classes, side)) for each in maps[:_MOST_PICTURES]],
        scenes=len(maps),
        colours={entry.id: entry.colour for entry in classes},
        areas=areas,
        metrics=metrics,
        notes=notes,
        sensors=sensors,
        classes=classes,
    )


def map_picture(class_map: ClassMap, classes: ClassTable, side: int) -> str:
    """At most `side` pixels long, and clear where the map has no data."""
    grid = class_map.grid
    shape = grid.coarsened(max(1, max(grid.shape) / side)).shape
    return class_picture(class_map.indices(grid.window, classes, shape), classes)


def class_picture(indices: Array, classes: ClassTable) -> str:
    palette = np.array([*((*rgb(entry), 255) for entry in classes), (0, 0, 0, 0)], np.uint8)
    return picture_uri(palette.take(indices, axis=0))
