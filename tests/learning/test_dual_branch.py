"""The dual-branch methods on the simulated forest: grids, patches, recipes and their study."""

import csv
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tussock
from tussock.errors import InputError
from tussock.grid import Window
from tussock.labels.grounds import survey_ground
from tussock.labels.opening import open_labels
from tussock.learning.catalogue import DUAL_BRANCH, load_method
from tussock.learning.method import Task
from tussock.learning.neural.dual.branches import small_ratio
from tussock.learning.neural.labelled_patches import LabelledPatches
from tussock.learning.neural.recipes import RecipeSettings
from tussock.models import feeding
from tussock.models.predictor import PROBABILITIES
from tussock.simulation.forest import simulate_forest
from tussock.survey.opening import open_survey
from tussock.survey.survey import Pixels, Scene
from tussock.training.budget import Budget
from tussock.workflows.steps.scoring import score_predictor

EVERGREEN, DECIDUOUS = 1, 2


def task_on(simulated, labels):
    survey = open_survey(simulated.inputs)
    return Task(survey, open_labels(labels, survey_ground(survey), classes=simulated.classes))


def design_of(name, task, **settings):
    return load_method(name).design(task, RecipeSettings(**settings))


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    return simulate_forest(tmp_path_factory.mktemp("forest"), size=300)


@pytest.fixture(scope="module")
def task(forest):
    return task_on(forest, forest.truth)


@pytest.fixture
def coordinates(monkeypatch):
    """Every sensor reads, in its first two layers, the metres east and south of the corner."""

    def read(scene, grid, layers):
        rows, cols = np.indices(grid.shape) + 0.5
        east, north = grid.to_map(cols, rows)
        values = np.zeros((len(layers), *grid.shape), np.float32)
        values[:2] = east - 400_000, 3_000_000 - north
        return Pixels(values, {"any": np.ones(grid.shape, bool)})

    monkeypatch.setattr(Scene, "read", read)


