"""The simulated survey is what it says it is."""

import geopandas
import laspy
import numpy as np
import pytest
import rasterio
from rasterio.enums import Resampling
from rasterio.features import rasterize
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from tussock.grid import Window
from tussock.simulation.grassland import simulate_grassland
from tussock.simulation.noise import Noise
from tussock.simulation.sensors import CAMERAS, TRUTH
from tussock.simulation.sward import Sward

RASTERS = ("rgb", "ms", "thermal", "chm", "truth")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grassland")
    simulate_grassland(folder, sensors=["rgb", "ms", "thermal", "chm", "lidar"])
    return folder


def read(path, **options):
    with rasterio.open(path) as file:
        return file.read(**options)


def test_sensors_cover_the_same_ground_and_say_they_are_simulated(folder):
    outside = read(folder / "truth.tif")[0] == 255
    assert 0.05 < outside.mean() < 0.3
    for name, cell in zip(RASTERS, (0.05, 0.1, 0.4, 0.2, 0.05), strict=True):
        with rasterio.open(folder / f"{name}.tif") as file:
            assert file.res == pytest.approx((cell, cell))
            assert file.bounds == pytest.approx((500_000, 5_199_923.2, 500_076.8, 5_200_000))
            assert "SIMULATED" in file.tags()
            assert file.read_masks(1, out_shape=outside.shape)[~outside].all()
    assert (read(folder / "rgb.tif")[:, outside] == 0).all()
    cloud = laspy.read(folder / "cloud.laz")
    assert cloud.header.system_identifier == "SIMULATED"
    assert set(np.unique(cloud.classification)) == {1, 2, 3, 7, 18}


def test_plots_are_sparse_and_true(folder):
    plots = geopandas.read_file(folder / "plots.gpkg")
    ids = geopandas.pd.read_csv(folder / "classes.csv", index_col="name")["id"]
    assert plots["class"].value_counts().tolist() == [60] * 5
    with rasterio.open(folder / "truth.tif") as file:
        shapes = zip(plots.geometry, ids[plots["class"]], strict=True)
        drawn = rasterize(shapes, file.shape, transform=file.transform)
        assert (drawn == file.read(1))[drawn > 0].all()
    assert 0 < (drawn > 0).mean() < 0.03


@pytest.mark.parametrize(("pair", "cue"), [((1, 2), "chm"), ((1, 3), "nir"), ((4, 5), "texture")])
def test_each_pair_differs_in_one_thing_only(folder, pair, cue):
    truth = read(folder / "truth.tif")[0]
    names = "r", "g", "b", "blue", "green", "red", "rededge", "nir", "thermal", "chm"
    bands = [read(folder / f"{name}.tif", out_shape=truth.shape) for name in RASTERS[:4]]
    features = dict(zip(names, np.concatenate(bands), strict=True))
    features["texture"] = ndimage.uniform_filter(np.abs(ndimage.laplace(features["g"])), 7)
    chosen = np.flatnonzero(np.isin(truth, pair))[::37]
    second = truth.take(chosen) == pair[1]
    for name, values in features.items():
        values = values.take(chosen)
        parting = abs(roc_auc_score(second, values) - 0.5)
        if name == cue:
            assert 0.4 < parting < 0.4999
        else:
            spread = abs(roc_auc_score(second, np.abs(values - np.median(values))) - 0.5)
            assert max(parting, spread) < 0.1, name


def test_sensors_share_fine_detail(folder):
    green = read(folder / "rgb.tif", out_shape=(768, 768), resampling=Resampling.average)[1].astype(
        float
    )
    other = read(folder / "ms.tif")[1]
    first, second = (
        (band - ndimage.gaussian_filter(band, 3))[200:500, 200:500] for band in (green, other)
    )
    aligned = np.corrcoef(first.ravel(), second.ravel())[0, 1]
    assert aligned > 0.3
    assert np.corrcoef(first[3:].ravel(), second[:-3].ravel())[0, 1] < aligned / 2


def test_the_ground_does_not_depend_on_the_window():
    outer, inner = Window(0, 0, 480, 480), Window(120, 216, 192, 240)
    whole, part = (Sward(Noise(3), window, (400, 400), True) for window in (outer, inner))
    for camera in (*CAMERAS.values(), TRUTH):
        rows, cols = (slice(s.start // camera.ratio, s.stop // camera.ratio)
                      for s in inner.slices_in(outer))  # fmt: skip
        expected = camera.record(whole)[:, rows, cols]
        assert np.isclose(camera.record(part), expected, atol=1e-4).mean() > 0.999


@pytest.mark.parametrize("seed", range(4))
def test_a_small_survey_has_every_class_and_repeats_by_seed(tmp_path, seed):
    first, same, other = (
        simulate_grassland(tmp_path / name, size=(251, 262), seed=seed + (name == "c"))
        for name in "abc"
    )
    assert geopandas.read_file(first.labels)["class"].nunique() == 5
    assert read(first.truth).shape == (1, 251, 262)
    assert (read(first.inputs[0]) == read(same.inputs[0])).all()
    assert (read(first.truth) != read(other.truth)).mean() > 0.3
