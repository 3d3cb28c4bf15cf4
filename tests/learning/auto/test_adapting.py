"""`--start-from` with the real method."""

import numpy as np
import pytest
import torch
from chequered import NAMES, accuracy, camera, cube, imagery, plots, task_of, train, truth
from stored_files import STORED, fill_outline

import tussock
from tussock.learning.neural.compact.adapting import Start
from tussock.learning.neural.compact.method import _tiles
from tussock.models.storing import load_model
from tussock.networks import compact
from tussock.networks.compact import Compact
from tussock.networks.pretrained import create_encoder


@pytest.mark.parametrize("detail", [False, True])
def test_old_classes_keep_their_logits_beside_a_new_one(detail):
    old, new = (
        Compact((4, 9), count, pretrained=False, detail=detail, deep_detail=detail).eval()
        for count in (2, 3)
    )
    for weights in old.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    Start(None, old, old).pass_weights_to(new)
    inputs = torch.randn(1, 4, 32, 32), torch.randn(1, 9, 4, 4)
    torch.testing.assert_close(new.decisions(*inputs)[:, :2], old.decisions(*inputs))


@pytest.mark.slow
@pytest.mark.parametrize("detail", [False, True])
def test_it_learns_a_new_class_and_remembers_one_without_labels(tmp_path, detail):
    cover = truth()
    may = camera(tmp_path / "may", imagery(np.where(cover == 2, 1, cover)))
    first = train(tmp_path, may, plots(classes=(0, 1)), steps=40, settings={"detail": detail})
    july = camera(tmp_path / "july")
    labels = plots(classes=(1, 2))
    result = train(tmp_path, july, labels, "next", steps=70, start_from=first.model)
    assert tuple(entry.name for entry in result.classes) == NAMES
    assert f"learned from its map: {NAMES[0]}." in str(result.training.notes)
    assert accuracy(result.model, july).min() > 0.9


def test_what_it_remembers_is_the_map_and_not_the_networks_share_of_it(tmp_path):
    """After one step, only the linear classifier knows anything."""
    inputs = [camera(tmp_path), cube(tmp_path, imagery(truth(), 5))]
    start = Start.of(load_model(train(tmp_path, inputs, steps=1).model))
    task = task_of(inputs)
    task = type(task)(task.survey, task.labels.subset(task.labels.regions.class_index > 0))
    tiles = _tiles(task, start.plan(task, None), start, 288)
    (guide,) = start.reminder(task, tiles).probabilities.values()
    assert np.mean((guide[0] > guide.max() / 2) == (truth()[::8, ::8] == 0)) > 0.99


def test_it_never_calibrates_on_what_the_earlier_model_learned(tmp_path):
    image = camera(tmp_path)
    first = train(tmp_path, image)
    again = train(tmp_path, image, name="next", start_from=first.model)
    assert "is calibrated" in str(first.training.notes)
    assert "too few new labels" in str(again.training.notes)
    with pytest.raises(tussock.InputError, match="Leave --set detail out"):
        train(tmp_path, image, name="fine", start_from=first.model, settings={"detail": True})


@pytest.mark.parametrize(
    "name", ["compact", pytest.param("compact-detail", marks=pytest.mark.slow)]
)
def test_it_starts_from_a_released_model(tmp_path, monkeypatch, name):
    monkeypatch.setattr(compact, "create_encoder", create_encoder)
    folder = STORED / "0.1.0"
    old = fill_outline(folder / f"{name}.json.gz", tmp_path / "old.tussock")
    options = {"output": tmp_path / "new.tussock", "steps": 1, "holdout": 0}
    result = tussock.train(folder / "survey.toml", start_from=old, **options)
    before, after = (load_model(path).predictor.weights for path in (old, result.model))
    for key in ("encode16.0.conv1.weight", "bands4.0.weight"):
        np.testing.assert_allclose(after[f"compact.{key}"], before[key], atol=1e-3)
