"""An output that may pass 4 GB is a BigTIFF, which is never cut there."""

import numpy as np
import pytest
import rasterio
from affine import Affine

from tussock.grid import Grid, Window
from tussock.tiling.in_place import create_plain, fill_plain
from tussock.tiling.rasters import RasterOutput, assemble, write_chunk

GRID = Grid(33_000, 33_000, Affine(1, 0, 0, 0, -1, 9), None)
CORNER, VALUES = Window(32_990, 32_990, 10, 10), np.arange(100, dtype="float32").reshape(1, 10, 10)


def check(path):
    with path.open("rb") as file:
        assert file.read(4) == b"II+\0"
    with rasterio.open(path) as file:
        np.testing.assert_array_equal(file.read(window=((32_990, 33_000),) * 2), VALUES)


def test_a_stack(tmp_path):
    output = RasterOutput(tmp_path / "a.tif", "float32", np.nan, ("a",))
    create_plain(GRID, output)
    fill_plain(output.path, CORNER, VALUES)
    check(output.path)
    assert output.path.stat().st_size < 1e6


@pytest.mark.slow
def test_a_cloud_optimised_raster(tmp_path):
    output = RasterOutput(tmp_path / "a.tif", "uint32", 999, ("a",))
    write_chunk(tmp_path / "chunk.tif", VALUES, output)
    assemble(GRID, {CORNER: tmp_path / "chunk.tif"}, output)
    check(output.path)
