"""Exported files in ONNX Runtime, on the simulated survey. `-m slow` takes every network."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest

import tussock
from tussock.grid import Window
from tussock.learning.catalogue import DUAL_BRANCH, FAMILIES
from tussock.models.feeding import read_groups
from tussock.models.network.torch_runtime import TorchRuntime
from tussock.models.predictor import PROBABILITIES
from tussock.models.storing import load_model
from tussock.survey.opening import open_survey

QUICK = ("pspnet-cbam", "unet-se", "mfsp")
NETWORKS = [
    pytest.param(name, marks=() if name in QUICK else pytest.mark.slow)
    for family in FAMILIES
    for name in family.names
    if family.module.startswith("neural.") and "+" not in name and name not in ("auto", "compact")
]


def trained(grassland, folder, method, **options):
    path = folder / "model.tussock"
    inputs, labels = grassland.inputs, grassland.labels
    tussock.train(inputs, labels=labels, output=path, method=method, holdout=0, **options)
    return path


def check_agreement(model, exported, grassland, shape=None):
    predictor = load_model(model).predictor
    onnx.checker.check_model(exported)
    window = Window(200, 200, *(shape or [predictor.tiling.tile] * 2))
    tile, _ = read_groups(open_survey(grassland.inputs).scenes[0], window, predictor.inputs)
    for values in tile.values():
        values[:, :2, :3], values[0, -1, -1], values[-1, 0, -1] = np.nan, 1e9, -np.inf
    names = predictor.settings.output_names
    eager = TorchRuntime(predictor.module(), names, "cpu").prepared("float32")
    expected = eager(predictor.scaled(tile))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported, options)
    found = session.run(names, {name: values[None] for name, values in tile.items()})
    for name, values in zip(names, found, strict=True):
        np.testing.assert_allclose(values[0], expected[name], atol=1e-4)
    assert expected[PROBABILITIES].std((1, 2)).max() > 1e-3
    assert (found[0][0].argmax(0) == expected[PROBABILITIES].argmax(0)).mean() > 0.999
    return predictor


@pytest.mark.parametrize("method", NETWORKS)
def test_onnx_runtime_gives_the_same_classes(method, grassland, tmp_path):
    settings = {"narrow": True} | ({} if method in DUAL_BRANCH else {"pretrained": False})
    model = trained(grassland, tmp_path, method, steps=8, settings=settings)
    result = tussock.export(model, output=tmp_path / "model.onnx")
    predictor = check_agreement(model, result.file, grassland)
    if method == "unet-se":
        assert predictor.inputs[1].ratio > 1


@pytest.fixture(scope="module")
def exported(site, tmp_path_factory):
    path = tmp_path_factory.mktemp("a, 草地") / "model.onnx"
    return tussock.export(site.folder / "model.tussock", output=path)


def test_the_default_network_takes_any_aligned_size(site, exported, grassland):
    check_agreement(site.folder / "model.tussock", exported.file, grassland, shape=(96, 160))


def test_the_file_names_its_layers_classes_and_tiling_but_not_the_labels(site, exported):
    facts = {x.key: json.loads(x.value) for x in onnx.load(exported.file).metadata_props}
    model = load_model(site.folder / "model.tussock")
    assert set(facts) == {"method", "classes", "inputs", "outputs", "units", "resolution", "tiling"}
    assert [(x["id"], x["name"]) for x in facts["classes"]] == [(x.id, x.name) for x in site.areas]
    names = [layer["name"] for layer in facts["inputs"]["layers"]["layers"]]
    assert names == exported.inputs["layers"] and names[:3] == ["rgb.red", "rgb.green", "rgb.blue"]
    assert facts["tiling"] == vars(model.predictor.tiling)
    assert facts["resolution"] == model.card.resolution


def test_no_file_is_replaced_unasked_and_the_model_never_is(site, exported):
    model = site.folder / "model.tussock"
    with pytest.raises(tussock.InputError, match="exists already"):
        tussock.export(model, output=exported.file)
    with pytest.raises(tussock.InputError, match="is the model itself"):
        tussock.export(model, output=model, overwrite=True)


CHAIN = {"steps": 1, "settings": {"narrow": True, "pretrained": False, "fusion_steps": 1}}


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("lr", {}, "no network"),
        pytest.param("daf+fpn", CHAIN, "two networks", marks=pytest.mark.slow),
    ],
)
def test_a_model_without_a_single_network_is_refused(method, options, cause, grassland, tmp_path):
    model = trained(grassland, tmp_path, method, **options)
    with pytest.raises(tussock.InputError, match=cause):
        tussock.export(model, output=tmp_path / "model.onnx")
    assert list(tmp_path.iterdir()) == [model]
