"""Tables of points, as GNSS rovers and spreadsheets write them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
from rasterio.crs import CRS

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.grid import Grid, transformer
from tussock.labels.formats.fields import find_column, named_column, read_drafts, read_tags
from tussock.labels.formats.shapes import Shapes, stated_crs
from tussock.survey.settings import LabelFile

Pair = tuple[str, str]

_PLANE = (
    ("easting", "northing"), ("eastings", "northings"), ("east", "north"), ("x", "y"),
    ("pointx", "pointy"), ("xcoord", "ycoord"), ("utmx", "utmy"), ("utme", "utmn"),
    ("eastingm", "northingm"), ("xm", "ym"), ("e", "n"),
)  # fmt: skip
_DEGREES = (
    ("longitude", "latitude"), ("lon", "lat"), ("long", "lat"), ("lng", "lat"),
    ("decimallongitude", "decimallatitude"),
)  # fmt: skip
_ANGLE = re.compile(
    r"([-+NSEW]?)\s*([\d.]+)(?:[°º:\s]+([\d.]+))?(?:['′’:\s]+([\d.]+))?[°º'′’\"″”\s]*([NSEW]?)"
)
# Datums differ by less than this, and map projections by far more.
_SAME_PLACE_METRES = 10


def shapes_of_table(
    table: pd.DataFrame, source: str, settings: LabelFile, grids: Sequence[Grid]
) -> Shapes:
    plane, degrees = _find_pair(table, _PLANE), _find_pair(table, _DEGREES)
    others = table.drop(columns=[*(plane or ()), *(degrees or ())])
    if settings.x and settings.y:
        x, y = (
            named_column(table, name, source, "Correct x and y in survey.toml.")
            for name in (settings.x, settings.y)
        )
        others = others.drop(columns=[x, y], errors="ignore")
        plane, degrees = (None, degrees) if (x, y) == degrees else ((x, y), None)
    crs = stated_crs(settings)
    if plane and degrees:
        usable = not crs.is_geographic if crs else _agree(table, plane, degrees, source, grids)
        plane = plane if usable else None
    pair = plane or degrees
    if pair is None:
        raise InputError(
            f"{source} has no columns of coordinates among {', '.join(map(str, table.columns))}. "
            "Call them x and y, or longitude and latitude, or name them in survey.toml."
        )
    points = _coordinates(table, pair, source)
    geometries = shapely.points(points)
    geometries[~np.isfinite(points).all(axis=1)] = None
    tags, notes = read_tags(others, settings.class_field, source)
    shapes = Shapes(source, geometries, tags, crs, read_drafts(table), notes=notes)
    if plane is None and not (crs and crs.is_geographic):
        return replace(shapes, crs=CRS.from_epsg(4326))
    return shapes


def _find_pair(table: pd.DataFrame, spellings: Sequence[Pair]) -> Pair | None:
    table = table.dropna(axis=1, how="all")  # rovers write both pairs, and may fill only one
    for keys in spellings:
        x, y = (find_column(table, [key]) for key in keys)
        if x is not None and y is not None:
            return x, y
    return None


def _agree(
    table: pd.DataFrame, plane: Pair, degrees: Pair, source: str, grids: Sequence[Grid]
) -> bool:
    """Whether eastings and northings, which carry no system, are in that of the imagery."""
    crs = grids[0].crs
    if crs is None or not (crs.is_geographic or crs.is_projected):
        return True
    if crs.is_geographic or any(grid.crs != crs for grid in grids):
        return False
    lon, lat = _coordinates(table, degrees, source).T
    expected = np.column_stack(transformer(CRS.from_epsg(4326), crs).transform(lon, lat))
    gaps = pd.Series(np.linalg.norm(expected - _coordinates(table, plane, source), axis=1))
    return bool(gaps.median() < _SAME_PLACE_METRES)


def _coordinates(table: pd.DataFrame, pair: Pair, source: str) -> Array:
    columns = []
    for name in pair:
        values = pd.to_numeric(table[name], errors="coerce").astype(float).to_numpy(copy=True)
        for position in np.flatnonzero(np.isnan(values) & table[name].notna()):
            text = str(table[name].iloc[position]).strip()
            try:
                values[position] = _angle(text) if text.strip("-") else np.nan
            except ValueError:
                raise InputError(
                    f"{source}, row {table.index[position]}: {text!r} in column {name} is not a "
                    "coordinate. Correct it, or empty the cell to leave the point out."
                ) from None
        columns.append(values)
    return np.column_stack(columns)


def _angle(text: str) -> float:
    """A number, or degrees with minutes, seconds or a compass letter."""
    found = _ANGLE.fullmatch(text.upper().replace(",", "."))
    if found is None:
        raise ValueError(text)
    before, *parts, after = found.groups()
    whole, minutes, seconds = (float(part or 0) for part in parts)
    if max(minutes, seconds) >= 60:
        raise ValueError(text)
    sign = -1 if {before, after} & {"-", "S", "W"} else 1
    return sign * (whole + minutes / 60 + seconds / 3600)
