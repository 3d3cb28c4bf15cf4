"""Fixed tiles, blended: alone, shared between chunks, and inside the blocks of a chain."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tussock.grid import Grid, Window
from tussock.layers.layer import BandLayer
from tussock.models.batching import Batched, batched
from tussock.models.feeding import predict_window, run_in_tiles
from tussock.models.fusion.chain import block_tiling
from tussock.models.predictor import InputGroup, Tiling
from tussock.models.shared_tiles import SharedTiles
from tussock.survey.survey import Scene

GROUPS = (InputGroup("layers", (BandLayer(name="image.b1"),)),)


class ArraySource:
    def __init__(self, values):
        self.values, self.grid = values, Grid(*values.shape[1:])

    def read(self, grid, indices):
        window, whole = self.grid.window_of(grid), self.grid.window
        found = np.full((1, *grid.shape), np.nan, np.float32)
        if part := window.intersection(whole):
            found[:, *part.slices_in(window)] = self.values[:, *part.slices_in(whole)]
        return found


def random_scene(height, width):
    source = ArraySource(np.random.default_rng(0).random((1, height, width), np.float32))
    return Scene(None, source.grid, {"image.b1": (source, 0)}, ()), source.values


def stitched(scene, tiling, run, chunk, shared=None, each=map):
    predictor, whole = SimpleNamespace(inputs=GROUPS, tiling=tiling), scene.grid.window
    found = np.empty((1, *whole.shape), np.float32)
    windows = list(whole.split(chunk))
    parts = each(lambda window: predict_window(scene, window, predictor, run, shared), windows)
    for window, part in zip(windows, parts, strict=True):
        found[:, *window.slices_in(whole)] = part.outputs["out"]
    return found


class Pooling:
    """Each tile's output is shifted by its own mean, as after global pooling."""

    calls = 0

    def __call__(self, tile):
        self.calls += 1
        values = np.nan_to_num(tile["layers"])
        return {"out": values + values.mean()}


@given(st.integers(1, 1000), st.integers(1, 1000))
def test_stitching_identity_blocks_returns_the_input(height, width):
    scene, values = random_scene(height, width)
    tiling = Tiling(tile=512, overlap=128)
    found = stitched(scene, tiling, lambda tile: {"out": np.nan_to_num(tile["layers"])}, 768)
    np.testing.assert_allclose(found, values, atol=1e-6)


def test_blocks_that_disagree_leave_no_step():
    scene, values = random_scene(40, 1300)
    shifts = iter([0.0, 1.0, 0.0, 1.0])

    def run(tile):
        return {"out": np.nan_to_num(tile["layers"]) + next(shifts)}

    found = stitched(scene, Tiling(tile=512, overlap=128), run, 2000) - values
    assert np.abs(np.diff(found)).max() < 1 / 128 < 0.99 < np.ptp(found)


@given(st.integers(1, 90), st.integers(1, 90), st.integers(5, 50))
def test_chunks_that_share_run_each_tile_once(height, width, chunk):
    (scene, _), tiling = random_scene(height, width), Tiling(tile=16, overlap=4)
    at_once, in_chunks, shared = Pooling(), Pooling(), pickle.loads(pickle.dumps(SharedTiles()))
    expected = stitched(scene, tiling, at_once, 100)
    np.testing.assert_array_equal(stitched(scene, tiling, in_chunks, chunk, shared), expected)
    assert in_chunks.calls == at_once.calls
    assert not shared._entries


@given(st.integers(1, 60), st.integers(9, 40), st.integers(1, 9))
def test_neither_batches_nor_threads_change_a_map_or_repeat_a_tile(height, chunk, size):
    (scene, _), tiling = random_scene(height, 55), Tiling(tile=16, overlap=4)
    alone, sizes = Pooling(), []

    def many(tiles):
        sizes.append(len(tiles))
        time.sleep(0)  # lets another chunk come between claiming and settling
        return list(map(Pooling(), tiles))

    with ThreadPoolExecutor(3) as pool:
        found = stitched(scene, tiling, Batched(None, many, size), chunk, SharedTiles(), pool.map)
    np.testing.assert_array_equal(found, stitched(scene, tiling, alone, 100))
    assert sum(sizes) == alone.calls and max(sizes) <= size


def test_only_the_last_batch_of_a_window_is_short():
    sizes = []
    run = Batched(None, lambda tiles: sizes.append(len(tiles)) or list(map(Pooling(), tiles)), 7)
    stitched(random_scene(76, 52)[0], Tiling(tile=16, overlap=4), run, 100)
    assert sizes == [7, 7, 7, 3]


def test_a_chunk_that_fails_leaves_no_neighbour_waiting():
    (scene, _), shared = random_scene(16, 40), SharedTiles()
    predictor = SimpleNamespace(inputs=GROUPS, tiling=Tiling(tile=16, overlap=4))
    for window, run in (Window(0, 0, 16, 20), lambda _: 1 / 0), (Window(0, 20, 16, 20), Pooling()):
        with pytest.raises(ZeroDivisionError):
            predict_window(scene, window, predictor, Batched(run, batched(run).many, 4), shared)


def test_blocks_of_tiles_blend_as_the_tiles_do():
    (scene, _), tiling = random_scene(76, 52), Tiling(tile=16, overlap=4)
    flat, nested, inner = Pooling(), Pooling(), SimpleNamespace(inputs=GROUPS, tiling=tiling)
    found = stitched(scene, block_tiling(tiling), lambda b: run_in_tiles(b, inner, nested), 100)
    np.testing.assert_allclose(found, stitched(scene, tiling, flat, 100), atol=1e-5)
    assert nested.calls == flat.calls == 24


def test_the_papers_site_holds_224_whole_tiles():
    shapes = [tile.shape for tile in Window(0, 0, 3714, 4285).split(256)]
    assert (shapes.count((256, 256)), len(shapes)) == (224, 255)
