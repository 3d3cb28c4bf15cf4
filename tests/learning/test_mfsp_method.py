"""The `mfsp` method from files to files, on a tiny scene of three sensors."""

import numpy as np
import pytest
import rasterio
from affine import Affine

import tussock
from tussock.labels.grounds import survey_ground
from tussock.labels.opening import open_labels
from tussock.learning.method import Task
from tussock.learning.neural.mfsp.scenes import scene_centres
from tussock.learning.neural.mfsp.segmenting import MfspMethod, MfspSettings
from tussock.survey.opening import open_survey
from tussock.training.patches import Patch

NARROW = {"narrow": True, "pretrained": False}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("site"), np.random.default_rng(0)
    truth = (np.indices((64, 96))[1:] >= 48).astype("uint8")
    arrays = {
        "chm": random.normal(2 + truth, 0.1).astype("float32"),
        "thermal": random.normal(20 + truth, 0.1).astype("float32"),
        "rgb": (60 + 50 * truth + random.integers(20, size=(3, 64, 96))).astype("uint8"),
        "labels": truth + 1,
    }
    arrays["thermal"][:, :4, :4] = np.nan
    place = {"crs": "EPSG:32633", "transform": Affine(0.1, 0, 500_000, 0, -0.1, 5_200_000)}
    for name, values in arrays.items():
        with rasterio.open(
            folder / f"{name}.tif", "w", "GTiff", 96, 64, len(values), dtype=values.dtype, **place
        ) as file:
            file.write(values)
    inputs = [f"{name}={folder / name}.tif" for name in ("chm", "thermal")]
    return [*inputs, str(folder / "rgb.tif")], folder / "labels.tif"


@pytest.fixture(scope="module")
def task(files):
    survey = open_survey(files[0])
    return Task(survey, open_labels(files[1], survey_ground(survey)))


def test_the_fused_image_and_weights_lie_beside_the_map_and_never_go_stale(files, tmp_path):
    (inputs, labels), model, out = files, tmp_path / "mfsp.tussock", tmp_path / "out"
    common = {"labels": labels, "holdout": 0}
    tussock.train(inputs, output=model, method="mfsp", steps=2, settings=NARROW, **common)
    tussock.predict(model, inputs, output=out)
    (out / "fused_image.tif").write_text("older")
    (out / "sensor_weights.tif.ovr").touch()
    result = tussock.predict(model, inputs, output=out, overwrite=True)
    assert not (out / "sensor_weights.tif.ovr").exists()
    assert any("Loss terms" in note and "scene" in note for note in result.notes)
    with rasterio.open(out / "fused_image.tif") as file:
        fused = file.read()
    with rasterio.open(out / "sensor_weights.tif") as file:
        assert file.descriptions == ("rgb", "height", "thermal")
        weights = file.read()
    assert fused.shape == (3, 64, 96) and 0 < np.nanmin(fused) < np.nanmax(fused) < 1
    assert np.isnan(weights[:, :4, :4]).all() and np.isnan(fused[:, :4, :4]).all()
    np.testing.assert_allclose(weights[:, 4:].sum(0), 1, atol=1e-4)

    tussock.map(inputs, output=out, method="lr", overwrite=True, **common)
    assert {path.name for path in out.glob("*.tif")} == {"map.tif", "confidence.tif", "novelty.tif"}


def test_one_sensor_is_refused(files, tmp_path):
    with pytest.raises(tussock.InputError, match="two or more sensors, and has only rgb"):
        tussock.train(
            files[0], labels=files[1], output=tmp_path / "m", method="mfsp", layers="rgb", holdout=0
        )


def test_missing_weights_stop_the_run(task, tmp_path, monkeypatch):
    monkeypatch.setenv("TUSSOCK_WEIGHTS", str(tmp_path))
    with pytest.raises(tussock.TussockError, match=r"convnext_tiny.* missing"):
        MfspMethod().fit(task)


def test_the_scene_types_are_the_mixtures_in_the_patches(task):
    centres = scene_centres(task.labels, 32, seed=0)
    assert centres.shape == (6, 2)
    assert set(centres[:, 0].astype(float).round(3).tolist()) == {0, 0.5, 1}


def test_the_full_recipe_flips_everything_and_brightens_only_rgb(task):
    design = MfspMethod().design(task, MfspSettings())
    recipe, ramp = design.recipe, np.arange(1, 5, dtype="float32").reshape(2, 2)
    assert (design.patch, design.options["size"], recipe.batch) == (512, "standard", 4)
    assert (recipe.rate, recipe.encoder_rate, recipe.weight_decay) == (1e-4, 0.1, 0.05)
    random, gains, flips = np.random.default_rng(0), [], []
    for _ in range(200):
        patch = Patch(tuple(np.stack([ramp] * len(group.layers)) for group in design.groups), ramp)
        for augment in recipe.augmentations:
            patch = augment(patch, random)
        rgb, *others = patch.inputs
        assert all((values == patch.labels).all() for values in others)
        np.testing.assert_allclose(rgb / patch.labels, rgb.max() / 4, rtol=1e-6)
        gains.append(rgb.max() / 4)
        flips.append(patch.labels[0, 0])
    assert set(flips) == {1, 2} and 80 < flips.count(1) < 120 and 80 < gains.count(1) < 120
    assert 0.7 <= min(gains) < 0.75 and 1.25 < max(gains) <= 1.3
