"""A network learns planted objects, and its explanations must find them."""

from dataclasses import replace

import numpy as np
import pytest
import rasterio
import torch
from survey_files import write

import tussock
from tussock.attribution.gradcam import GradCam
from tussock.attribution.places import explain_places
from tussock.attribution.probe import Patch, Probe
from tussock.grid import Window
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.occluding import occlude
from tussock.models.storing import load_model
from tussock.survey.opening import open_survey

SIDE = 192


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Class 2 shows in one layer and class 3 in another. The third layer is noise."""
    folder, truth = tmp_path_factory.mktemp("planted"), np.ones((SIDE, SIDE), "uint8")
    truth[72:96, 80:104], truth[130:170, 20:60] = 2, 3
    values = np.random.default_rng(0).normal(1, 0.1, (3, SIDE, SIDE)).astype("float32")
    values[0] += truth == 2
    values[1] += truth == 3
    inputs = [f"image.a,image.b,image.noise={write(folder / 'image.tif', values)}"]
    labels, model = write(folder / "labels.tif", truth, nodata=255), folder / "model.tussock"
    tussock.train(
        inputs, labels=labels, output=model, steps=50, holdout=0, settings={"pretrained": False}
    )
    fitted, scene = load_model(model), open_survey(inputs).scenes[0]
    patch = Patch(scene, Window(0, 0, SIDE, SIDE), np.where(truth == 2, 1, -1))
    return model, inputs, labels, Probe(fitted.predictor, fitted.card.layer_means, 3), patch


def test_noise_ranks_last_and_learned_labels_are_not_used(planted, tmp_path):
    model, inputs, labels, _, patch = planted
    result = tussock.explain(model, inputs, labels=labels, output=tmp_path, effort=0.03)
    assert result.measured_on == "predictions" and result.layers.mean_iou is None
    assert "own predictions" in (tmp_path / "report.html").read_text("utf-8")
    assert result.layers.effects[-1].name == result.shap.importances[-1].name == "image.noise"
    with rasterio.open(tmp_path / result.places[1].gradcam) as file:
        heat = file.read(1)
        x, y = file.xy(*np.unravel_index(np.nanargmax(heat), heat.shape))
    col, row = patch.scene.grid.to_pixels(np.array(x), np.array(y))
    assert patch.classes[int(row), int(col)] == 1


def test_spatial_maps_peak_on_the_object_and_change_with_random_weights(planted):
    *_, probe, patch = planted
    mask, settings = patch.classes == 1, probe.predictor.settings
    torch.manual_seed(0)
    fresh = NetworkPredictor.of(settings.network.build(pretrained=False), settings)
    (trained,) = explain_places(probe, [patch], 64)
    (untrained,) = explain_places(replace(probe, predictor=fresh), [patch], 64)
    assert mask.flat[trained.gradcam.argmax()]
    assert trained.gradcam.min() >= 0 and trained.gradcam.max() == 1
    assert mask[trained.occlusion == trained.occlusion.max()].mean() > 0.5
    # Relative to the map's own heat, since most of the patch is cold in both.
    assert np.abs(trained.gradcam - untrained.gradcam).sum() > trained.gradcam.sum() / 4
    assert np.abs(trained.occlusion - untrained.occlusion).max() > trained.occlusion.max() / 2


def test_gradcam_is_zero_without_gradients(planted):
    *_, probe, patch = planted
    zeros = {name: np.zeros_like(values) for name, values in probe.predictor.weights.items()}
    dead = NetworkPredictor(probe.predictor.settings, zeros)
    assert (GradCam(dead)(probe.read(patch), patch.classes == 1, 1) == 0).all()


def test_an_occluded_layer_reaches_the_network_as_zero(planted):
    *_, probe, patch = planted
    hidden = occlude(probe.read(patch), probe.predictor.inputs, probe.means, ["image.b"])
    assert [bool(plane.any()) for plane in probe.predictor.scaled(hidden)[0][0]] == [1, 0, 1]
