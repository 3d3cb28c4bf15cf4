"""What every network method must do. A family joins by being in the catalogue under `neural`.

The quick run takes narrow networks from random weights, and enough methods to cover every word in
the names. `-m slow` takes full-size networks.
"""

import pickle
import re
import weakref
from dataclasses import dataclass, replace

import numpy as np
import pytest
import rasterio
import torch
from affine import Affine

from tussock.grid import Window
from tussock.labels.grounds import survey_ground
from tussock.labels.opening import open_labels
from tussock.learning.catalogue import DUAL_BRANCH, FAMILIES, load_method
from tussock.learning.method import Task
from tussock.models.feeding import predict_window
from tussock.models.model import Model, ModelCard, Training
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.network.torch_runtime import TorchRuntime
from tussock.models.predictor import PROBABILITIES
from tussock.models.storing import load_model, save_model
from tussock.survey.opening import open_survey
from tussock.training.budget import Budget
from tussock.training.optimising import Optimiser

SHAPE = (101, 83)
STEPS = 50
NETWORK_FAMILIES = [family for family in FAMILIES if family.module.startswith("neural.")]


def words(name):
    return set(re.split("[+-]", name))


def representatives():
    """At least one of each family, and between them every word of each module's names."""
    chosen, seen = [], {}
    for family in reversed(NETWORK_FAMILIES):
        known = seen.setdefault(family.module, {"auto"})
        chosen.append(max(family.names, key=lambda name: len(words(name) - known)))
        while True:
            known |= words(chosen[-1])
            name = max(family.names, key=lambda name: len(words(name) - known))
            if words(name) <= known:
                break
            chosen.append(name)
    return chosen


def cases():
    quick = dict.fromkeys([*representatives(), *DUAL_BRANCH])
    single = [name for family in NETWORK_FAMILIES for name in family.names if "+" not in name]
    return [
        *(pytest.param((name, True), id=f"{name}-narrow") for name in quick),
        *(
            pytest.param((name, False), id=name, marks=pytest.mark.slow)
            for name in dict.fromkeys([*quick, *single])
        ),
    ]


@dataclass(frozen=True)
class LenientTask(Task):
    """Offers settings to methods that may not have them."""

    def parse_settings(self, schema):
        known = {key: value for key, value in self.settings.items() if key in schema.model_fields}
        return Task.parse_settings(replace(self, settings=known), schema)


@dataclass(frozen=True)
class Fitted:
    scene: object
    truth: np.ndarray
    classes: tuple
    predictor: object
    without_gradient: list
    probabilities: np.ndarray


def write(path, values, nodata):
    count, height, width = values.shape
    place = {"crs": "EPSG:32633", "transform": Affine(0.1, 0, 500_000, 0, -0.1, 5_200_000)}
    with rasterio.open(
        path, "w", "GTiff", width, height, count, dtype=values.dtype, nodata=nodata, **place
    ) as file:
        file.write(values)
    return path


def tiny_site(folder, bands):
    """Two sensors over three classes in broad stripes, with a hole that has no data."""
    rows, cols = np.indices(SHAPE)
    truth = np.digitize(rows + cols / 3, [45, 85])
    random, inputs = np.random.default_rng(0), []
    for sensor, count in (("first", bands), ("second", 1)):
        means = np.array([random.permutation(3) for _ in range(count)])
        values = (2.0 ** means[:, truth] + random.normal(0, 0.2, (count, *SHAPE))).astype("float32")
        values[:, 10:15, 20:27] = np.nan
        names = ",".join(f"{sensor}.b{number + 1}" for number in range(count))
        inputs.append(f"{names}={write(folder / f'{sensor}.tif', values, np.nan)}")
    survey = open_survey(inputs)
    mask = write(folder / "labels.tif", truth[None].astype("uint8") + 1, 255)
    return survey, open_labels(mask, survey_ground(survey)), truth


