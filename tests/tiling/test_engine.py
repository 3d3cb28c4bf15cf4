import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.crs import CRS

from tussock.grid import Grid, Window
from tussock.tiling.engine import Chunk, Job, run_jobs
from tussock.tiling.rasters import RasterOutput

GRID = Grid(70, 90, Affine(1e-6, 0, 15, 0, -1e-6, 47), CRS.from_epsg(4326))
VALUES = np.arange(2 * 70 * 90, dtype=np.float32).reshape(2, 70, 90)


def compute(window):
    if window.row == window.col == 0:
        return Chunk()
    values = VALUES[:, *window.slices_in(GRID.window)]
    return Chunk({"out": values}, {"pixels": values[0].size})


def job(folder, function):
    output = RasterOutput(folder / "a&b <out>.tif", "float32", np.nan, ("<x>", "羊草"))
    return Job(GRID, function, {"out": output}, chunk_size=32)


def check(folder):
    expected = VALUES.copy()
    expected[:, :32, :32] = np.nan
    with rasterio.open(folder / "a&b <out>.tif") as file:
        assert (file.transform, file.crs) == (GRID.transform, GRID.crs)
        assert file.descriptions == ("<x>", "羊草")
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        np.testing.assert_array_equal(file.read(), expected)


def test_chunks_assemble_into_one_raster_on_the_grid(tmp_path):
    counts = run_jobs([job(tmp_path, compute)], tmp_path / "work & 草", "Testing")
    assert counts == {"pixels": 70 * 90 - 32 * 32}
    check(tmp_path)


def test_a_failed_run_continues_with_the_missing_chunks(tmp_path):
    last, seen = Window(64, 64, 6, 26), []

    def failing(window):
        if window == last:
            raise OSError("disk full")
        return compute(window)

    with pytest.raises(OSError, match="disk full"):
        run_jobs([job(tmp_path, failing)], tmp_path / "work", "Testing")
    assert not list(tmp_path.glob("*.tif"))
    resumed = job(tmp_path, lambda window: seen.append(window) or compute(window))
    assert run_jobs([resumed], tmp_path / "work", "Testing") == {"pixels": 70 * 90 - 32 * 32}
    assert seen == [last]
    check(tmp_path)
