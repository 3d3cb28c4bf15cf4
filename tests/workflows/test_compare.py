import csv
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import tussock
from tussock.assessment.paired import sign_flip_p
from tussock.labels.tally import Tally
from tussock.learning.catalogue import family_of, load_method
from tussock.learning.studies import STUDIES, Contender
from tussock.models.network.size import size_of
from tussock.models.storing import load_model
from tussock.training.budget import Budget
from tussock.workflows.comparison import trials
from tussock.workflows.comparison.differences import paired_differences


def test_a_comparison_survives_an_interruption_and_a_failure(grassland, tmp_path, monkeypatch):
    fit_plan, turns, hoards = trials.fit_plan, [], []

    def eventful(survey, plan, options, **others):
        turns.append(options.method)
        if turns == ["lr", "svm"]:
            raise KeyboardInterrupt
        if options.method == "svm":
            hoard = np.zeros(1)
            hoards.append(weakref.ref(hoard))
            raise MemoryError
        assert all(hoard() is None for hoard in hoards)
        return fit_plan(survey, plan, options, **others)

    monkeypatch.setattr(trials, "fit_plan", eventful)
    options = {"labels": grassland.labels, "output": tmp_path, "holdout": 0.25, "steps": 1}
    with pytest.raises(KeyboardInterrupt):
        tussock.compare(grassland.inputs, methods="lr,svm,forest", **options)
    result = tussock.compare(grassland.inputs, methods="lr,svm,forest", **options)

    assert turns == ["lr", "svm", "svm", "forest"]
    assert result.failures == {"svm": "MemoryError()"}
    best, other = result.methods
    assert best.method == result.winner and best.validation_mean_iou >= other.validation_mean_iou
    assert [c.support for c in best.test.classes] == [c.support for c in other.test.classes]
    (difference,) = result.differences
    gap = other.test.by_region.overall_accuracy - best.test.by_region.overall_accuracy
    assert (difference.unit, difference.overall_accuracy.value) == ("regions", pytest.approx(gap))
    rows = list(csv.DictReader((tmp_path / "scores.csv").open()))
    assert float(rows[0]["mean_iou"]) == best.test.mean_iou
    assert load_model(best.model).card.training.method == result.winner


def test_a_study_trains_every_fold_equally_and_drops_its_checkpoints(
    grassland, tmp_path, monkeypatch
):
    fits, fit = [], load_method("lr").fit

    class Stepping:
        """Whatever the time, it buys seven steps."""

        def fit(self, task):
            fits.append((task.budget.steps, len(list(tmp_path.rglob("*.state")))))
            task.checkpoint.parent.mkdir(parents=True, exist_ok=True)
            task.checkpoint.with_suffix(".state").touch()
            return replace(fit(replace(task, budget=Budget(), checkpoint=None)), steps=7)

    monkeypatch.setattr("tussock.workflows.steps.fitting.load_method", lambda _: Stepping())
    monkeypatch.setitem(STUDIES, "pair", (Contender("lr"), Contender("svm")))
    tussock.compare(
        grassland.inputs, labels=grassland.labels, output=tmp_path, study="pair", holdout="2fold"
    )
    assert fits == [(steps, kept) for steps in (None, 7, 7) for kept in range(3)]


def test_a_folder_of_the_users_stops_it_at_once(tmp_path):
    (tmp_path / "models" / "mine").mkdir(parents=True)
    with pytest.raises(tussock.InputError, match="models holds files"):
        tussock.compare("ortho.tif", labels="plots.gpkg", methods="lr,svm", output=tmp_path)


def test_the_manual_lists_every_study():
    manual = (Path(__file__).parents[2] / "docs" / "compare.md").read_text(encoding="utf-8")
    assert [name for name in STUDIES if f"| [`{name}`]" not in manual] == []


def test_blocks_are_resampled_and_not_their_pixels():
    """One method is better on 11 blocks of 20 and worse on 9. Pixel by pixel that looks certain."""
    right, wrong = np.array([[900, 100], [0, 1000]]), np.array([[500, 500], [0, 1000]])
    no_votes = np.zeros((0, 3), int)
    first = Tally(np.array([right] * 11 + [wrong] * 9), no_votes, 0)
    second = Tally(np.array([wrong] * 11 + [right] * 9), no_votes, 0)
    (found,) = paired_differences({"a": first, "b": second}, "b", seed=0)
    assert found.overall_accuracy.value == pytest.approx(0.02)
    assert found.overall_accuracy.low < 0 < found.overall_accuracy.high
    assert found.p == pytest.approx(stats.binomtest(11, 20).pvalue, abs=0.02)


def test_the_permutation_test_agrees_with_scipys_exact_one():
    differences = np.array([5, -1, 8, 3, 3, -4, 9, 0, 2, 7])
    exact = stats.permutation_test([differences], np.sum, permutation_type="samples").pvalue
    assert sign_flip_p(differences) == pytest.approx(exact, abs=0.006)


def test_a_networks_size_is_that_of_its_layers(site):
    import torch

    predictor = load_model(site.folder / "model.tussock").predictor
    network, products = predictor.module(), []
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(
                lambda conv, _, output: products.append(output.numel() * conv.weight[0].numel())
            )
    network(torch.zeros(1, 9, 64, 64), torch.zeros(1, 1, 8, 8))  # thermal is coarse
    size = size_of(predictor)
    interpolating = 3 * 5  # rows of cells, for each class
    assert size.multiply_accumulates == round(sum(products) / 64**2) + interpolating
    assert size.parameters == sum(parameter.numel() for parameter in network.parameters())


def test_the_studies_hold_their_papers_comparisons():
    assert {name: len({c.name for c in STUDIES[name]}) for name in ("grassland", "selection")} == {
        "grassland": 12 + 1 + 2 + 1,
        "selection": 21,
    }
    assert all(family_of(each.method) for study in STUDIES.values() for each in study)
