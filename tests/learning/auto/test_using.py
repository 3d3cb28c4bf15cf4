"""Models that DINOv2 helped, in every command that takes a model."""

import json

import numpy as np
import onnxruntime
import pytest
from chequered import PIXEL, accuracy, camera, cube, imagery, plots, probabilities, train, truth
from safetensors import safe_open
from safetensors.numpy import save_file
from stored_files import _eager

import tussock
from tussock.grid import Window
from tussock.learning.neural.compact import choosing
from tussock.models.feeding import read_groups
from tussock.models.predictor import PROBABILITIES
from tussock.models.storing import load_model
from tussock.survey.opening import open_survey


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.setattr(choosing, "_LARGEST_TILE", 128)
    return [camera(tmp_path), cube(tmp_path, imagery(truth((36, 36), 6), 20), 8 * PIXEL)]


@pytest.mark.parametrize("use", ["keep", pytest.param("teach", marks=pytest.mark.slow)])
def test_it_maps_a_clip_as_the_whole_and_as_pytorch_does(tmp_path, inputs, use, openvino):
    model = train(tmp_path, inputs, settings={"dinov2": use}).model
    predictor, survey = load_model(model).predictor, open_survey(inputs)
    assert any("transformer" in name for name in predictor.weights) == (use == "keep")
    assert accuracy(model, inputs).min() > 0.95
    clip, whole = Window(101, 77, 60, 150), probabilities(predictor, survey)
    inner = clip.slices_in(survey.scenes[0].grid.window)
    np.testing.assert_allclose(probabilities(predictor, survey, clip), whole[:, *inner], atol=1e-3)
    tile, _ = read_groups(survey.scenes[0], Window(0, 0, 128, 128), predictor.inputs)
    tile["coarse"][:, :5] = np.nan
    expected = _eager(predictor)(tile)[PROBABILITIES]
    np.testing.assert_allclose(
        predictor.runner("float32")(tile)[PROBABILITIES], expected, atol=1e-3
    )


@pytest.mark.slow
@pytest.mark.parametrize("use", ["keep", "teach"])
def test_export_explain_and_compare(tmp_path, inputs, use, openvino):
    model = train(tmp_path, inputs, plots(range(4)), settings={"dinov2": use}).model
    predictor = load_model(model).predictor
    tile, _ = read_groups(open_survey(inputs).scenes[0], Window(0, 0, 128, 128), predictor.inputs)
    tile["coarse"][:, :5] = np.nan
    session = onnxruntime.InferenceSession(tussock.export(model, output=tmp_path / "m.onnx").file)
    (found,) = session.run([PROBABILITIES], {name: values[None] for name, values in tile.items()})
    np.testing.assert_allclose(found[0], _eager(predictor)(tile)[PROBABILITIES], atol=1e-3)

    tussock.explain(model, inputs, labels=plots(), output=tmp_path / "why", effort=0.05)
    assert "hyper" in (tmp_path / "why" / "sensors.csv").read_text()
    options = {"methods": "auto,lr", "steps": 8, "holdout": 0.3, "settings": {"dinov2": use}}
    tussock.compare(inputs, labels=plots(), output=tmp_path / "both", **options)
    assert "auto" in (tmp_path / "both" / "scores.csv").read_text()


def test_a_damaged_tile_side_is_refused(tmp_path, inputs):
    model = train(tmp_path, inputs, steps=1, settings={"dinov2": "keep"}).model
    with safe_open(model, "numpy") as file:
        text = file.metadata()["tussock"]
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    for side, tile in [(120, 120), (128, 120), (128, 256), (128, None), (None, 128), (64, 64)]:
        document = json.loads(text)
        document["predictor"]["network"]["options"]["side"] = side
        document["predictor"]["tiling"]["tile"] = tile
        save_file(arrays, model, {"tussock": json.dumps(document)})
        with pytest.raises(tussock.InputError, match="damaged"):
            load_model(model).predictor.module()
