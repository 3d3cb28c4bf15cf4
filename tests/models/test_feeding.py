"""Any model maps through the one engine, with the same result at any chunk size."""

import pickle
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest
import rasterio
from affine import Affine
from scipy import ndimage, special

from tussock.layers.layer import BandLayer
from tussock.models.deciding import decide
from tussock.models.predictor import PROBABILITIES, InputGroup, Tiling
from tussock.survey.opening import open_survey
from tussock.tiling.engine import Job, run_jobs
from tussock.tiling.rasters import RasterOutput
from tussock.workflows.steps.chunks import MapChunk

RATIO = Fraction(5, 2)
RANDOM = np.random.default_rng(0)
FINE = RANDOM.normal(size=(100, 135)).astype(np.float32)
COARSE = RANDOM.normal(size=(40, 54)).astype(np.float32)
FINE[60:, :50] = np.nan
COARSE[:4, 40:] = np.nan


def enlarged(coarse, shape):
    rows, cols = (((np.arange(n) + 0.5) / 2.5).astype(int) for n in shape)
    return coarse[rows][:, cols]


@dataclass
class TwoGrids:
    """Looks at neighbours on both grids. With fixed tiles it also looks at the whole tile."""

    tiling: Tiling
    pooling: float = 0
    inputs = (
        InputGroup("fine", (BandLayer(name="thermal.thermal"),)),
        InputGroup("coarse", (BandLayer(name="height.chm"),), RATIO),
    )

    def runner(self, precision):
        return self.run

    def run(self, tile):
        reach = 3 if self.tiling.margin else 1
        fine, coarse = (
            ndimage.uniform_filter(np.nan_to_num(tile[name][0]), reach, mode="constant")
            for name in ("fine", "coarse")
        )
        both = np.stack([fine + self.pooling * fine.mean(), enlarged(coarse, fine.shape)])
        return {PROBABILITIES: special.softmax(both, axis=0), "blend": both}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grids")
    for name, values, size in (("thermal", FINE + 0, 1), ("chm", COARSE, 2.5)):
        transform = Affine(size, 0, 500_000, 0, -size, 5_200_000)
        with rasterio.open(
            folder / f"{name}.tif", "w", "GTiff", *values.shape[::-1], 1,
            "EPSG:32633", transform, "float32", np.nan,
        ) as file:  # fmt: skip
            file.write(values, 1)
    return open_survey([f"{name}={folder / name}.tif" for name in ("thermal", "chm")]).scenes[0]


def mapped(scene, predictor, folder, side):
    outputs = {
        "map": RasterOutput(folder / "map.tif", "uint8", 255, ("class",)),
        "confidence": RasterOutput(folder / "confidence.tif", "uint8", 255, ("confidence",)),
        "blend": RasterOutput(folder / "blend.tif", "float32", np.nan, ("a", "b")),
    }
    compute = pickle.loads(pickle.dumps(MapChunk(scene, predictor, "float32", outputs, (7, 3))))
    counts = run_jobs([Job(scene.grid, compute, outputs, side)], folder / "work", "Testing")
    arrays = {}
    for name, output in outputs.items():
        with rasterio.open(output.path) as file:
            arrays[name] = file.read()
    return arrays, counts


@pytest.mark.parametrize("side", [23, 64, 200])
@pytest.mark.parametrize(
    "tiling", [Tiling(margin=5, align=5), Tiling(align=5, tile=40, overlap=15)]
)
def test_chunks_give_what_the_whole_arrays_give(scene, tmp_path, tiling, side):
    predictor = TwoGrids(tiling)
    found, counts = mapped(scene, predictor, tmp_path, side)
    whole = predictor.run({"fine": FINE[None], "coarse": COARSE[None]})
    has_fine, has_coarse = ~np.isnan(FINE), ~np.isnan(enlarged(COARSE, FINE.shape))
    valid = has_fine & has_coarse
    assert counts == {"mapped": valid.sum(), "partly covered": (has_fine ^ has_coarse).sum()}
    np.testing.assert_allclose(found["blend"], np.where(valid, whole["blend"], np.nan), atol=1e-5)
    ids = np.array([7, 3])[whole[PROBABILITIES].argmax(0)]
    np.testing.assert_array_equal(found["map"][0], np.where(valid, ids, 255))
    confidence = np.where(valid, 100 * whole[PROBABILITIES].max(0), 255)
    np.testing.assert_allclose(found["confidence"][0], confidence, atol=0.501)


def test_a_model_that_pools_over_its_tile_maps_alike_at_any_chunk_size(scene, tmp_path):
    predictor = TwoGrids(Tiling(align=5, tile=40, overlap=15), pooling=20)
    small, large = (mapped(scene, predictor, tmp_path / str(n), n)[0] for n in (31, 200))
    for name in small:
        np.testing.assert_array_equal(small[name], large[name])


def test_decide_is_argmax_and_max():
    probabilities = np.random.default_rng(1).integers(0, 400, (300, 9, 11)).astype(np.float32)
    index, best = decide(probabilities)
    np.testing.assert_array_equal(index, probabilities.argmax(0))
    np.testing.assert_array_equal(best, probabilities.max(0))
