import csv
import json

import numpy as np
import pytest
import rasterio
from survey_files import write
from typer.testing import CliRunner

import tussock
from tussock.cli.app import app


def test_height_ranks_first_for_the_class_that_differs_only_in_height(grassland, site, tmp_path):
    result = tussock.explain(
        site.folder / "model.tussock",
        grassland.inputs,
        labels=grassland.labels,
        output=tmp_path,
        effort=0.1,
    )
    tall = [entry.name for entry in result.classes].index("Tall meadow")
    assert max(result.sensors.effects, key=lambda each: each.class_falls[tall]).name == "height"
    for table in ("layers.csv", "shap.csv"):
        rows = csv.DictReader((tmp_path / table).read_text("utf-8").splitlines())
        assert max(rows, key=lambda row: float(row["Tall meadow"]))["layer"] == "height.chm"
    document = json.loads((tmp_path / "explanation.json").read_text("utf-8"))
    assert document["measured_on"] == "held-out labels" and len(document["places"]) == 5
    assert any("the model learned from that ground" in note for note in result.notes)
    assert 'caution">The survey is simulated' in (tmp_path / "report.html").read_text("utf-8")


def test_the_report_of_a_map_ranks_the_sensors_on_held_out_labels(site):
    assert {each.name for each in site.sensors.effects} == {"rgb", "ms", "thermal", "height"}
    tall = [entry.name for entry in site.metrics.classes].index("Tall meadow")
    assert max(site.sensors.effects, key=lambda each: each.class_falls[tall]).name == "height"
    assert 0 < sum(site.sensors.class_pixels) <= site.metrics.split.test_pixels
    assert "with the model that made this map" in site.report.read_text("utf-8")


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    """Simulated plots of two classes, which only the coarse sensor tells apart."""
    folder, random = tmp_path_factory.mktemp("squares"), np.random.default_rng(0)
    kinds = random.permutation(36).reshape(6, 6) % 2
    coarse = np.kron(kinds, np.ones((4, 4))) + random.normal(1, 0.05, (24, 24))
    labels = np.kron(kinds + 1, np.pad(np.ones((8, 8)), 4)).astype("uint8")
    fine = random.integers(20, 230, (3, 96, 96), "uint8")
    inputs = [
        f"rgb={write(folder / 'fine.tif', fine)}",
        f"coarse.signal={write(folder / 'coarse.tif', coarse.astype('float32'), pixel=4)}",
    ]
    return inputs, write(folder / "labels.tif", labels, nodata=0)


def test_under_folds_each_label_is_ranked_by_the_model_that_held_it_out(squares, tmp_path):
    inputs, labels = squares
    result = tussock.map(inputs, labels=labels, output=tmp_path, method="lr", holdout="3fold")
    assert [each.name for each in result.sensors.effects] == ["coarse", "rgb"]
    assert "the fold that held it out" in result.report.read_text("utf-8")


@pytest.mark.parametrize(("layers", "holdout"), [("rgb", 0.3), (None, 0)])
def test_no_ranking_with_one_sensor_or_no_test_labels(squares, tmp_path, layers, holdout):
    inputs, labels = squares
    result = tussock.map(
        inputs, labels=labels, output=tmp_path, method="lr", layers=layers, holdout=holdout
    )
    assert result.sensors is None and "Which sensors" not in result.report.read_text("utf-8")


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("lr", None),
        ("direct-lr", None),
        pytest.param("unet-gmu", {"narrow": True}, marks=pytest.mark.slow),
        ("swinunet-se", {"narrow": True}),
        ("mspf+fpn", {"narrow": True, "pretrained": False, "fusion_steps": 2}),
    ],
)
def test_every_kind_of_model(squares, tmp_path, method, settings):
    (inputs, labels), model, out = squares, tmp_path / "model.tussock", tmp_path / "why"
    options = {"steps": 2, "settings": settings} if settings else {}
    tussock.train(inputs, labels=labels, output=model, method=method, holdout=0.3, **options)
    arguments = ["explain", model, *inputs, "--labels", labels, "-o", out, "--effort", 0.01]
    run = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    result = json.loads(run.stdout)
    assert result["measured_on"] == "held-out labels"
    assert len(result["places"]) == (2 if settings else 0)
    for place in result["places"]:
        with rasterio.open(out / place["gradcam"]) as file:
            assert 0 <= np.nanmin(file.read()) <= np.nanmax(file.read()) <= 1
    if not settings:
        assert result["sensors"]["effects"][0]["name"] == "coarse"
        assert result["shap"]["importances"][0]["name"] in ("coarse.signal", "coarse.savg")


def test_a_folder_of_the_users_stops_it_at_once(tmp_path):
    (tmp_path / "places" / "mine").mkdir(parents=True)
    with pytest.raises(tussock.InputError, match="places holds files"):
        tussock.explain("model.tussock", "ortho.tif", output=tmp_path)


def test_bad_input_leaves_nothing(squares, grassland, site, tmp_path):
    model, out = site.folder / "model.tussock", tmp_path / "why"
    with pytest.raises(tussock.InputError, match="--effort"):
        tussock.explain(model, grassland.inputs, output=out, effort=0)
    with pytest.raises(tussock.InputError):
        tussock.explain(model, squares[0], output=out)
    assert not out.exists()
