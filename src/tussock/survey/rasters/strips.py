"""A tiled copy of a mosaic that is stored in compressed strips.

Any window of such a file costs whole rows of it, which mapping and training would decode many
times over. The copy decodes each strip once.
"""

import logging
from pathlib import Path

import rasterio
from rasterio.windows import Window as FileWindow

from tussock.progress import track
from tussock.storage.cache import cached_file
from tussock.storage.fingerprint import fingerprint
from tussock.survey.rasters.handles import RasterFile, borrowed
from tussock.survey.rasters.header import Header

_STAYS_DECODED = 32 * 2**20  # a smaller file fits in GDAL's block cache
_MOST_BYTES = 96 * 2**20


def copy_bytes(header: Header) -> int:
    """The most that the tiled copy takes on disk, or 0 where none is needed."""
    size = header.grid.height * header.grid.width * header.pixel_bytes
    striped = header.block[1] >= header.grid.width > 1024
    return size if striped and size > _STAYS_DECODED and not header.file.direct else 0


def tiled(header: Header) -> RasterFile:
    """The file to read windows from."""
    if not copy_bytes(header):
        return header.file
    name = f"tiled/{fingerprint(str(header.path), header.file.version)}.tif"
    return RasterFile.at(cached_file(name, lambda path: _copy(header, path)))


def _copy(header: Header, path: Path) -> None:
    logging.getLogger(__name__).info(
        f"{header.path.name} is stored in strips; making a tiled copy in the cache, once."
    )
    height, width = header.grid.shape
    rows = max(16, min(256, _MOST_BYTES // (width * header.pixel_bytes) // 16 * 16))
    with (
        rasterio.open(
            path,
            "w",
            driver="GTiff",
            height=height,
            width=width,
            count=len(header.bands),
            dtype=header.dtype,
            transform=header.grid.transform,
            tiled=True,
            blockxsize=256,
            blockysize=rows,
            interleave="band",
            photometric="minisblack",
            compress="zstd",
            zstd_level=1,
            bigtiff="yes",
        ) as copy,
        track(f"Tiling {header.path.name}", height) as advance,
    ):
        for row in range(0, height, rows):
            window = FileWindow(0, row, width, min(rows, height - row))
            with borrowed(header.file) as dataset:
                values = dataset.read(window=window)
                mask = dataset.read_masks(1, window=window) if header.has_mask else None
            copy.write(values, window=window)
            if mask is not None:
                copy.write_mask(mask, window=window)
            advance(window.height)