def assert_same_ground(fine, coarse):
    """Blocks of 25 fine pixels and of 2 coarse ones have the same centres."""
    blocks = coarse.shape[-1] // 2
    centres = (x[:2].reshape(2, blocks, -1, blocks, x.shape[-1] // blocks) for x in (fine, coarse))
    np.testing.assert_allclose(*(x.mean((2, 4)) for x in centres), atol=0.01)


@pytest.mark.parametrize(
    ("ratio", "read"),
    [
        (10 / 0.8, "25/2"),
        (1 / 0.1, "10"),
        (10.003, "10"),
        (0.5, "1"),
        (10 / 3, "10/3"),
        (200, "25"),
    ],
)
def test_common_ratios_are_kept_or_divided_evenly(ratio, read):
    assert small_ratio(ratio) == Fraction(read)


@given(st.floats(1, 25))
def test_an_awkward_ratio_becomes_a_near_small_one(ratio):
    found = small_ratio(ratio)
    assert found.numerator <= 25 and float(found) == pytest.approx(ratio, rel=0.04)


def test_the_papers_design(task):
    design = design_of("swinunet-se", task)
    assert [(len(g.layers), g.ratio) for g in design.groups] == [(3, 1), (16, 12.5)]
    recipe = design.recipe
    assert (recipe.epochs, recipe.batch, recipe.rate, recipe.halve_after) == (120, 4, 1e-4, 10)
    assert recipe.decay(0.9) == 1
    assert (28_640_000 / design.patch**2, 8_240_000 / design.patch**2) == (716, 206)
    plot = Window(0, 0, 2500, 2500)
    tiles = list(feeding._tiles(plot, design.tiling, plot))
    assert tiles[1] == Window(0, 150, 200, 200)
    assert (sum(tile.intersection(plot) == tile for tile in tiles), 2 * len(tiles)) == (256, 578)


def test_only_radar_is_clipped(task):
    design = design_of("unet-se", task)
    scaling = design.scalings[1](np.tile(np.arange(101, dtype="float32")[:, None], 16))
    for layer, low, high in zip(design.groups[1].layers, scaling.low, scaling.high, strict=True):
        assert (low, high) == (2, 98) if "radar" in layer.name else low < 0 < 100 < high


@pytest.mark.parametrize("name", ["unet", "swinunet"])
def test_a_baseline_reads_only_the_fine_sensor(task, name):
    (group,) = design_of(name, replace(task, layers=("radar", "rgb"))).groups
    assert [layer.name for layer in group.layers] == ["rgb.red", "rgb.green", "rgb.blue"]


def test_fusion_with_one_sensor_says_what_it_lacks(task):
    with pytest.raises(InputError, match=r"has only rgb: it lacks a second sensor.*--method unet"):
        design_of("unet-gmu", replace(task, layers=("rgb",)))


@pytest.mark.parametrize("recipe", ["paper", "short"])
def test_both_grids_cover_the_same_ground_after_augmentation(task, coordinates, recipe):
    design = design_of("unet-se", task, recipe=recipe)
    source = LabelledPatches(task.survey, task.labels, design.groups, side=design.patch, balance=0)
    reorient, jitter = design.recipe.augmentations
    random = np.random.default_rng(0)
    for _ in range(24):
        patch = reorient(source.draw(random), random)
        assert_same_ground(*patch.inputs)
        np.testing.assert_array_equal(jitter(patch, random).inputs[1], patch.inputs[1])


def test_both_grids_cover_the_same_ground_in_mapping(task, coordinates):
    class Mapper:
        design = design_of("unet-se", task, recipe="short")
        inputs, tiling = design.groups, design.tiling

    def run(tile):
        assert_same_ground(tile["fine"], tile["coarse"])
        return {PROBABILITIES: tile["fine"][:1]}

    found = feeding.predict_window(task.survey.scenes[0], Window(113, 187, 90, 113), Mapper, run)
    east = np.tile(0.8 * (np.arange(187, 300) + 0.5), (90, 1))
    np.testing.assert_allclose(found.outputs[PROBABILITIES][0], east, atol=0.01)


@pytest.fixture(scope="module")
def two_forests(tmp_path_factory):
    forests = (simulate_forest(tmp_path_factory.mktemp("f"), size=500, seed=n) for n in (1, 2))
    return [task_on(each, each.truth) for each in forests]


@pytest.mark.slow
@pytest.mark.parametrize("name", DUAL_BRANCH)
def test_only_fusion_separates_classes_that_differ_in_season(two_forests, name):
    known, unseen = two_forests
    task = replace(known, budget=Budget(steps=150), settings={"narrow": True})
    scores = score_predictor(unseen.survey, load_method(name).fit(task).predictor, unseen.labels)
    counts = scores.block_counts.sum(0)
    pair = counts[np.ix_(*[[EVERGREEN, DECIDUOUS]] * 2)]
    found = pair.sum() / counts[[EVERGREEN, DECIDUOUS]].sum()
    told_apart = (pair.diagonal() / pair.sum(1)).mean()
    print(f"{name}: broadleaf found {found:.3f}, told apart {told_apart:.3f}")
    assert found > 0.8
    assert told_apart > 0.9 if "-" in name else told_apart < 0.6


@pytest.mark.slow
def test_the_study_masks_each_coarse_sensor_and_counts_the_cost(tmp_path):
    forest = simulate_forest(tmp_path / "forest", size=400)
    result = tussock.compare(
        forest.inputs,
        labels=forest.labels,
        output=tmp_path / "out",
        study="forest",
        steps=40,
        holdout=0.25,
        settings={"narrow": True},
    )
    assert {row.method for row in result.methods} == set(result.frames) == set(DUAL_BRANCH)
    assert all(cost.side == 200 and cost.frames_per_second > 0 for cost in result.frames.values())
    unet = next(row for row in result.methods if row.method == "unet")
    by_pixel = result.frames["unet"].multiply_accumulates / 200**2
    assert by_pixel == pytest.approx(unet.multiply_accumulates_per_pixel, rel=0.05)
    rows = csv.DictReader((tmp_path / "out" / "removals.csv").open())
    scores = {
        (row["method"], row["masked_with_training_means"]): float(row["validation_mean_iou"])
        for row in rows
    }
    fused = [row for row in result.methods if "-" in row.method]
    assert len(scores) == 3 * len(fused) == 18
    for row in fused:
        assert scores[row.method, "nothing"] == pytest.approx(row.validation_mean_iou)
    # After so few steps a model may not use the season yet, but together they lean on it.
    falls = [row.validation_mean_iou - scores[row.method, "ndvi"] for row in fused]
    assert np.mean(falls) > 0.05
    assert "masked with its training means" in (tmp_path / "out" / "report.html").read_text()
