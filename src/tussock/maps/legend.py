"""Class names and colours, kept with a map so that QGIS, ArcGIS and Tussock all find them."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, ParseError, SubElement

import numpy as np
from pydantic import TypeAdapter

from tussock.errors import InputError
from tussock.labels.classes import CLASSES_TAG, ClassTable, MapClass
from tussock.tiling.rasters import RasterOutput

LEARNED_TAG = "TUSSOCK_LEARNED_LABELS"
HELD_OUT_TAG = "TUSSOCK_HELD_OUT_LABELS"
IMAGE_TAG = "TUSSOCK_IMAGE"

CLASS_TABLE = TypeAdapter(ClassTable)
# Name, GDAL's field type and GDAL's field usage, of the raster attribute table.
_FIELDS = (("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8))


def class_raster(path: Path, classes: ClassTable, tags: Mapping[str, str]) -> RasterOutput:
    """The smallest type that holds every id, and its own largest value for no data."""
    dtype = np.min_scalar_type(max(entry.id for entry in classes) + 1)
    colours = {entry.id: rgb(entry) for entry in classes} if dtype.itemsize <= 2 else {}
    tags = {**tags, CLASSES_TAG: CLASS_TABLE.dump_json(classes).decode()}
    return RasterOutput(path, dtype.name, np.iinfo(dtype).max, ("class",), colours, tags)


def rgb(entry: MapClass) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(entry.colour[1:])
    return red, green, blue


def sidecar_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.aux.xml")


def write_names(path: Path, classes: ClassTable) -> None:
    """A GeoTIFF has no place for class names that GIS programs read, so they go beside it."""
    root = Element("PAMDataset")
    band = SubElement(root, "PAMRasterBand", band="1")
    names = {entry.id: entry.name for entry in classes}
    if max(names) < 255:
        categories = SubElement(band, "CategoryNames")
        for value in range(max(names) + 1):
            SubElement(categories, "Category").text = names.get(value, "")
    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    for index, field in enumerate(_FIELDS):
        definition = SubElement(table, "FieldDefn", index=str(index))
        for tag, text in zip(("Name", "Type", "Usage"), field, strict=True):
            SubElement(definition, tag).text = str(text)
    for index, entry in enumerate(classes):
        row = SubElement(table, "Row", index=str(index))
        for text in (entry.id, entry.name, *rgb(entry)):
            SubElement(row, "F").text = str(text)
    ElementTree(root).write(sidecar_of(path), encoding="utf-8")


def read_names(path: Path) -> dict[int, str]:
    """The class names that GDAL, or a GIS program, saved beside any map."""
    from defusedxml.ElementTree import parse

    if not sidecar_of(path).exists():
        return {}
    try:
        return _names_in(parse(sidecar_of(path)).getroot())
    except (ParseError, ValueError, IndexError) as error:
        raise InputError(
            f"{sidecar_of(path)} is damaged. Delete it, and name the map's ids with --classes."
        ) from error


def _names_in(root: Element) -> dict[int, str]:
    names = {value: entry.text for value, entry in enumerate(root.iter("Category")) if entry.text}
    usages = [field.findtext("Usage") for field in root.iter("FieldDefn")]
    if "5" in usages and "2" in usages:
        for row in root.iter("Row"):
            if name := row[usages.index("2")].text:
                names[int(float(row[usages.index("5")].text or ""))] = name
    return names
