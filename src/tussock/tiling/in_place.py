"""Large uncompressed rasters, filled where they lie. Chunk files would double time and disk."""

import math
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import rasterio

from tussock.arrays import Array
from tussock.grid import Grid, Window
from tussock.progress import track
from tussock.storage.files import noticing_full_disk, whole_file
from tussock.storage.gdal import configure_gdal
from tussock.tiling.rasters import RasterOutput
from tussock.tiling.threads import in_threads

_WITHOUT_OVERVIEWS = 512  # pixels a side


def fill_rasters(
    rasters: Sequence[tuple[Grid, RasterOutput]],
    compute: Callable[[int, Window], Array],
    chunk_size: int,
    description: str,
) -> None:
    """Write the outputs, which lie in one work folder, or go on with those that are there.

    `compute` gives a window of the raster with that number.
    """
    configure_gdal()
    chunks = [
        (number, window)
        for number, (grid, output) in enumerate(rasters)
        for window in grid.window.split(chunk_size)
    ]
    receipt, writing = rasters[0][1].path.with_name("chunks done"), threading.Lock()
    resumed = receipt.exists() and all(output.path.exists() for _, output in rasters)
    done = int(receipt.read_text() or 0) if resumed else 0
    if not done:
        receipt.unlink(missing_ok=True)
        for grid, output in rasters:
            create_plain(grid, output)

    def fill(chunk: tuple[int, Window]) -> None:
        values = compute(*chunk)
        with writing:
            fill_plain(rasters[chunk[0]][1].path, chunk[1], values)

    with track(description, len(chunks) - done) as advance:
        for count, _ in enumerate(in_threads(fill, chunks[done:]), done + 1):
            with whole_file(receipt) as partial:
                partial.write_text(str(count))
            advance(1)
    with track("Adding overviews", len(rasters)) as advance:
        for _ in in_threads(_add_overviews, (output.path for _, output in rasters)):
            advance(1)


def create_plain(grid: Grid, output: RasterOutput) -> None:
    """An empty GeoTIFF of uncompressed tiles. Those that are never written take no space."""
    transform = None if grid.transform.is_identity else grid.transform
    _index_of(output.path).unlink(missing_ok=True)
    with whole_file(output.path) as partial, rasterio.open(
        partial, "w", "GTiff", grid.width, grid.height, len(output.bands), grid.crs, transform,
        output.dtype, output.nodata, tiled=True, interleave="band", sparse_ok=True,
        bigtiff="if_safer",
    ) as file:  # fmt: skip
        file.descriptions = output.bands


def fill_plain(path: Path, window: Window, values: Array) -> None:
    """For one thread at a time. The file is whole again on return."""
    with noticing_full_disk(path), rasterio.open(path, "r+") as file:
        file.write(values, window=window.ranges)


def _add_overviews(path: Path) -> None:
    """Every fourth pixel, again and again: a GIS draws any view quickly, for 7 % more disk.

    They are linked into the file's index before they are written. So the index and the length are
    noted first, and put back after an interruption.
    """
    noted = _index_of(path)
    if noted.exists():
        before = noted.read_bytes()
        with path.open("r+b") as raw:
            raw.write(before[8:])
            raw.truncate(int.from_bytes(before[:8]))
    with rasterio.open(path) as file:
        levels = math.ceil(math.log(max(file.shape) / _WITHOUT_OVERVIEWS, 4))
        tiles = file.count * math.prod(-(-side // 256) for side in file.shape)
        if levels < 1 or file.overviews(1):
            return
    with whole_file(noted) as partial, path.open("rb") as raw:
        partial.write_bytes(path.stat().st_size.to_bytes(8) + raw.read(2**20 + 16 * tiles))
    with noticing_full_disk(path), rasterio.open(path, "r+") as file:
        file.build_overviews([4**level for level in range(1, levels + 1)])
    noted.unlink()


def _index_of(path: Path) -> Path:
    return path.with_suffix(".index")
