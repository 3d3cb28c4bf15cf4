import gc
import time
import weakref
from dataclasses import replace

import numpy as np
import pytest

from tussock.arrays import UNLABELLED
from tussock.errors import InputError
from tussock.grid import Window
from tussock.labels.grounds import survey_ground
from tussock.labels.opening import open_labels
from tussock.learning.catalogue import load_method
from tussock.learning.method import Task
from tussock.learning.neural.cells import Cells
from tussock.learning.neural.grassland import fusing
from tussock.learning.neural.grassland.segmenting import SegmenterSettings, stack_of
from tussock.learning.neural.grassland.stack import above_ground, colours_first, paper_layers
from tussock.models.fusion.fuser import Fuser
from tussock.models.predictor import InputGroup, Tiling, predictor_digest
from tussock.models.scaling import Scaling
from tussock.simulation.grassland import simulate_grassland
from tussock.survey.opening import open_survey
from tussock.training.augmentation import Jitter
from tussock.training.budget import Budget
from tussock.training.patches import Patch

TINY = {"narrow": True, "pretrained": False}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return simulate_grassland(tmp_path_factory.mktemp("site"), size=(200, 300))


@pytest.fixture(scope="module")
def task(site):
    survey = open_survey(site.inputs)
    return Task(survey, open_labels(site.truth, survey_ground(survey), classes=site.classes))


def design_of(task, **settings):
    return load_method("unetpp-se").design(task, SegmenterSettings(**settings), *stack_of(task))


def test_the_papers_ten_layers_or_those_that_there_are(site, task):
    colours = ["rgb.red", "rgb.green", "rgb.blue"]
    others = ["thermal.thermal", "ndvi", "gndvi", "pvi", "rvi", "vci", "height.chm"]
    assert paper_layers(task.survey) == colours + others
    assert paper_layers(open_survey([site.inputs[0], site.inputs[3]])) == [*colours, "height.chm"]


def test_colours_lead_wherever_they_were_named(task):
    layers, colour = colours_first(task.survey.layers(["ndvi", "rgb.blue", "rgb"]))
    assert [x.name for x in layers] == ["rgb.red", "rgb.green", "rgb.blue", "ndvi"]
    assert colour
    assert not colours_first(task.survey.layers(["rgb.red", "rgb.green", "ms.blue"]))[1]


def test_scaling_runs_between_percentiles_and_heights_start_at_the_ground(task):
    samples = np.linspace([-10, -10], [90, 90], 101, dtype=np.float32)
    scaling = above_ground(task.survey.layers(["thermal", "chm"]), Scaling.unit_range)(samples)
    values = np.array([[[-20, -9, 40, 89, 99]], [[-20, 0, 44.5, 89, 99]]], np.float32)
    np.testing.assert_allclose(scaling.apply(values)[:, 0], [[0, 0, 0.5, 1, 1]] * 2, atol=1e-6)


def test_a_layer_occluded_by_its_training_mean_is_zero_to_the_segmenter():
    samples = np.linspace([0, 5], [100, 7], 101, dtype=np.float32)
    means = samples.mean(0)[:, None, None]
    np.testing.assert_allclose(Scaling.clipped_standard(samples).apply(means), 0, atol=1e-5)


def test_the_ground_that_a_fit_read_is_freed_without_a_garbage_collection(task):
    cells = Cells(task.survey, task.labels, design_of(task).groups, 1)
    cells.patch(0, Window(0, 0, 8, 8))
    alive = weakref.ref(cells)
    gc.disable()
    try:
        del cells
        assert alive() is None
    finally:
        gc.enable()


def test_no_pixel_is_in_training_and_validation(task):
    split, whole = task.validation_split(0.3), task.survey.scenes[0].grid.window
    train, test = (part.read(0, whole).classes != UNLABELLED for part in (split.train, split.test))
    assert train.any() and test.any() and not (train & test).any()


