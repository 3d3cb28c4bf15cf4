"""Polygons and points in any vector format, or in a GeoDataFrame."""

import warnings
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
from tussock.survey.settings import LabelFile


def read_vectors(path: Path, settings: LabelFile) -> Shapes:
    try:
        with warnings.catch_warnings(action="ignore"):  # about heights, measures and field types
            layer = _layer(path, settings.sheet)
            frame = pyogrio.read_dataframe(
                path, layer=layer, encoding=settings.encoding, force_2d=True, on_invalid="fix"
            )
    except UnicodeError:
        raise InputError(
            f"The text in {path} is not in the encoding that it declares. State the right one "
            'in survey.toml, such as encoding = "gbk".'
        ) from None
    except (DataSourceError, DataLayerError) as error:
        raise InputError(
            f"{path} cannot be read as labels ({error}). Give polygons or points, a CSV or xlsx "
            "table, ENVI ROI XML, LabelMe JSON or a mask raster, with all of its files."
        ) from None
    return shapes_of_frame(frame, str(path), settings)


def shapes_of_frame(frame: geopandas.GeoDataFrame, source: str, settings: LabelFile) -> Shapes:
    if frame.empty:
        return Shapes(source, np.empty(0, object), ())
    geometries = np.array(frame.geometry.array)
    crs = stated_crs(settings)
    if crs is None and frame.crs is not None:
        crs = CRS.from_wkt(frame.crs.to_2d().to_wkt())
        # GeoJSON claims degrees whenever it names no system, and so does a careless export.
        if crs.is_geographic and np.abs(shapely.get_coordinates(geometries)).max(initial=0) > 360:
            crs = None
    table = pd.DataFrame(frame.drop(columns=frame.geometry.name))
    tags, notes = read_tags(table, settings.class_field, source)
    return Shapes(source, geometries, tags, crs, read_drafts(table), notes=notes)


def _layer(path: Path, wanted: str | None) -> str:
    names = [name for name, kind in pyogrio.list_layers(path) if kind is not None]
    if wanted is None and len(names) > 1:  # GPX always lists five layers
        names = [name for name in names if pyogrio.read_info(path, name)["features"]] or names[:1]
    chosen = [name for name in names if wanted is None or name.lower() == wanted.lower()]
    if not names:
        raise InputError(f"{path} holds no polygons or points. Check that it is the right file.")
    if len(chosen) != 1:
        raise InputError(
            f"{path} has the layers {', '.join(names)}. Export the labels to their own file, "
            'or name their layer in survey.toml, as sheet = "…".'
        )
    return chosen[0]
