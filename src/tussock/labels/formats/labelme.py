"""LabelMe's JSON: shapes drawn on one image."""

import base64
import json
import math
import warnings
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import shapely
from rasterio.errors import RasterioError
from rasterio.io import MemoryFile

from tussock.errors import InputError
from tussock.grid import Window
from tussock.labels.formats.shapes import Shapes
from tussock.labels.naming import Tag
from tussock.labels.runs import Runs
from tussock.storage.user_tables import read_text

_IGNORED = "__ignore__"


def read_labelme(path: Path, encoding: str | None) -> Shapes | None:
    """The shapes in a JSON file, or None if it is some other JSON, such as GeoJSON."""
    text = read_text(path, encoding)
    try:
        document = json.loads(text)
        if "shapes" not in document:
            return None
        shapes = document["shapes"]
        height, width = document.get("imageHeight"), document.get("imageWidth")
        return Shapes(
            str(path),
            np.array([_geometry(shape) for shape in shapes], object),
            [_tag(str(shape["label"])) for shape in shapes],
            drawn=True,
            image_name=PureWindowsPath(document.get("imagePath") or "").stem,
            image_shape=(height, width) if height and width else None,
        )
    except (ValueError, KeyError, TypeError, RasterioError) as error:
        raise InputError(
            f"{path} is not whole LabelMe JSON or GeoJSON ({error}). Save it again."
        ) from None


def _tag(label: str) -> Tag | None:
    if label.strip() in ("", _IGNORED):
        return None
    return Tag(label) if (tag := Tag.of(label)).name else tag


def _geometry(shape: dict[str, Any]) -> shapely.Geometry:
    points = np.array(shape["points"], float).reshape(-1, 2)
    match shape.get("shape_type") or "polygon":
        case "polygon" | "oriented_rectangle":
            return shapely.Polygon(points)
        case "rectangle":
            return shapely.box(*points.min(axis=0), *points.max(axis=0))
        case "circle":
            centre, edge = points
            return shapely.Point(centre).buffer(math.dist(centre, edge), quad_segs=32)
        case "line" | "linestrip" if len(points) > 1:
            return shapely.LineString(points)
        case "point" | "points" | "line" | "linestrip":
            return shapely.MultiPoint(points)
        case "mask":
            return _bitmap(shape["mask"], *points.min(axis=0).astype(int))
        case other:
            raise ValueError(f"a shape of the unknown kind {other}")


def _bitmap(encoded: str, col: int, row: int) -> shapely.Geometry:
    with (
        warnings.catch_warnings(action="ignore"),  # it has no georeferencing
        MemoryFile(base64.b64decode(encoded)) as memory,
        memory.open() as image,
    ):
        runs = Runs.encode(image.read(1), Window(row, col, *image.shape))
    runs = runs[runs.value > 0]
    return shapely.multipolygons(shapely.box(runs.start, runs.row, runs.stop, runs.row + 1))
