"""What a LAS or LAZ file says about itself: its extent, its CRS and its unit of height."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import laspy
import lazrs
import pyproj
from laspy import DecompressionSelection as Fields
from pyproj.crs import ProjectedCRS
from pyproj.crs.coordinate_system import Cartesian2DCS
from pyproj.exceptions import CRSError
from rasterio.crs import CRS

from tussock.errors import InputError
from tussock.limits import POINTS

Bounds = tuple[float, float, float, float]

# Newer LAZ packs each field apart, so times and colours need never be unpacked.
_FIELDS = Fields.XY_RETURNS_CHANNEL | Fields.Z | Fields.CLASSIFICATION | Fields.FLAGS
_RECORD, _EXTENDED_RECORD = 54, 60  # bytes before a record's content
_PACKED, _MOST_POINTS_A_BYTE = 0xC0, 1000
# GeoTIFF keys, and the EPSG codes of units.
_MAP_UNIT, _VERTICAL_CRS, _VERTICAL_UNIT = 3076, 4096, 4099
_METRES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}
_AXES = {9001: "EASTING_NORTHING", 9002: "EASTING_NORTHING_FT", 9003: "EASTING_NORTHING_US_FT"}


@dataclass(frozen=True)
class CloudFile:
    path: Path
    points: int
    pulses: int
    """First returns. Later ones fall on the same spot, and add no detail across the ground."""
    bounds: Bounds
    crs: CRS | None
    """Horizontal only."""
    height_unit: float | None
    """Metres in one unit of z, where the file states it."""


@contextmanager
def open_cloud(path: Path) -> Iterator[laspy.LasReader]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    try:
        _check_claims(path)
        with laspy.open(path, decompression_selection=_FIELDS) as reader:
            yield reader
    except InputError:
        raise
    except (laspy.LaspyException, lazrs.LazrsError, ValueError, struct.error) as error:
        raise damaged(path, str(error)) from error


def _check_claims(path: Path) -> None:
    """The readers set memory aside for whatever counts a file states."""
    size = path.stat().st_size
    with path.open("rb") as file:

        def numbers(offset: int, form: str) -> tuple[int, ...]:
            file.seek(max(0, min(offset, size)))
            return struct.unpack(f"<{form}", file.read(struct.calcsize(f"<{form}")))

        if file.read(4) != b"LASF":
            return
        start, records, point_format, point_bytes, points = numbers(96, "IIBHI")
        if numbers(25, "B") >= (4,):
            place, extended, points = numbers(235, "QIQ")
            for _ in range(extended):
                place += _EXTENDED_RECORD + numbers(place + 20, "Q")[0]
                if place > size:
                    raise ValueError("a record reaches beyond its end")
        POINTS.check(points, path)
        if start > size or records * _RECORD > start:
            raise ValueError("its header is longer than the file")
        if point_format & _PACKED:
            (table,) = numbers(start, "q") if points else (0,)
            pieces = numbers(table + 4, "I")[0] if start < table < size else 0
            fits = points <= size * _MOST_POINTS_A_BYTE and pieces <= size
        else:
            fits = start + points * point_bytes <= size
        if not fits:
            raise ValueError(f"{size:,} bytes cannot hold its {points:,} points")


def damaged(path: Path, detail: str) -> InputError:
    return InputError(
        f"{path} is cut short, or is not a LAS or LAZ file ({detail}). Copy or export it again."
    )


def read_header(path: Path, stated: CRS | None) -> CloudFile:
    """Read a header. A `stated` CRS replaces the file's own."""
    with open_cloud(path) as reader:
        header = reader.header
    (left, bottom, _), (right, top, _) = header.mins.tolist(), header.maxs.tolist()
    if header.point_count and not (-1e9 < left <= right < 1e9 and -1e9 < bottom <= top < 1e9):
        raise damaged(path, "its header gives an impossible extent")
    keys = {
        key.id: key.value_offset
        for record in header.vlrs.get("GeoKeyDirectoryVlr")
        for key in record.geo_keys
    }
    own = _own_crs(header, keys)
    # A custom projection leaves only its datum readable, and that is not the cloud's CRS.
    if own and own.is_geographic and max(map(abs, (left, bottom, right, top))) > 360:
        own = None
    given = pyproj.CRS.from_user_input(stated) if stated else None
    crs = given or own
    if crs and crs.is_geocentric:
        raise InputError(
            f"{path} is in Earth-centred coordinates, which have no up. "
            "Export it in a projected CRS such as UTM."
        )
    unit = _height_unit(given) or _height_unit(own) or _keyed_height_unit(keys)
    first = int(header.number_of_points_by_return[0])
    points = header.point_count
    pulses = first if points / 10 < first <= points else points
    horizontal = _horizontal(crs.to_wkt()) if crs else None
    return CloudFile(path, points, pulses, (left, bottom, right, top), horizontal, unit)


def _own_crs(header: laspy.LasHeader, keys: dict[int, int]) -> pyproj.CRS | None:
    try:
        crs = header.parse_crs()
    except CRSError:
        return None
    unit = keys.get(_MAP_UNIT)
    from_keys = crs is not None and crs.srs.startswith("EPSG:")
    # American files often give the code of a CRS in metres, and a key that makes it feet.
    if from_keys and crs.is_projected and unit in _METRES:
        declared = crs.axis_info[0].unit_conversion_factor
        if abs(declared - _METRES[unit]) > 0.01:
            axes = Cartesian2DCS(axis=_AXES[unit])
            return ProjectedCRS(crs.coordinate_operation, crs.name, axes, crs.geodetic_crs)
    return crs


def _height_unit(crs: pyproj.CRS | None) -> float | None:
    axes = crs.axis_info if crs else []
    return next((axis.unit_conversion_factor for axis in axes if axis.direction == "up"), None)


def _keyed_height_unit(keys: dict[int, int]) -> float | None:
    if keys.get(_VERTICAL_UNIT) in _METRES:
        return _METRES[keys[_VERTICAL_UNIT]]
    try:
        return _height_unit(pyproj.CRS.from_epsg(keys[_VERTICAL_CRS]))
    except (KeyError, CRSError):
        return _METRES.get(keys.get(_MAP_UNIT, 0))


@lru_cache(maxsize=16)
def _horizontal(wkt: str) -> CRS:
    """By its EPSG code where it has one, so that it equals the same CRS in an image."""
    crs = pyproj.CRS.from_wkt(wkt)
    crs = crs.sub_crs_list[0] if crs.is_compound else crs
    crs = (crs.source_crs if crs.is_bound and crs.source_crs else crs).to_2d()
    code = crs.to_epsg()
    return CRS.from_epsg(code) if code else CRS.from_wkt(crs.to_wkt())
