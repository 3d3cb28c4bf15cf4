"""Polygons and points in any vector format, or in a GeoDataFrame."""

import warnings
from dataclasses import replace
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

from tussock.errors import InputError
from tussock.labels.formats.fields import read_drafts, read_tags
from tussock.labels.formats.shapes import Shapes, stated_crs
from tussock.labels.naming import Tag
from tussock.survey.settings import LabelFile

_FORMATS = {
    "labels": "polygons or points, a CSV or xlsx table, ENVI ROI XML, LabelMe JSON or a mask",
    "zones": "polygons in a vector format, such as a GeoPackage or shapefile",
}


def read_frame(path: Path, settings: LabelFile, role: str = "labels") -> geopandas.GeoDataFrame:
    try:
        with warnings.catch_warnings(action="ignore"):  # about heights, measures and field types
            layer = _layer(path, settings.sheet)
            return pyogrio.read_dataframe(
                path, layer=layer, encoding=settings.encoding, force_2d=True, on_invalid="fix"
            )
    except UnicodeError:
        raise InputError(
            f"The text in {path} is not in the encoding that it declares. State the right one "
            'in survey.toml, such as encoding = "gbk".'
        ) from None
    except (DataSourceError, DataLayerError) as error:
        raise InputError(
            f"{path} cannot be read as {role} ({error}). Give {_FORMATS[role]}, "
            "with all of its files."
        ) from None


def shapes_of_frame(frame: geopandas.GeoDataFrame, source: str, settings: LabelFile) -> Shapes:
    if frame.empty:
        return Shapes(source, np.empty(0, object), ())
    table = pd.DataFrame(frame.drop(columns=frame.geometry.name))
    tags, notes = read_tags(table, settings.class_field, source)
    return replace(
        bare_shapes(frame, source, settings), tags=tags, draft=read_drafts(table), notes=notes
    )


def bare_shapes(frame: geopandas.GeoDataFrame, source: str, settings: LabelFile) -> Shapes:
    """The geometries and their coordinate system, all of one nameless class."""
    geometries = np.array(frame.geometry.array)
    crs = stated_crs(settings)
    if crs is None and frame.crs is not None:
        crs = CRS.from_wkt(frame.crs.to_2d().to_wkt())
        # GeoJSON claims degrees whenever it names no system, and so does a careless export.
        if crs.is_geographic and np.abs(shapely.get_coordinates(geometries)).max(initial=0) > 360:
            crs = None
    return Shapes(source, geometries, [Tag()] * len(frame), crs)


def _layer(path: Path, wanted: str | None) -> str:
    names = [name for name, kind in pyogrio.list_layers(path) if kind is not None]
    if wanted is None and len(names) > 1:  # GPX always lists five layers
        found = (pyogrio.read_info(path, name, force_feature_count=True) for name in names)
        names = [layer["layer_name"] for layer in found if layer["features"]] or names[:1]
    chosen = [name for name in names if wanted is None or name.lower() == wanted.lower()]
    if not names:
        raise InputError(f"{path} holds no polygons or points. Check that it is the right file.")
    if len(chosen) != 1:
        raise InputError(
            f"{path} has the layers {', '.join(names)}. Export the one to use to its own file, "
            'or for labels name it in survey.toml, as sheet = "…".'
        )
    return chosen[0]
