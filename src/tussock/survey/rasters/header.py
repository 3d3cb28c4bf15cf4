"""What a raster file says about itself, before any pixel is read."""

import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyproj
from rasterio.crs import CRS
from rasterio.enums import Interleaving, MaskFlags
from rasterio.io import DatasetReader

from tussock import limits
from tussock.errors import InputError
from tussock.grid import Grid
from tussock.storage.fingerprint import Version, fingerprint, version_of
from tussock.survey.rasters.handles import RasterFile, borrowed, damaged


@dataclass(frozen=True, slots=True)
class BandHeader:
    description: str
    colour: str
    """GDAL's colour interpretation, such as `red` or `alpha`."""
    unit: str
    scale: float
    offset: float
    wavelength: float | None
    """In nanometres."""


@dataclass(frozen=True, slots=True)
class Header:
    file: RasterFile
    grid: Grid
    dtype: str
    bands: tuple[BandHeader, ...]
    nodata: float | None
    has_mask: bool
    """A mask band, as distinct from a nodata value or an alpha band."""
    block: tuple[int, int]
    from_metashape: bool
    vertical_unit: str
    """That of the CRS, where it has a vertical part."""

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def white(self) -> int | None:
        """The value of every band in a white background, if the file can have one."""
        coloured = self.dtype in ("uint8", "uint16") and len(self.bands) >= 3
        return int(np.iinfo(self.dtype).max) if coloured else None

    @property
    def pixel_bytes(self) -> int:
        return len(self.bands) * np.dtype(self.dtype).itemsize


def read_header(path: Path, crs: CRS | None = None) -> Header:
    """`crs` replaces the file's own."""
    file = RasterFile.at(path)
    with borrowed(file) as dataset:
        _check_kind(dataset, path)
        _check_size(dataset, path)
        if _bytes_promised(dataset) > file.version.size:
            raise damaged(path)
        crs = crs or dataset.crs
        horizontal, vertical_unit = split_crs(crs.wkt) if crs else (None, "")
        dtype = np.result_type(*dataset.dtypes)
        block = dataset.block_shapes[0]
        plain_strips = (
            dataset.driver == "GTiff" and not dataset.compression and block[1] == dataset.width
        )
        software = dataset.tags().get("TIFFTAG_SOFTWARE", "").lower()
        has_mask = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
        if has_mask or dataset.driver != "GTiff":
            file = replace(file, version=_with_companions(file, dataset))
        stated = zip(
            dataset.descriptions,
            dataset.colorinterp,
            dataset.units,
            dataset.scales,
            dataset.offsets,
            strict=True,
        )
        return Header(
            file=replace(file, direct=True) if plain_strips and dataset.width > 2048 else file,
            grid=Grid(dataset.height, dataset.width, dataset.transform, horizontal),
            dtype=dtype.name,
            bands=tuple(
                BandHeader(
                    (text or "").strip(),
                    colour.name,
                    unit or "",
                    scale,
                    offset,
                    _wavelength(dataset, number, text or ""),
                )
                for number, (text, colour, unit, scale, offset) in enumerate(stated, 1)
            ),
            nodata=dataset.nodata if _can_hold(dtype, dataset.nodata) else None,
            has_mask=has_mask,
            block=block,
            from_metashape=any(word in software for word in ("agisoft", "metashape")),
            vertical_unit=vertical_unit,
        )


@lru_cache(maxsize=64)
def split_crs(wkt: str) -> tuple[CRS, str]:
    """The horizontal CRS, and the unit of heights. A warp must never shift heights."""
    described = pyproj.CRS.from_wkt(wkt)
    if len(described.axis_info) < 3:
        return CRS.from_wkt(wkt), ""
    return CRS.from_wkt(described.to_2d().to_wkt()), described.axis_info[2].unit_name


def _check_kind(dataset: DatasetReader, path: Path) -> None:
    if not dataset.count:
        raise InputError(f"{path} holds several rasters, or none. Export one as a GeoTIFF.")
    if dataset.crs is None and (dataset.gcps[0] or dataset.rpcs):
        raise InputError(
            f"{path} has control points and no map grid, as a raw Sentinel-1 GRD has. Give a "
            "terrain-corrected product."
        )
    if "complex" in dataset.dtypes[0]:
        raise InputError(f"{path} holds complex numbers. Give terrain-corrected backscatter.")
    if not dataset.transform.determinant:
        raise InputError(f"{path} has a pixel size of zero. Export it again.")


def _check_size(dataset: DatasetReader, path: Path) -> None:
    limits.check_shape(dataset.shape, path)
    limits.BANDS.check(dataset.count, path)
    together = dataset.count if dataset.interleaving == Interleaving.pixel else 1
    value_bytes = np.dtype(dataset.dtypes[0]).itemsize
    limits.BLOCK_BYTES.check(math.prod(dataset.block_shapes[0]) * together * value_bytes, path)


def _with_companions(file: RasterFile, dataset: DatasetReader) -> Version:
    """A mask, a header or a virtual raster's sources can change while the file itself does not."""
    paths = [path for name in dataset.files[1:] if (path := Path(name)).is_file()]
    versions = [file.version, *map(version_of, paths)]
    return Version(sum(version.size for version in versions), fingerprint(versions))


def _bytes_promised(dataset: DatasetReader) -> int:
    """The least size of a whole file, where the format tells. GDAL pads a short ENVI file."""
    if dataset.driver == "ENVI" and dataset.tags(ns="ENVI").get("file_compression") != "1":
        return math.prod(dataset.shape) * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
    if dataset.driver != "GTiff":
        return 0
    height, width = dataset.block_shapes[0]
    last = f"{(dataset.width - 1) // width}_{(dataset.height - 1) // height}"
    return sum(
        int(dataset.get_tag_item(f"BLOCK_{item}_{last}", "TIFF", bidx=dataset.count) or 0)
        for item in ("OFFSET", "SIZE")
    )


def _can_hold(dtype: np.dtype, value: float | None) -> bool:
    if value is None or dtype.kind == "f":
        return value is not None
    return float(value).is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max


def _wavelength(dataset: DatasetReader, number: int, description: str) -> float | None:
    tags = {key.lower(): value for key, value in dataset.tags(number).items()}
    written = re.search(r"(\d+(?:\.\d+)?)\s*(nm|nano|[uµμ]m|micro)", description, re.IGNORECASE)
    text = (
        tags.get("wavelength")
        or dataset.get_tag_item("CENTRAL_WAVELENGTH_UM", "IMAGERY", bidx=number)
        or (written[1] if written else "")
    )
    if not (figure := re.match(r"\s*\d+(\.\d+)?", text)):
        return None
    value = float(figure[0])
    return (value * 1000 if value < 20 else value) or None
