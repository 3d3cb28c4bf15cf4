"""On a simulated survey, in which NIR, height and texture each part some of the classes."""

import json
import time
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import rasterio

from tussock.errors import InputError
from tussock.grid import Window
from tussock.labels.grounds import survey_ground
from tussock.labels.opening import open_labels
from tussock.layers.layer import TextureLayer
from tussock.learning.classical.catalogue import METHODS
from tussock.learning.classical.pixels import class_quotas
from tussock.learning.fitted_layers import fitted_layers
from tussock.learning.method import Task
from tussock.models.feeding import predict_window
from tussock.models.predictor import PROBABILITIES
from tussock.models.storing import restore_predictor
from tussock.simulation.grassland import simulate_grassland
from tussock.survey.opening import open_survey
from tussock.training.budget import Budget


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    return simulate_grassland(folder, size=384, sensors=("rgb", "ms", "chm"))


@pytest.fixture(scope="module")
def task(simulated):
    survey = open_survey(simulated.inputs)
    return Task(survey, open_labels(simulated.labels, survey_ground(survey)))


def probabilities(task, predictor, window, size):
    scene, run = task.survey.scenes[0], predictor.runner("float32")
    result = np.zeros((len(task.labels.classes), *window.shape), np.float32)
    for chunk in window.split(size):
        found = predict_window(scene, chunk, predictor, run)
        if found.outputs:
            result[:, *chunk.slices_in(window)] = found.outputs[PROBABILITIES] * found.valid
    return result


def accuracy(task, predictor, simulated):
    found = probabilities(task, predictor, task.survey.scenes[0].grid.window, 384)
    with rasterio.open(simulated.truth) as file:
        truth = file.read(1)
    names = dict(line.split(",")[1::-1] for line in simulated.classes.read_text().splitlines())
    ids = np.array([int(names[entry.name]) for entry in task.labels.classes])
    return (ids[found.argmax(axis=0)] == truth)[found.any(axis=0)].mean()


def test_there_are_4_pixel_and_21_region_methods():
    assert len(METHODS) == 25
    assert {"forest", "direct-knn", "os-relieff-svm", "ts-spa-lr"} <= METHODS.keys()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("forest", {"trees": "10", "pixels": "300"}),
        ("svm", {"pixels": "200"}),
        ("knn", {"pixels": "200"}),
        ("lr", {}),
        ("ts-spa-lr", {"max_features": "5"}),
        pytest.param("os-relieff-knn", {"max_features": "5"}, marks=pytest.mark.slow),
        pytest.param("direct-svm", {}, marks=pytest.mark.slow),
    ],
)
def test_a_method_learns_and_maps_alike_after_storing_at_any_chunk_size(
    task, simulated, name, settings
):
    predictor = METHODS[name].fit(replace(task, settings=settings)).predictor
    assert accuracy(task, predictor, simulated) > 0.5  # of five classes
    stored, arrays = predictor.store()
    restored = restore_predictor(predictor.kind, json.loads(json.dumps(stored)), arrays)
    window = Window(0, 101, 110, 130)
    whole = probabilities(task, predictor, window, 256)
    pieces = probabilities(task, restored, window, 47)
    np.testing.assert_array_equal(pieces.argmax(axis=0), whole.argmax(axis=0))
    np.testing.assert_allclose(pieces, whole, atol=1e-3 if "svm" in name else 1e-6)


def test_a_region_model_reads_only_what_it_selected_on_each_sensors_grid(task):
    settings = {"max_features": 2, "grey_levels": 8, "distance": 1}
    layers = ("entr_rgb", "cont_rgb", "ndvi", "chm")
    predictor = METHODS["os-mrmr-lr"].fit(replace(task, layers=layers, settings=settings)).predictor
    read = {layer.name for group in predictor.inputs for layer in group.layers}
    assert len(predictor.features) <= 2
    assert read == {band for feature in predictor.features for band in feature.bands}

    direct = METHODS["direct-lr"].fit(replace(task, layers=layers, settings=settings)).predictor
    assert {g.name: g.ratio for g in direct.inputs} == {"rgb": 1, "ms": 2, "height": Fraction(4)}
    textures = [layer for layer in direct.features if isinstance(layer, TextureLayer)]
    assert {(layer.levels, layer.distance) for layer in textures} == {(8, 1)}
    side = np.sqrt(np.median(task.labels.regions.pixels))
    assert all(abs(view.window - side / view.ratio) <= 1.01 for view in direct.views)


def test_sampling_keeps_class_shares_but_does_not_starve_a_rare_class():
    quotas = class_quotas(np.array([100_000, 30_000, 900, 11, 0]), 2000)
    assert quotas.tolist() == [2000, 600, 200, 11, 0]
    assert class_quotas(np.array([150, 40]), 150).tolist() == [150, 40]


def test_a_spent_budget_still_gives_a_model_and_says_what_was_cut(task):
    late = replace(task, budget=Budget(deadline=time.monotonic()), settings={"pixels": 10**6})
    assert "The time allowed 200 pixels" in METHODS["svm"].fit(late).notes[-1]
    notes = METHODS["ts-spa-knn"].fit(replace(late, settings={})).notes
    assert any("time to try 1 of" in note for note in notes)


@pytest.mark.parametrize("settings", [{"grey_levels": "1"}, {"trees": "5"}, {"soil": "lava"}])
def test_bad_settings_are_named(task, settings):
    with pytest.raises(InputError, match=f"--set {next(iter(settings))}"):
        METHODS["ts-spa-lr"].fit(replace(task, settings=settings))


def test_the_soil_line_comes_from_the_class_named(task):
    scene, name = task.survey.scenes[0], task.labels.classes[2].name
    named = replace(task, settings={"soil": name.upper()})
    (layer,) = fitted_layers(named, ["pvi"])
    soil = task.labels.read(0, scene.grid.window).classes == 2
    red, nir = scene.read(scene.grid, task.survey.layers(["ms.red", "ms.nir"])).values[:, soil]
    assert layer.constants == pytest.approx(np.polyfit(red, nir, 1), rel=0.05, abs=0.01)
