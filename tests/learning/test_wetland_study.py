"""The wetland methods on the simulated grassland: recipes, switches, cover and their study."""

import csv
import logging
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import tussock
from tussock.arrays import UNLABELLED
from tussock.assessment.confusion import Confusion
from tussock.errors import InputError
from tussock.grid import Window
from tussock.labels.grounds import survey_ground
from tussock.labels.opening import open_labels
from tussock.labels.splits import plan_split
from tussock.learning.catalogue import WETLAND, load_method
from tussock.learning.method import Task
from tussock.learning.studies import STUDIES
from tussock.simulation.grassland import simulate_grassland
from tussock.survey.opening import open_survey
from tussock.training.budget import Budget
from tussock.training.recipe import cosine
from tussock.workflows.comparison import cover

TINY = {"narrow": True, "pretrained": False}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return simulate_grassland(tmp_path_factory.mktemp("site"), size=(200, 300))


@pytest.fixture(scope="module")
def task(site):
    survey = open_survey(site.inputs[0])
    return Task(survey, open_labels(site.truth, survey_ground(survey), classes=site.classes))


def design_of(name, task, **settings):
    method = load_method(name)
    return method.design(task, replace(task, settings=settings).parse_settings(method.schema))


def test_all_seven_share_the_long_recipe(task):
    designs = [design_of(name, task) for name in WETLAND]
    ((recipe, patch, validation),) = {(d.recipe, d.patch, d.validation) for d in designs}
    assert (recipe.rate, recipe.weight_decay, recipe.decay) == (1e-4, 0.01, cosine)
    assert (recipe.epochs, recipe.batch, patch, validation) == (100, 8, 256, 0.15)
    without_weights = {name for name, d in zip(WETLAND, designs, strict=True) if not d.pretrained}
    assert without_weights == {"unet-transposed", "segformer", "transunet"}


def test_a_network_without_weights_says_so(task, caplog):
    brief = replace(task, budget=Budget(steps=1), settings={"narrow": True})
    with caplog.at_level(logging.INFO, "tussock"):
        fit = load_method("segformer").fit(brief)
    assert "has no pretrained weights" in caplog.text
    assert any("from random weights" in note for note in fit.notes)


def test_the_study_holds_the_papers_ablations(task):
    switches = {}
    for each in STUDIES["wetland"]:
        if each.method == "afdfnet":
            options = design_of("afdfnet", task, **each.settings).options
            switches[each.name] = [options[k] for k in ("large_kernel", "frequency", "auxiliary")]
    assert len(STUDIES["wetland"]) == 11
    assert switches == {
        "afdfnet": [True, True, True],
        "afdfnet,baseline": [False, False, False],
        "afdfnet,large-kernel": [True, False, False],
        "afdfnet,frequency": [False, True, False],
        "afdfnet,both-branches": [True, True, False],
    }
    with pytest.raises(InputError, match="--set frequency: this method has no such setting"):
        design_of("mcca", task, frequency="false")


def test_the_scores_of_a_two_class_matrix():
    found = Confusion(np.array([[8, 2], [1, 9]]))
    scores = found.overall_accuracy, found.kappa, found.mean_iou
    assert scores == pytest.approx((0.85, 0.70, 0.738636), abs=5e-7)
    assert found.producers_accuracy == pytest.approx([0.8, 0.9])
    assert found.users_accuracy == pytest.approx([0.888889, 0.818182], abs=5e-7)


@pytest.mark.parametrize(
    ("tiles", "parts"), [((80, 80), (112, 48)), ((32, 32, 48, 16, 16, 16), (111, 49))]
)
def test_160_tiles_split_seven_to_three_rounded_in_each_class(tmp_path, tiles, parts):
    classes = np.repeat(np.arange(len(tiles)) + 1, tiles).reshape(10, 16)
    tile = np.pad(np.ones((4, 4), int), 2)
    mask = np.kron(classes, tile)
    Image.fromarray(np.where(mask, mask, 255).astype("uint8")).save(tmp_path / "mask.png")
    colours = np.random.default_rng(0).integers(1, 255, (*mask.shape, 3), dtype="uint8")
    Image.fromarray(colours).save(tmp_path / "rgb.png")
    labels = open_labels(tmp_path / "mask.png", survey_ground(open_survey(tmp_path / "rgb.png")))
    (split,) = plan_split(labels, "random:0.3", seed=0).splits
    assert (len(split.train.regions), len(split.test.regions)) == parts


def test_cover_is_exact_when_small_and_an_honest_sample_when_large(task, monkeypatch):
    mapped = np.kron(
        np.random.default_rng(0).integers(UNLABELLED, 3, (20, 20)), np.ones((8, 8), int)
    )
    mapped[:40] = UNLABELLED
    true = np.bincount(mapped[mapped != UNLABELLED]) / (mapped != UNLABELLED).sum()
    whole = Window(0, 0, *mapped.shape)
    survey = SimpleNamespace(scenes=[SimpleNamespace(grid=SimpleNamespace(window=whole))])
    predictor = SimpleNamespace(runner=lambda _: None)
    monkeypatch.setattr(cover, "classes_in", lambda _, part, *__: mapped[part.slices_in(whole)])

    def estimate(seed):
        found = cover.cover_shares(survey, predictor, task.labels.classes[:3], seed)
        return [entry.share for entry in found], [entry.standard_error for entry in found]

    assert estimate(0) == (pytest.approx(true), [0, 0, 0])
    monkeypatch.setattr(cover, "_BLOCK", 8)
    shares, errors = map(np.array, zip(*map(estimate, range(60)), strict=True))
    np.testing.assert_allclose(shares.mean(0), true, atol=0.015)
    np.testing.assert_allclose(errors.mean(0), shares.std(0), rtol=0.25)


@pytest.mark.parametrize("part", [slice(7, 9), pytest.param(slice(None), marks=pytest.mark.slow)])
def test_the_study_reports_cover_and_sizes(site, tmp_path, monkeypatch, part):
    monkeypatch.setitem(STUDIES, "wetland", STUDIES["wetland"][part])
    result = tussock.compare(
        site.inputs[0],
        labels=site.truth,
        classes=site.classes,
        output=tmp_path / "study",
        study="wetland",
        steps=12,
        holdout=0.3,
        settings=TINY,
    )
    assert not result.failures
    best = result.methods[0]
    counts = np.array(best.test.confusion)
    tested = counts.sum(1) > 0
    assert best.mean_recall == pytest.approx(
        (counts.diagonal()[tested] / counts.sum(1)[tested]).mean()
    )
    tussock.predict(best.model, site.inputs[0], output=tmp_path / "map", precision="float32")
    areas = list(csv.DictReader((tmp_path / "map" / "areas.csv").open()))
    rows = list(csv.DictReader((tmp_path / "study" / "cover.csv").open()))
    assert {row["method"] for row in rows} == {each.name for each in STUDIES["wetland"]}
    found = {row["name"]: float(row["share"]) for row in rows if row["method"] == best.method}
    assert found == pytest.approx({row["name"]: float(row["share"]) for row in areas}, abs=1e-3)
    page = (tmp_path / "study" / "report.html").read_text(encoding="utf-8")
    assert "Mapped cover" in page and "against the number of parameters" in page
