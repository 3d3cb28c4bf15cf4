"""LabelMe's JSON: shapes drawn on one image."""

import base64
import math
import warnings
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import shapely
from rasterio.errors import RasterioError
from rasterio.io import MemoryFile
from shapely.errors import ShapelyError

from tussock.errors import InputError
from tussock.grid import Window
from tussock.labels.formats.shapes import Shapes, drawn_points
from tussock.labels.naming import Tag
from tussock.labels.runs import Runs
from tussock.limits import BLOCK_BYTES, SIDE
from tussock.storage.user_json import parse_json
from tussock.storage.user_tables import read_text

_IGNORED = "__ignore__"
_MALFORMED = (ValueError, KeyError, TypeError, OverflowError, RasterioError, ShapelyError)


def read_labelme(path: Path, encoding: str | None) -> Shapes | None:
    """The shapes in a JSON file, or None if it is some other JSON, such as GeoJSON."""
    text = read_text(path, encoding)
    try:
        document = parse_json(text, path)
        if "shapes" not in document:
            return None
        shapes = document["shapes"]
        height, width = (int(document.get(key) or 0) for key in ("imageHeight", "imageWidth"))
        if not 0 <= min(height, width) <= max(height, width) <= SIDE.most:
            raise ValueError(f"an image of {width} × {height} pixels")
        return Shapes(
            str(path),
            np.array([_geometry(shape) for shape in shapes], object),
            [_tag(str(shape["label"])) for shape in shapes],
            drawn=True,
            image_name=PureWindowsPath(document.get("imagePath") or "").stem,
            image_shape=(height, width) if height and width else None,
        )
    except InputError:
        raise
    except _MALFORMED as error:
        raise InputError(
            f"{path} is not whole LabelMe JSON or GeoJSON ({error}). Save it again."
        ) from None


def _tag(label: str) -> Tag | None:
    if label.strip() in ("", _IGNORED):
        return None
    return Tag(label) if (tag := Tag.of(label)).name else tag


def _geometry(shape: dict[str, Any]) -> shapely.Geometry:
    points = drawn_points(shape["points"])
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
        memory.open(driver="PNG") as image,  # other formats can name further files to read
    ):
        if image.height * image.width > BLOCK_BYTES.most:
            raise ValueError(f"a mask of {image.width:,} × {image.height:,} pixels")
        runs = Runs.encode(image.read(1), Window(row, col, *image.shape))
    runs = runs[runs.value > 0]
    return shapely.multipolygons(shapely.box(runs.start, runs.row, runs.stop, runs.row + 1))