def probabilities(scene, predictor, window=None, precision="float32"):
    run = predictor.runner(precision)
    return predict_window(scene, window or scene.grid.window, predictor, run).outputs[PROBABILITIES]


@pytest.fixture(scope="module", params=cases())
def fitted(request, tmp_path_factory):
    name, narrow = request.param
    # Each method gets another band count, none of them the three that encoders expect.
    survey, labels, truth = tiny_site(tmp_path_factory.mktemp("site"), (1, 4, 6)[len(name) % 3])
    settings = {"pretrained": False, "narrow": narrow, "fusion_steps": 3}
    settings.update({} if narrow else {"width": 64})
    reached, step = {}, Optimiser.step

    def watched(optimiser, *arguments):
        loss = step(optimiser, *arguments)
        network = optimiser.network
        for key, parameter in network.named_parameters(type(network).__name__):
            if parameter.requires_grad and not reached.get(key):
                reached[key] = parameter.grad is not None and bool(parameter.grad.any())
        return loss

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Optimiser, "step", watched)
        task = LenientTask(survey, labels, budget=Budget(steps=STEPS), settings=settings)
        predictor = load_method(name).fit(task).predictor
    assert reached
    idle, scene = [key for key, moved in reached.items() if not moved], survey.scenes[0]
    return Fitted(scene, truth, labels.classes, predictor, idle, probabilities(scene, predictor))


def test_any_size_and_band_count_gives_probabilities(fitted):
    assert fitted.probabilities.shape == (3, *SHAPE)
    np.testing.assert_allclose(fitted.probabilities.sum(0), 1, atol=1e-4)


def test_an_odd_window_maps_as_the_whole_scene_does(fitted):
    window = Window(37, 5, 19, 61)
    whole = fitted.probabilities[:, *window.slices_in(fitted.scene.grid.window)]
    part = probabilities(fitted.scene, fitted.predictor, window)
    assert (part.argmax(0) == whole.argmax(0)).mean() > 0.98


def test_gradients_reach_every_trained_parameter(fitted):
    assert fitted.without_gradient == []


def test_it_overfits_a_tiny_scene(fitted):
    right = fitted.probabilities.argmax(0) == fitted.truth
    assert min(right[fitted.truth == index].mean() for index in range(3)) > 0.8


def test_saving_and_loading_keeps_the_predictions(fitted, tmp_path):
    training = Training(method="", settings={}, seed=0, steps=STEPS, seconds=0, notes=(), curves={})
    card = ModelCard(
        classes=fitted.classes, resolution=0.1, bands=(), training=training, learned_labels=""
    )
    save_model(Model(card, fitted.predictor), tmp_path / "model.tussock")
    loaded = pickle.loads(pickle.dumps(load_model(tmp_path / "model.tussock").predictor))
    np.testing.assert_array_equal(probabilities(fitted.scene, loaded), fitted.probabilities)
    # Its compiled networks may hold gigabytes, so it must go without a search for cycles.
    left = weakref.ref(loaded)
    del loaded
    assert left() is None


@pytest.mark.slow
def test_winograds_convolution_changes_nothing(fitted, monkeypatch):
    monkeypatch.setattr("tussock.models.network.rewriting._WIDE", 16)  # narrow networks too
    found = probabilities(fitted.scene, fitted.predictor, precision="winograd")
    np.testing.assert_allclose(found, fitted.probabilities, atol=1e-3)


def test_openvino_agrees_with_pytorch(fitted, monkeypatch):
    used = []

    def eager(predictor, precision):
        used.append(predictor)
        runtime = TorchRuntime(predictor.module(), predictor.settings.output_names, "cpu")
        return lambda tile: runtime.prepared("float32")(predictor.scaled(tile))

    monkeypatch.setattr(NetworkPredictor, "runner", eager)
    with torch.no_grad():
        expected = probabilities(fitted.scene, fitted.predictor)
    assert used
    np.testing.assert_allclose(fitted.probabilities, expected, atol=1e-3)
