"""A limit on the size of files stands for a full disk, at every stage of writing."""

import numpy as np
import pytest
from interrupting import same_rasters

from tussock.grid import Grid
from tussock.tiling.engine import Chunk, Job, run_jobs
from tussock.tiling.in_place import fill_rasters
from tussock.tiling.rasters import RasterOutput

resource = pytest.importorskip("resource")

GRID = Grid(1100, 2100)
VALUES = np.random.default_rng(0).integers(0, 100, (1, *GRID.shape), "uint8")


def part(window):
    return VALUES[:, *window.slices_in(GRID.window)]


def from_chunks(output):
    job = Job(GRID, lambda window: Chunk({"a": part(window)}), {"a": output}, 512)
    run_jobs([job], output.path.with_name("work"), "Testing")


def in_place(output):
    fill_rasters([(GRID, output)], lambda _, window: part(window), 512, "Testing")


@pytest.mark.parametrize("write", [from_chunks, in_place])
def test_a_failed_write_is_noticed_and_leaves_no_trace(write, tmp_path):
    def output(name):
        return RasterOutput(tmp_path / name / "a.tif", "uint8", 255, ("a",))

    write(whole := output("whole"))
    size, usual = whole.path.stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    for limit in (size // 5, size // 2, *range(size - 1, size - 400_000, -50_000)):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
        try:
            with pytest.raises(OSError):
                write(output(str(limit)))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        write(output(str(limit)))
        same_rasters(whole.path, output(str(limit)).path)