def test_the_papers_recipe_when_nothing_shortens_it(task):
    design = design_of(task)
    recipe = design.recipe
    assert (design.patch, design.tiling.tile, design.balance) == (256, 256, 1)
    assert (recipe.batch, recipe.rate, recipe.epochs, recipe.weight_decay) == (4, 1e-4, 100, 0)
    rates = [recipe.decay((epoch - 10) / 90) for epoch in (10, 29, 30, 59, 60, 90, 99)]
    assert rates == [1, 1, 0.5, 0.5, 0.25, 0.125, 0.125]
    assert design_of(replace(task, budget=Budget(steps=5)), recipe="paper").patch == 256


def test_the_papers_fusion_schedule(task):
    plan = fusing.FusionPlan("mspf", InputGroup("layers", ()), True, False, 64, Tiling())
    design = plan.design(epoch_patches=40)
    recipe = design.recipe
    assert (design.patch, recipe.batch, recipe.rate, recipe.weight_decay) == (512, 2, 3e-4, 1e-4)
    assert (recipe.epochs, recipe.stop_after, recipe.gradient_clip) == (80, 10, 1)
    assert recipe.warmup_steps == recipe.hold * 80 * 20 == 5 * 20


def test_jitter_changes_only_the_colours_of_half_the_patches():
    patch = Patch((np.full((4, 2, 2), 100, np.float32),), np.zeros((2, 2)))
    jitter, random = Jitter([np.arange(4) < 3], 0.1), np.random.default_rng(0)
    values = np.array([jitter(patch, random).inputs[0][:, 0, 0] for _ in range(400)])
    assert (values[:, 3] == 100).all()
    assert 0.4 < (values[:, 0] != 100).mean() < 0.6
    assert 90 <= values.min() < 92 < 108 < values.max() <= 110


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"narrow": True}, "pretrained=false"), ({"loss": "hinge"}, "focal-dice")],
)
def test_wrong_settings_are_refused(task, settings, message):
    with pytest.raises(InputError, match=message):
        load_method("mspf+fpn").fit(replace(task, settings=settings))


def test_steps_repeat_a_timed_chain_and_ground_is_fused_once(task, monkeypatch):
    blocks, fuse_block = [], Fuser.fuse_block
    monkeypatch.setattr(Fuser, "fuse_block", lambda *given: blocks.append(1) or fuse_block(*given))
    task, method = replace(task, settings={**TINY, "fusion_steps": 2}), load_method("rcaf+pspnet")
    timed = method.fit(replace(task, budget=Budget(deadline=time.monotonic())))
    assert len(blocks) == 3 * 4  # cells of 96 px over 200 × 300 px, each once
    repeated = method.fit(replace(task, budget=Budget(steps=timed.steps)))
    assert predictor_digest(repeated.predictor) == predictor_digest(timed.predictor)


def test_fusion_stops_when_the_budget_is_spent(task):
    late = replace(task, settings=TINY, budget=Budget(deadline=time.monotonic()))
    notes = load_method("rcaf+pspnet").fit(late).notes
    assert "for 1 steps first. It stopped early" in " ".join(notes)


def test_fusion_learns_only_from_the_pixels_of_training_labels(task, monkeypatch):
    counted, loss = [], fusing.fusion_loss

    def watched(fused, stack, valid, **options):
        counted.extend(valid.sum((1, 2)).tolist())
        return loss(fused, stack, valid, **options)

    monkeypatch.setattr(fusing, "fusion_loss", watched)
    regions = task.labels.regions
    few = task.labels.subset(np.arange(len(regions)) == np.abs(regions.pixels - 300).argmin())
    settings = {**TINY, "fusion_steps": 2}
    load_method("daf+pspnet").fit(Task(task.survey, few, None, Budget(steps=1), 0, settings))
    assert 0 < max(counted) <= few.class_pixels.sum() < 64 * 64 / 2


@pytest.mark.slow
def test_the_papers_recipe_selects_both_stages_on_validation(task):
    settings = {**TINY, "recipe": "paper", "fusion_steps": 2}
    fit = load_method("mspf+unetpp-se").fit(
        replace(task, settings=settings, budget=Budget(steps=2))
    )
    assert fit.curves["validation mean IoU"] and fit.curves["fusion validation composite"]
