"""A user's own PyTorch module and scikit-learn classifier, from training to a later map."""

import numpy as np
import pytest
import rasterio
from safetensors import safe_open
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from survey_files import noise, write
from torch import nn

import tussock
from tussock.learning.catalogue import REGISTERED
from tussock.models.classifiers.refitted import ESTIMATORS
from tussock.models.storing import load_model
from tussock.networks.registered import BUILDERS

TRUTH = np.digitize(np.add(*np.indices((70, 60))), [40, 85]).astype("uint8") + 1


@pytest.fixture(autouse=True)
def forgotten():
    yield
    for registry in (REGISTERED, ESTIMATORS, BUILDERS):
        registry.clear()


@pytest.fixture
def train(tmp_path):
    values = noise(size=TRUTH.shape, high=70) + 90 * (np.arange(1, 4)[:, None, None] == TRUTH)
    image = write(tmp_path / "a.tif", values.astype("uint8"))
    labels = write(tmp_path / "labels.tif", TRUTH, nodata=255)
    return lambda **options: (
        tussock.train(
            image, labels=labels, output=tmp_path / "m", method="mine", holdout=0, **options
        ).model
    )


def later_map(model):
    result = tussock.predict(model, model.with_name("a.tif"), output=model.with_name("out"))
    with rasterio.open(result.maps[0]) as file:
        return file.read(1)


def small_network(bands, classes):
    return nn.Sequential(nn.Conv2d(bands, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, classes, 1))


def test_a_module_trains_and_maps_from_its_file(train):
    tussock.register_network("mine", small_network)
    assert "mine" in [entry.name for entry in tussock.methods()]
    model = train(steps=40, settings={"tile": 32, "rate": 0.02})
    assert (later_map(model) == TRUTH).mean() > 0.97
    BUILDERS.clear()
    with pytest.raises(tussock.InputError, match=r"register_network\('mine'"):
        load_model(model).predictor.module()


def test_a_module_of_the_wrong_shape_is_told_so(train):
    tussock.register_network("mine", lambda bands, classes: nn.Conv2d(bands, classes, 3))
    with pytest.raises(tussock.InputError, match=r"gives \(1, 3, 62, 62\)"):
        train(steps=1)


@pytest.mark.parametrize(
    "estimator", [make_pipeline(StandardScaler(), ExtraTreesClassifier(5)), RidgeClassifier()]
)
def test_a_classifier_trains_and_maps_from_a_file_of_plain_arrays(train, estimator):
    tussock.register_classifier("mine", estimator)
    model = train()
    assert (later_map(model) == TRUTH).mean() > 0.99
    with safe_open(model, "numpy") as file:
        assert file.get_tensor("samples").shape[1] == 3
    ESTIMATORS.clear()
    with pytest.raises(tussock.InputError, match=r"register_classifier\('mine'"):
        load_model(model)


def test_another_classifier_under_the_same_name_is_noticed(train):
    tussock.register_classifier("mine", ExtraTreesClassifier(5))
    model = train()
    tussock.register_classifier("mine", GaussianNB())
    with pytest.raises(tussock.InputError, match="decides differently"):
        load_model(model)


@pytest.mark.parametrize(
    ("register", "name", "model", "message"),
    [
        ("register_classifier", "forest", GaussianNB(), "cannot name"),
        ("register_classifier", "My Own", GaussianNB(), "cannot name"),
        ("register_classifier", "mine", LinearRegression(), "give a scikit-learn classifier"),
        ("register_classifier", "mine", GaussianNB, "give a scikit-learn classifier"),
        ("register_network", "mine", small_network(3, 3), "module's class"),
    ],
)
def test_a_wrong_registration_is_refused(register, name, model, message):
    with pytest.raises(tussock.InputError, match=message):
        getattr(tussock, register)(name, model)
    assert not REGISTERED
