"""What a release wrote opens whole, and predicts what it did. See stored_files.py."""

import json

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file
from stored_files import STORED, fill_outline, mapped, sampled_outputs

import tussock
from tussock.labels.learned import LearnedLabels
from tussock.models.storing import FORMAT_VERSION, load_model


def each(pattern):
    paths = sorted(STORED.glob(f"*/{pattern}"))
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.name}")


def expected(path):
    with np.load(path.parent / "expected.npz") as arrays:
        return arrays[path.name]


def document_of(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["tussock"])


def holds(now, then):
    """Later versions may add keys."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_every_kind_and_classifier_of_the_first_release_is_kept():
    documents = list(map(document_of, STORED.glob("0.1.0/*.tussock")))
    assert {each["kind"] for each in documents} == {"network", "pixels", "regions", "chain"}
    rules = {each["predictor"].get("classifier", {}).get("rule") for each in documents}
    assert rules == {"forest", "svm", "knn", "lr", None}


@each("*.tussock")
def test_a_stored_model_opens_whole(path):
    model, written = load_model(path), document_of(path)
    assert holds(model.card.model_dump(mode="json"), written["card"])
    assert holds(model.predictor.store()[0], written["predictor"])
    assert LearnedLabels.from_text(model.card.learned_labels).footprint.sheets


@each("*.tussock")
def test_a_stored_model_gives_the_same_map(path, tmp_path):
    ids, confidence = mapped(path, path.parent / "survey.toml", tmp_path / "out")
    old_ids, old_confidence = expected(path)
    assert len(np.unique(old_ids)) > 1
    # Another processor rounds differently, which can turn a tie.
    assert (ids != old_ids).sum() <= 2
    assert (np.abs(confidence.astype(int) - old_confidence) > 1).sum() <= 2


@each("*.json.gz")
def test_a_stored_architecture_gives_the_same_outputs(path, tmp_path):
    model = fill_outline(path, tmp_path / "model.tussock")
    then = expected(path)
    variation = then.std(axis=(1, 2)).max()
    assert variation > 1e-4
    found = sampled_outputs(model, path.parent / "survey.toml")
    np.testing.assert_allclose(found, then, atol=variation / 100)


@each("survey.toml")
def test_stored_settings_give_their_labels_and_formulas(path):
    found = tussock.inspect(path)
    assert "mine" in found.indices
    assert len(found.labels.classes) > 1


def test_a_newer_model_asks_for_an_upgrade(tmp_path):
    document = document_of(STORED / "0.1.0/lr.tussock") | {"written_by": "9.1"}
    for change in ({"format": FORMAT_VERSION + 1}, {"kind": "quantum"}):
        save_file({}, tmp_path / "new.tussock", {"tussock": json.dumps(document | change)})
        with pytest.raises(tussock.InputError, match=r"new.tussock .* by Tussock 9.1.* Upgrade"):
            load_model(tmp_path / "new.tussock")


def test_newer_settings_ask_for_an_upgrade(tmp_path):
    (tmp_path / "survey.toml").write_text("version = 2\nunheard_of = true")
    with pytest.raises(tussock.InputError, match="from a newer Tussock"):
        tussock.inspect(tmp_path / "survey.toml")
