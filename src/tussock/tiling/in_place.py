"""Large uncompressed rasters, filled where they lie. Chunk files would double time and disk."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import rasterio
from rasterio.io import DatasetWriter

from tussock.arrays import Array
from tussock.grid import Grid, Window
from tussock.progress import track
from tussock.storage.files import whole_file
from tussock.storage.full_disk import noticing_full_disk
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
        for number, (grid, _) in enumerate(rasters)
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
    """For one thread at a time. The file is sound again on return, even from a failure."""
    with _changing(path) as file:
        file.write(values, window=window.ranges)


def _add_overviews(path: Path) -> None:
    """Every fourth pixel, again and again: a GIS draws any view quickly, for 7 % more disk."""
    noted = _index_of(path)
    if noted.exists():
        _restore(path, noted.read_bytes())
    with rasterio.open(path) as file:
        levels = math.ceil(math.log(max(file.shape) / _WITHOUT_OVERVIEWS, 4))
        if levels < 1 or file.overviews(1):
            return
    with _changing(path) as file:
        # Unlike tiles, overviews enter the index before they are written, so a kill needs undoing.
        with whole_file(noted) as partial:
            partial.write_bytes(_state(path, file))
        file.build_overviews([4**level for level in range(1, levels + 1)])
    noted.unlink()


@contextmanager
def _changing(path: Path) -> Iterator[DatasetWriter]:
    """On a full disk GDAL lists tiles that it never wrote, and later ones would overlap them."""
    file = rasterio.open(path, "r+")
    before = _state(path, file)
    try:
        with noticing_full_disk(path), file:
            yield file
    except BaseException:
        _restore(path, before)
        raise


def _state(path: Path, file: DatasetWriter) -> bytes:
    """The file's length, and its start, which holds the index of its tiles."""
    tiles = file.count * math.prod(-(-side // 256) for side in file.shape)
    with path.open("rb") as raw:
        return path.stat().st_size.to_bytes(8) + raw.read(2**20 + 16 * tiles)


def _restore(path: Path, state: bytes) -> None:
    with path.open("r+b") as raw:
        raw.truncate(int.from_bytes(state[:8]))
        raw.write(state[8:])


def _index_of(path: Path) -> Path:
    return path.with_suffix(".index")
