"""Pixels of a map to visit, and the files that take them to the field."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from pyproj.exceptions import ProjError
from rasterio.crs import CRS

from tussock.arrays import Array, Mask
from tussock.grid import transformer
from tussock.labels.classes import ClassTable
from tussock.labels.runs import Runs, groups
from tussock.maps.class_map import ClassMap
from tussock.storage.files import whole_file
from tussock.storage.tables import write_csv

_READ_TOGETHER = 512
_DEGREES = CRS.from_epsg(4326)


@dataclass(frozen=True, eq=False)
class Points:
    scene: Array
    row: Array
    col: Array

    def __len__(self) -> int:
        return len(self.scene)

    def __getitem__(self, chosen: Array) -> "Points":
        return Points(self.scene[chosen], self.row[chosen], self.col[chosen])

    def by_scene(self, maps: Sequence[ClassMap]) -> Iterator[tuple[ClassMap, Array]]:
        return ((maps[self.scene[members[0]]], members) for members in groups(self.scene))

    def positions(self, maps: Sequence[ClassMap], crs: CRS | None = None) -> Array:
        """x and y of the pixels' centres as two rows, in `crs` or else in each scene's own."""
        found = np.zeros((2, len(self)))
        for each, own in self.by_scene(maps):
            found[:, own] = each.grid.to_map(self.col[own] + 0.5, self.row[own] + 0.5)
            if crs and each.grid.crs and crs != each.grid.crs:
                found[:, own] = transformer(each.grid.crs, crs).transform(*found[:, own])
        return found

    def coordinates(self, maps: Sequence[ClassMap]) -> dict[str, Array]:
        """x and y in the first scene's system, and degrees where the maps have a place on Earth."""
        columns = dict(zip("xy", self.positions(maps, maps[0].grid.crs), strict=True))
        if all(map(is_on_earth, maps)):
            columns["longitude"], columns["latitude"] = self.positions(maps, _DEGREES)
        return {name: values.round(9) for name, values in columns.items()}

    def mapped(self, maps: Sequence[ClassMap], classes: ClassTable) -> Array:
        """The class index under each point."""
        found = np.zeros(len(self), np.int64)
        for each, own in self.by_scene(maps):
            for tile in self._runs(own).tiles(_READ_TOGETHER):
                window = tile.window
                indices = each.indices(window, classes)
                found[tile.value] = indices[tile.row - window.row, tile.start - window.col]
        return found

    def learned(self, maps: Sequence[ClassMap]) -> Mask:
        """Whether each lies under a label that the map's model learned from."""
        found = np.ones(len(self), bool)
        for each, own in self.by_scene(maps):
            found[self._runs(own).without(each.learned.footprint.on(each.place)).value] = False
        return found

    def _runs(self, chosen: Array) -> Runs:
        return Runs.of(self.row[chosen], self.col[chosen], self.col[chosen] + 1, chosen)


def is_on_earth(class_map: ClassMap) -> bool:
    """As against an image without georeferencing, or a site's own grid."""
    try:
        return bool(class_map.grid.crs and transformer(class_map.grid.crs, _DEGREES))
    except ProjError:
        return False


def point_files(output: Path, maps: Sequence[ClassMap]) -> list[Path]:
    """GPX holds only longitude and latitude."""
    suffixes = (".gpkg", ".csv", ".gpx") if all(map(is_on_earth, maps)) else (".gpkg", ".csv")
    return [output.with_suffix(suffix) for suffix in suffixes]


def write_points(
    output: Path,
    maps: Sequence[ClassMap],
    points: Points,
    columns: Mapping[str, Array],
    waypoints: Mapping[str, Sequence[str]],
) -> None:
    """Numbered points with an empty `class`. `waypoints` are GPX's elements after the name."""
    import shapely
    from pyogrio.raw import write

    table: dict[str, Array] = {
        "point": np.arange(1, len(points) + 1, dtype=np.int32),
        "class": np.full(len(points), None),
        **points.coordinates(maps),
    }
    if maps[0].id is not None:
        table["image"] = np.array([each.path.name for each in maps], object)[points.scene]
    table |= columns
    crs = maps[0].grid.crs
    with ExitStack() as stack:
        package, sheet, *gpx = (
            stack.enter_context(whole_file(path)) for path in point_files(output, maps)
        )
        with warnings.catch_warnings(action="ignore"):  # about a missing CRS
            write(
                package,
                shapely.to_wkb(shapely.points(table["x"], table["y"])),
                list(table.values()),
                list(table),
                layer="points",
                geometry_type="Point",
                crs=crs.to_wkt() if crs else None,
            )
        write_csv(sheet, list(table), zip(*(v.tolist() for v in table.values()), strict=True))
        for path in gpx:
            _write_gpx(path, table, waypoints)


def _write_gpx(path: Path, table: Mapping[str, Array], texts: Mapping[str, Sequence[str]]) -> None:
    root = Element("gpx", version="1.1", creator="Tussock")
    root.set("xmlns", "http://www.topografix.com/GPX/1/1")
    for row, number in enumerate(table["point"]):
        lon, lat = (f"{table[name][row]:.9f}" for name in ("longitude", "latitude"))
        waypoint = SubElement(root, "wpt", lat=lat, lon=lon)
        SubElement(waypoint, "name").text = f"P{number}"
        for tag, column in texts.items():
            SubElement(waypoint, tag).text = column[row]
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
