"""Ground that is unlike anything labelled, on the simulated survey and on a real one."""

from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import geopandas
import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from survey_files import noise, write

import tussock
from tussock.grid import Window
from tussock.labels.opening import open_labels, survey_ground
from tussock.models.feeding import read_feed
from tussock.models.novelty.detector import NOVEL, Likeness
from tussock.models.novelty.fitting import _calibrated, _Sample, fit_detector
from tussock.models.predictor import InputGroup, Tiling
from tussock.models.storing import load_model, save_model
from tussock.models.withholding import withhold
from tussock.survey.opening import open_survey


def band(path):
    with rasterio.open(path) as file:
        return file.read(1)


def reader(survey):
    return SimpleNamespace(inputs=(InputGroup("layers", survey.layers()),), tiling=Tiling())


def novelty_of(detector, predictor, scene, window=None):
    feed = read_feed(scene, window or scene.grid.window, predictor, detector.margin)
    return detector.novelty(feed, predictor.inputs)


@pytest.fixture(scope="module")
def survey(grassland):
    return open_survey(grassland.inputs)


def without_class(survey, labels, name):
    plots = geopandas.read_file(labels)
    return open_labels(plots[plots["class"] != name], survey_ground(survey))


@pytest.mark.parametrize(
    ("name", "value"), [("Tall meadow", 2), ("Sedge flush", 3), ("Tussock grass", 5)]
)
def test_a_class_left_out_of_the_labels_is_flagged(grassland, survey, name, value):
    """They differ from a labelled class only in height, in near infrared, and in texture."""
    detector = fit_detector(reader(survey), survey, without_class(survey, grassland.labels, name))
    flagged = novelty_of(detector, reader(survey), survey.scenes[0]) >= NOVEL
    truth = band(grassland.truth)
    assert flagged[truth == value].mean() > 0.5
    assert flagged[(truth != value) & (truth != 255)].mean() <= 0.05


def test_the_other_sensors_still_judge_where_one_is_missing(grassland, survey):
    labels = without_class(survey, grassland.labels, "Tall meadow")
    detector, truth = fit_detector(reader(survey), survey, labels), band(grassland.truth)
    for bands, least, most in (["thermal.thermal"], 0.5, 1), (["height.chm"], 0, 0.05):
        flagged = novelty_of(detector, reader(survey), withhold(survey, bands).scenes[0]) >= NOVEL
        assert least <= flagged[truth == 2].mean() <= most


@pytest.fixture(scope="module")
def on_two_grids(grassland, survey):
    fine, coarse = survey.layers(["rgb", "ms"]), survey.layers(["chm"])
    groups = InputGroup("coarse", coarse, Fraction(5, 2)), InputGroup("fine", fine)
    predictor = SimpleNamespace(inputs=groups, tiling=Tiling(align=5))
    detector = fit_detector(predictor, survey, without_class(survey, grassland.labels, ""))
    return detector, predictor, novelty_of(detector, predictor, survey.scenes[0])


@given(*[st.integers(0, 450)] * 2, *[st.integers(1, 62)] * 2)
def test_any_window_has_the_novelty_of_the_whole(survey, on_two_grids, row, col, height, width):
    (detector, predictor, whole), window = on_two_grids, Window(row, col, height, width)
    found = novelty_of(detector, predictor, survey.scenes[0], window)
    np.testing.assert_array_equal(found, whole[window.slices_in(survey.scenes[0].grid.window)])


def test_the_raster_and_its_share_and_a_model_without_a_detector(tmp_path):
    image, mask = noise(3, 64, low=40, high=60), np.full((64, 64), 255, "uint8")
    image[:, :, 32:] += 100
    image[2, 48:] = 250
    image[:, :4] = 0
    mask[8:40, 4:28], mask[8:40, 36:60] = 1, 2
    ortho, labels = write(tmp_path / "a.tif", image, 30), write(tmp_path / "l.tif", mask, 30)
    result = tussock.map(ortho, labels=labels, output=tmp_path / "out", method="lr", holdout=0)
    novelty, mapped = band(result.folder / "novelty.tif"), band(result.maps[0]) != 255
    assert ((novelty <= 100) == mapped).all() and not mapped[:4].any()
    assert (novelty[48:] >= NOVEL).all() and (novelty[4:48] >= NOVEL).mean() < 0.05
    assert result.novel_share == (novelty[mapped] >= NOVEL).mean()

    model = load_model(result.folder / "model.tussock")
    save_model(replace(model, card=model.card.model_copy(update={"novelty": None})), tmp_path / "m")
    again = tussock.predict(tmp_path / "m", ortho, output=result.folder, overwrite=True)
    assert again.novel_share is None and not (result.folder / "novelty.tif").exists()


def test_real_water_is_flagged_if_it_was_not_labelled(real_data):
    names = "blue", "green", "red", "nir", "swir1", "thermal", "swir2"
    files = sorted((real_data / "landsat").glob("*_B?.TIF"))
    survey = open_survey([f"{name}={path}" for name, path in zip(names, files, strict=True)])
    labels = open_labels(real_data / "landsat" / "training_polygons.gpkg", survey_ground(survey))
    water = [entry.name for entry in labels.classes].index("water")
    learned = (labels.regions.number % 3 > 0) & (labels.regions.class_index != water)
    detector, scene = fit_detector(reader(survey), survey, labels.subset(learned)), survey.scenes[0]
    flagged = novelty_of(detector, reader(survey), scene) >= NOVEL
    classes = labels.subset(~learned).read(0, scene.grid.window).classes
    assert flagged[classes == water].mean() > 0.5
    assert flagged[(classes >= 0) & (classes != water)].mean() <= 0.05


def test_a_few_odd_labelled_cells_do_not_hide_a_new_cover():
    usual = np.random.default_rng(0).chisquare(5, 2000)
    usual[:30] = 500
    classes = np.zeros((2000, 5, 5), int)
    sample = _Sample(None, classes, None, np.array([2000]))
    likeness = Likeness(features=(0,), centre=(0,), axes=((1,),), forms=((1, 0, 0),))
    (scaled,) = _calibrated(sample, [(likeness, np.stack([usual, usual]))])
    flagged = scaled.distances(np.sqrt([[40, *usual]])) >= 1
    assert flagged[0] and flagged[1:].mean() < 0.02
