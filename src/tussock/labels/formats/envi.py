"""ENVI's regions of interest, in XML."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import shapely
from defusedxml import ElementTree
from rasterio.crs import CRS

from tussock.errors import InputError
from tussock.labels.formats.shapes import Shapes, drawn_points
from tussock.labels.legend import parse_colour
from tussock.labels.naming import Tag
from tussock.limits import LABEL_BYTES, NESTING


def read_envi(path: Path) -> list[Shapes]:
    """One set of shapes for each coordinate system that the file uses."""
    found: dict[str, list[tuple[shapely.Geometry, Tag]]] = {}
    LABEL_BYTES.check(path.stat().st_size, path)
    try:
        root = ElementTree.parse(path).getroot()
        NESTING.check(_depth(root), path)
        if root.tag != "RegionsOfInterest":
            raise ValueError(f"it holds {root.tag}")
        for region in root.iter("Region"):
            tag = Tag(region.attrib["name"], colour=parse_colour(region.get("color", "")))
            for definition in region:
                system = (definition.findtext(".//CoordSysStr") or "none").strip()
                found.setdefault(system, []).extend((g, tag) for g in _geometries(definition))
        return [
            Shapes(
                str(path),
                np.array([geometry for geometry, _ in pairs], object),
                [tag for _, tag in pairs],
                crs=None if system == "none" else CRS.from_wkt(system),
                drawn=system == "none",
            )
            for system, pairs in found.items()
        ]
    except InputError:
        raise
    except (ParseError, ValueError, LookupError, OSError, shapely.errors.ShapelyError) as error:
        raise InputError(
            f"{path} cannot be read as ENVI regions of interest ({error}). "
            "Export them from ENVI again, as XML or as a shapefile."
        ) from None


def _depth(root: Element) -> int:
    level, depth = [root], 0
    while level:
        level, depth = [child for element in level for child in element], depth + 1
    return depth


def _geometries(definition: Element) -> list[shapely.Geometry]:
    if definition.tag != "GeometryDef":
        raise ValueError(f"its {definition.tag} is not a polygon, line or point")
    geometries: list[shapely.Geometry] = []
    for shape in definition:
        rings = [drawn_points((part.text or "").split()) for part in shape.iter("Coordinates")]
        if shape.tag == "Polygon":
            geometries.append(shapely.Polygon(*rings[:1], holes=rings[1:]))
        elif shape.tag == "LineString":
            geometries.extend(map(shapely.LineString, rings))
        elif shape.tag == "Point":
            geometries.extend(shapely.Point(point) for ring in rings for point in ring)
        elif rings:
            raise ValueError(f"its {shape.tag} is not a polygon, line or point")
    return geometries
