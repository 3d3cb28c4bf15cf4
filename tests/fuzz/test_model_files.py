"""Any model file maps, or is refused with a message before memory is spent on it."""

import json

import numpy as np
import pytest
from fuzzing import garbled, read_or_refuse, with_junk
from safetensors import safe_open
from safetensors.numpy import save_file
from stored_files import STORED

import tussock
from tussock.errors import InputError
from tussock.limits import MODEL_BYTES
from tussock.models.predictor import PROBABILITIES
from tussock.models.storing import load_model

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def parts(method):
    return parts_of(STORED / "0.1.0" / f"{method}.tussock")


def parts_of(path):
    with safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return json.loads(file.metadata()["tussock"]), arrays


def opened(path, document, arrays):
    save_file(arrays, path, {"tussock": json.dumps(document)})
    return load_model(path)


def run_classifier(model):
    predictor, random = model.predictor, np.random.default_rng(0)
    side = predictor.tiling.align * 3
    tile = {
        group.name: random.random((len(group.layers), *[int(side / group.ratio)] * 2), np.float32)
        for group in predictor.inputs
    }
    found = predictor.runner("float32")(tile)[PROBABILITIES]
    assert found.shape == (len(model.card.classes), side, side)


@pytest.mark.parametrize("method", ["lr", "direct-lr"])
def test_classifiers_with_junk_settings(method, tmp_path):
    document, arrays = parts(method)
    read_or_refuse(
        lambda changed: run_classifier(opened(tmp_path / "m", changed, arrays)),
        with_junk(document, 700),
    )


@pytest.mark.parametrize("method", ["forest", "svm", "knn", "lr"])
def test_classifiers_with_junk_arrays(method, tmp_path):
    """Compiled loops do not check bounds, so a fault here is a crash."""
    document, arrays = parts(method)

    def cases():
        for name, array in arrays.items():
            changes = [array[:0], array[1:], array[None], array[::-1], array.astype(np.float16)]
            for value in (-2, 0, 1, 9, 2**31 - 1):
                for place in (0, array.size // 2, -1):
                    changes.append(array.copy())
                    changes[-1].flat[place] = value
            for number, change in enumerate(changes):
                yield f"{name}, change {number}", arrays | {name: np.ascontiguousarray(change)}

    read_or_refuse(lambda junk: run_classifier(opened(tmp_path / "m", document, junk)), cases())


@pytest.mark.parametrize("method", ["pspnet-se", "mspf+pspnet"])
def test_networks_with_junk_settings(method, tmp_path):
    document, arrays = parts(method)
    few = {name: array for name, array in arrays.items() if "head" in name or "fusion/" in name}
    built = set()

    def read(changed):
        predictor = opened(tmp_path / "m", document | {"predictor": changed}, few).predictor
        for network in getattr(predictor, "networks", [predictor]):
            network.scaled({g.name: np.zeros((len(g.layers), 2, 2), "f4") for g in network.inputs})
            if (spec := repr(network.settings.network)) not in built:
                built.add(spec)
                network.module()

    read_or_refuse(read, with_junk(document["predictor"], 500))


def test_garbled_bytes(tmp_path):
    def read(content):
        (tmp_path / "m").write_bytes(content)
        run_classifier(load_model(tmp_path / "m"))

    read_or_refuse(read, garbled((STORED / "0.1.0" / "lr.tussock").read_bytes(), 300))


@pytest.mark.parametrize(
    ("method", "place", "value", "message"),
    [
        ("pspnet-se", "tiling.tile", 2**20, "limit"),
        ("pspnet-se", "tiling.margin", 2**20, "limit"),
        ("pspnet-se", "tiling.overlap", 63, "damaged"),
        ("pspnet-se", "network.classes", 10**9, "damaged"),
        ("pspnet-se", "network.bands", [10**9], "damaged"),
        ("pspnet-se", "outputs", {"a b": ["x"]}, "damaged"),
        ("mspf+pspnet", "fusion.network.options.width", 10**5, "limit"),
        ("lr", "layers.9.window", 10**5, "damaged"),
        ("direct-lr", "views.0.ratio", "99999", "limit"),
        ("direct-lr", "views.0.ratio", "1e999999999", "damaged"),
        ("lr", "extra", json.loads("[" * 70 + "]" * 70), "nesting"),
    ],
)
def test_an_absurd_model_is_refused_when_it_is_opened(method, place, value, message, tmp_path):
    document, arrays = parts(method)
    *keys, last = (int(key) if key.isdigit() else key for key in place.split("."))
    parent = document["predictor"]
    for key in keys:
        parent = parent[key]
    assert last in parent or last == "extra"
    parent[last] = value
    with pytest.raises(InputError, match=message):
        opened(tmp_path / "m", document, arrays)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "m").open("wb") as file:
        file.truncate(MODEL_BYTES.most + 1)
    with pytest.raises(InputError, match="Tussock's limit"):
        load_model(tmp_path / "m")


@pytest.mark.slow
def test_a_new_card_with_junk_values_through_to_the_report(tmp_path):
    survey, path = STORED / "0.1.0" / "survey.toml", tmp_path / "m"
    tussock.train(survey, output=path, method="lr", layers="rgb,chm", holdout=0)
    document, arrays = parts_of(path)

    def read(card):
        opened(path, document | {"card": card}, arrays)
        tussock.predict(path, survey, output=tmp_path / "out", overwrite=True)

    read_or_refuse(read, with_junk(document["card"], 250))
