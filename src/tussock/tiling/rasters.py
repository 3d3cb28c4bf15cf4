"""Cloud-optimised rasters, assembled from chunk files."""

import errno
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import rasterio
import rasterio.shutil
from rasterio.dtypes import dtype_rev, typename_fwd
from rasterio.io import MemoryFile

from tussock.arrays import Array
from tussock.grid import Grid, Window
from tussock.storage.files import whole_file
from tussock.storage.gdal import GDAL_FAILURES, configure_gdal

_TILE = 512  # that of the finished file
_ASSEMBLING = {
    # Packing the overviews' temporary file would take over a third of the time.
    "COG_TMP_COMPRESSION": "NONE",
    # Each open chunk holds 2 MB, and GDAL would keep a hundred. One a thread is in use.
    "GDAL_MAX_DATASET_POOL_SIZE": 16,
    "VRT_NUM_THREADS": 1,
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
}


@dataclass(frozen=True)
class RasterOutput:
    path: Path
    dtype: str
    nodata: float
    bands: tuple[str, ...]
    colours: Mapping[int, tuple[int, int, int]] = field(default_factory=dict)
    """A palette, for a single band of 8 or 16 bits."""
    tags: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")


def packed(values: Array, output: RasterOutput) -> bytes:
    """The content of a chunk file."""
    configure_gdal()
    bands, height, width = values.shape
    # Measurements hardly shrink, and packing them would cost more than the disk saves.
    packing = {} if output.is_float else {"compress": "zstd", "zstd_level": 1}
    rows, cols = (min(_TILE, side + -side % 16) for side in (height, width))
    with MemoryFile() as memory:
        with memory.open(
            "GTiff", width, height, bands, dtype=output.dtype,
            tiled=True, blockysize=rows, blockxsize=cols, interleave="band", **packing,
        ) as file:  # fmt: skip
            file.write(values.astype(output.dtype, copy=False))
        return memory.read()


def write_chunk(path: Path, values: Array, output: RasterOutput) -> None:
    path.write_bytes(packed(values, output))


def assemble(grid: Grid, chunks: Mapping[Window, Path], output: RasterOutput) -> None:
    """Write `output` from its chunk files. Where there is none, it holds no data."""
    configure_gdal()
    with rasterio.Env(**_ASSEMBLING), whole_file(output.path) as partial:
        try:
            with rasterio.open(_mosaic(grid, chunks, output)) as mosaic:
                rasterio.shutil.copy(
                    mosaic,
                    partial,
                    driver="COG",
                    compress="DEFLATE",
                    level=1,
                    predictor="YES" if output.is_float else "NO",
                    overview_resampling="NEAREST",
                    blocksize=_TILE if max(grid.shape) > 256 else 256,
                    bigtiff="IF_SAFER",
                    num_threads="ALL_CPUS" if len(chunks) > 1 else 1,
                )
            failure = None if max(grid.shape) <= _TILE or _is_whole(partial) else "tiles are lost"
        except GDAL_FAILURES as error:
            failure = str(error)
        # GDAL has removed its temporary file by now, so the disk itself no longer shows the cause.
        if failure:
            raise OSError(errno.ENOSPC, f"Writing failed, as on a full disk ({failure})")


def _is_whole(path: Path) -> bool:
    length = path.stat().st_size
    with rasterio.open(path) as file:
        for (row, col), _ in file.block_windows(1):
            offset, size = (
                file.get_tag_item(f"BLOCK_{item}_{col}_{row}", "TIFF", bidx=1)
                for item in ("OFFSET", "SIZE")
            )
            if not size or int(offset) + int(size) > length:
                return False
    return True


def _mosaic(grid: Grid, chunks: Mapping[Window, Path], output: RasterOutput) -> str:
    """The chunks as one GDAL virtual raster."""
    root = Element("VRTDataset", rasterXSize=str(grid.width), rasterYSize=str(grid.height))
    if grid.crs:
        SubElement(root, "SRS").text = grid.crs.to_wkt(version="WKT2_2019")
    if not grid.transform.is_identity:
        SubElement(root, "GeoTransform").text = ",".join(map(str, grid.transform.to_gdal()))
    metadata = SubElement(root, "Metadata")
    for key, value in output.tags.items():
        SubElement(metadata, "MDI", key=key).text = value
    data_type = typename_fwd[dtype_rev[output.dtype]]
    for number, name in enumerate(output.bands, start=1):
        band = SubElement(root, "VRTRasterBand", dataType=data_type, band=str(number))
        SubElement(band, "Description").text = name
        nodata = output.nodata
        SubElement(band, "NoDataValue").text = "nan" if math.isnan(nodata) else str(nodata)
        if output.colours:
            _add_palette(band, output.colours)
        for window, path in chunks.items():
            _add_chunk(band, number, data_type, window, path)
    return tostring(root, encoding="unicode")


def _add_palette(band: Element, colours: Mapping[int, tuple[int, int, int]]) -> None:
    SubElement(band, "ColorInterp").text = "Palette"
    table = SubElement(band, "ColorTable")
    for value in range(max(colours) + 1):
        red, green, blue = map(str, colours.get(value, (0, 0, 0)))
        SubElement(table, "Entry", c1=red, c2=green, c3=blue, c4="255")


def _add_chunk(band: Element, number: int, data_type: str, window: Window, path: Path) -> None:
    width, height = str(window.width), str(window.height)
    source = SubElement(band, "SimpleSource")
    SubElement(source, "SourceFilename", relativeToVRT="0").text = str(path.absolute())
    SubElement(source, "SourceBand").text = str(number)
    # With these stated, GDAL opens a chunk only when it needs its pixels.
    SubElement(
        source, "SourceProperties", RasterXSize=width, RasterYSize=height, DataType=data_type
    )
    SubElement(source, "SrcRect", xOff="0", yOff="0", xSize=width, ySize=height)
    SubElement(
        source, "DstRect", xOff=str(window.col), yOff=str(window.row), xSize=width, ySize=height
    )
