"""Explanations of a model whose answers can be worked out on paper, on grids 12.5 times apart."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
import torch
from survey_files import write

from tussock.attribution.explanation import layer_parts
from tussock.attribution.gradcam import activation_map
from tussock.attribution.occlusion import try_without
from tussock.attribution.patches import predicted_sample
from tussock.attribution.places import sliding_occlusion, window_side
from tussock.attribution.probe import Patch, Probe
from tussock.attribution.shapley import shapley_values
from tussock.grid import Window
from tussock.models.feeding import predict_window
from tussock.models.occluding import Occluded, occlude, sensor_layers
from tussock.models.predictor import PROBABILITIES, InputGroup, Tiling
from tussock.survey.opening import open_survey

MEANS = {"fine.a": 0.2, "fine.ignored": 0.5, "coarse.b": 0.4}
PARTS = {name: [name] for name in MEANS}
LEFT, RIGHT = Window(0, 0, 200, 200), Window(0, 200, 200, 200)


class Product:
    """The first class's probability is a times b."""

    tiling = Tiling(tile=200, align=25)

    def __init__(self, survey):
        self.inputs = (
            InputGroup("fine", survey.layers(["fine"])),
            InputGroup("coarse", survey.layers(["coarse"]), Fraction(25, 2)),
        )

    def runner(self, precision):
        def run(tile):
            under = ((np.arange(200) + 0.5) / 12.5).astype(int)
            first = np.nan_to_num(tile["fine"][0] * tile["coarse"][0][under][:, under])
            return {PROBABILITIES: np.stack([first, 1 - first])}

        return run


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """On the left a is 0.9 and b is 0.8; on the right 0.3 and 0.5."""
    folder = tmp_path_factory.mktemp("product")
    fine = np.random.default_rng(0).random((2, 200, 400), "float32")
    fine[0, :, :200], fine[0, :, 200:] = 0.9, 0.3
    coarse = np.full((16, 32), 0.5, "float32")
    coarse[:, :16] = 0.8
    fine_file = write(folder / "one.tif", fine, pixel=0.8)
    coarse_file = write(folder / "two.tif", coarse, pixel=10)
    return open_survey([f"fine.a,fine.ignored={fine_file}", f"coarse.b={coarse_file}"])


@pytest.fixture(scope="module")
def probe(survey):
    return Probe(Product(survey), MEANS, 2)


def patch_of(survey, window):
    return Patch(survey.scenes[0], window, np.zeros(window.shape, np.int16))


def test_occlusion_gives_the_fall_to_the_training_mean(survey, probe):
    sensors = sensor_layers(probe.predictor)
    trials = [["fine.a"], ["fine.ignored"], [], sensors["coarse"]]
    names = {"a": 0, "ignored": 1, "nothing": 2, "coarse": 3}
    ranking = try_without(probe, [patch_of(survey, LEFT)], trials).ranking(names, labelled=True)
    found = {effect.name: effect for effect in ranking.effects}
    assert list(found)[:2] == ["a", "coarse"]
    assert found["a"].class_falls == [pytest.approx(0.72 - 0.2 * 0.8), None]
    assert found["coarse"].probability_fall == pytest.approx(0.72 - 0.9 * 0.4)
    assert ranking.mean_iou == found["a"].mean_iou_fall == 1
    for name in ("ignored", "nothing"):
        assert found[name].probability_fall == found[name].mean_iou_fall == 0


def test_at_the_scenes_edge_a_model_sees_what_it_sees_in_mapping(survey):
    predictor, fed = Product(survey), []
    predictor.tiling = Tiling(margin=25, align=25, mirror=True)
    corner, scene = Window(0, 0, 50, 50), survey.scenes[0]
    predict_window(scene, corner, predictor, lambda tile: fed.append(tile) or {})
    tile, valid = Probe(predictor, MEANS, 2).read_window(scene, corner.padded(25))
    np.testing.assert_equal(tile, fed[0])
    assert valid.sum() == 75 * 75


def test_occlusion_keeps_no_data_and_leaves_its_input_alone(survey, probe):
    tile = probe.read(patch_of(survey, Window(0, 300, 200, 200)))
    hidden = occlude(tile, probe.predictor.inputs, MEANS, ["fine.a"])["fine"][0]
    assert (hidden[:, :100] == np.float32(0.2)).all() and np.isnan(hidden[:, 100:]).all()
    found = Occluded(probe.predictor, MEANS, ["fine.a"]).runner("float32")(tile)
    assert found[PROBABILITIES][0, 0, 0] == pytest.approx(0.2 * 0.5)
    assert tile["fine"][0, 0, 0] == pytest.approx(0.3)


def test_shap_matches_the_definition_and_sums_to_the_score_less_the_background(survey, probe):
    left, right = patch_of(survey, LEFT), patch_of(survey, RIGHT)
    found = shapley_values(probe, [left], [left, right], PARTS, draws=4, seed=0)[0, :, 0]

    def score(present):
        return (0.9 if 0 in present else 0.3) * (0.8 if 2 in present else 0.5)

    exact = np.zeros(3)
    for order in permutations(range(3)):
        for place, part in enumerate(order):
            exact[part] += (score(order[: place + 1]) - score(order[:place])) / 6
    np.testing.assert_allclose(found, exact, atol=1e-6)
    assert found[1] == 0
    assert found.sum() == pytest.approx(0.72 - 0.15)


def test_with_no_other_patch_the_background_is_the_means(survey, probe):
    left = patch_of(survey, LEFT)
    found = shapley_values(probe, [left], [left], PARTS, draws=2, seed=0)
    assert found[0, :, 0].sum() == pytest.approx(0.72 - 0.2 * 0.4)


def test_the_sliding_window_hides_the_same_ground_on_both_grids(survey, probe):
    patch, side = patch_of(survey, LEFT), window_side(probe, 1000)
    assert side == 25
    falls = sliding_occlusion(probe, patch, probe.read(patch), side)
    np.testing.assert_allclose(falls[0], (0.72 - 0.2 * 0.4) / 64, rtol=1e-4)


def test_without_labels_the_mask_is_the_prediction_and_no_pixel_counts_twice(survey, probe):
    sample = predicted_sample(probe, survey, 12, seed=0)
    found = {patch.window: patch.pixels(2).tolist() for patch in sample.first(0)}
    assert found == {LEFT: [40_000, 0], RIGHT: [0, 40_000]} and len(sample.patches) == 2


def test_many_bands_go_in_runs(survey, probe):
    assert layer_parts(probe, survey, 16) == PARTS
    assert layer_parts(probe, survey, 1) == {
        "fine.a to fine.ignored": ["fine.a", "fine.ignored"],
        "coarse.b": ["coarse.b"],
    }


def test_gradcam_follows_its_formula():
    activations = torch.tensor([[[1.0, 3.0]], [[2.0, 0.0]]])
    gradients = torch.tensor([[[1.0, 2.0]], [[-1.0, 0.0]]])
    # The first channel's alphas are 1/6 and 4/40. The second's denominators are both 0.
    expected = (1 / 6 + 2 * 4 / 40) * activations[0]
    torch.testing.assert_close(activation_map(activations, gradients), expected)
