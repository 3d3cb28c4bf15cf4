"""The linear classifier, calibration, guides and hidden sensors, against independent values."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from chequered import PIXEL, camera, cube, imagery, plots, task_of, truth
from scipy.special import softmax

from tussock.arrays import UNLABELLED
from tussock.grid import Window
from tussock.learning.neural.compact import linear
from tussock.learning.neural.compact.calibrating import fit_weights, hold_back
from tussock.learning.neural.compact.linear import Features, Table
from tussock.learning.neural.compact.method import _tiles
from tussock.learning.neural.compact.plan import plan_from_data
from tussock.learning.neural.compact.teaching import Guide, TaughtPatches, in_gaps_only
from tussock.learning.neural.compact.tiles import Points
from tussock.models.scaling import Scaling
from tussock.networks.combined import Combined
from tussock.networks.compact import CELL, Compact
from tussock.networks.frozen import Dinov2
from tussock.networks.network import LOGITS
from tussock.selection.fitted import logistic_regression
from tussock.training.augmentation import HideSensors, Relight, Reorient, Warp
from tussock.training.patches import Patch


def tiles_of(task, side):
    return _tiles(task, plan_from_data(task, None), None, side)


@pytest.mark.parametrize("present", [(0, 1), (0, 3), (0, 1, 2, 3), (1, 2, 3)])
def test_the_classifier_is_scikit_learns_on_whitened_layers_and_standard_features(present):
    random = np.random.default_rng(0)
    classes = np.resize(present, 1200)
    values = (random.normal(size=(1200, 7)) + random.normal(size=(4, 7))[classes]) @ (
        np.eye(7) + 0.5
    ) + 5
    layers, features = np.split(values - values.mean(0), [3], axis=1)
    whitened = layers @ np.linalg.inv(np.linalg.cholesky(np.cov(layers.T, bias=True))).T
    plain = np.hstack([linear._LAYER_GAIN * whitened, features / features.std(0)])
    peer = logistic_regression(1 / (2 * linear._PENALTY), tol=1e-8, max_iter=500)
    expected = peer.fit(plain, classes, np.full(1200, 1 / 1200)).predict_proba(plain)

    labels = SimpleNamespace(
        classes=range(4),
        class_pixels=np.bincount(classes, minlength=4),
        regions=SimpleNamespace(number=np.arange(4)),
    )
    described = SimpleNamespace(sensors=["rgb"] * 3, channels=(3, 4))
    table = Table(described, Points([], [], classes, classes), values.astype(np.float32))
    maps = torch.tensor(table.values.T)[None, :, None].split([3, 4], 1)
    found = table.fit(labels)(maps).softmax(1)[0, :, 0].T.numpy()
    np.testing.assert_allclose(found[:, present], expected, atol=0.02)


def test_the_faint_difference_between_two_sensors_is_not_amplified():
    random = np.random.default_rng(0)
    red = random.normal(size=(2000, 1)) + random.normal(0, 0.02, (2000, 2))
    spreads = [
        ((red - red.mean(0)) @ linear._conditioning(red - red.mean(0), sensors) @ [1, -1]).std()
        for sensors in (["rgb", "ms"], ["ms", "ms"])
    ]
    assert spreads[0] < spreads[1] / 20


def test_points_read_the_values_of_their_own_pixels_in_scenes_with_a_ragged_last_tile(tmp_path):
    task = task_of(camera(tmp_path))
    tiles = tiles_of(task, 128)
    points = tiles.points(task.labels, 10**9, 0)
    table = Features(tiles, None, detail=True).at(points)
    assert len(points.places) == 9 and np.array_equal(table.values.argmax(1), points.classes)
    assert np.array_equal(task.labels.class_of[points.regions], points.classes)
    few = tiles.points(task.labels, 1, 0)
    assert len(few.places) == 3 and set(few.classes) == {0, 1, 2}


def test_a_classifier_learns_nothing_from_labels_outside_those_it_is_given(tmp_path):
    task = task_of(camera(tmp_path))
    tiles, split = tiles_of(task, 288), hold_back(task)
    table = Features(tiles, None, detail=False).at(tiles.points(task.labels, 10**9, 0))
    held = table.points.of(split.test)
    assert held.any() and not (held & table.points.of(split.train)).any()
    spoiled = replace(table, values=np.where(held[:, None], 99, table.values))
    for one, other in zip(
        *(t.fit(split.train).parameters() for t in (table, spoiled)), strict=True
    ):
        assert torch.equal(one, other)


def test_encoded_tiles_are_right_for_other_labels_sides_and_surveys(tmp_path):
    values = imagery(truth())
    values[:, :, 250:] = np.nan
    first, second = camera(tmp_path / "a", values), camera(tmp_path / "b", values[::-1])

    def encoded(image, count, side):
        tiles = tiles_of(task_of(image, plots(range(count), range(count))), side)
        place = 0, Window(0, 0, side, side)
        return Features(tiles, Dinov2(side, pretrained=True), detail=False)(place)[1]

    cases = (first, 3, 288), (first, 2, 288), (first, 2, 96), (second, 2, 96)
    in_turn = [encoded(*case) for case in cases]
    for case, found in zip(cases[1:], in_turn[1:], strict=True):
        linear._encoded_tiles.cache_clear()
        np.testing.assert_allclose(found, encoded(*case), atol=0.02)


@pytest.mark.parametrize("weights", [(0.4,), (2.5,), (0.3, 1.5)])
def test_calibration_recovers_known_weights(weights):
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (10_000, len(weights), 4))
    chances = softmax(np.einsum("pmc,m->pc", logits, weights), axis=1)
    classes = random.multinomial(1, chances).argmax(1)
    usual = (1.0,) * len(weights)
    assert fit_weights(logits, classes, np.ones(10_000), usual) == pytest.approx(weights, rel=0.06)
    assert fit_weights(logits, classes, np.zeros(10_000), usual) == pytest.approx(usual)


@pytest.mark.parametrize("augment", [Reorient(), Warp(0.25)], ids=["reorient", "warp"])
def test_guides_and_coarse_layers_stay_on_their_labels(augment):
    cells = np.random.default_rng(0).integers(3, size=(4, 4)).repeat(4, 0).repeat(4, 1)
    labels = cells.repeat(CELL, 0).repeat(CELL, 1).astype(np.int16)
    fine, coarse = (np.float32(each == np.arange(3)[:, None, None]) for each in (labels, cells))
    for seed in range(20):
        patch = augment(Patch((fine, coarse), labels, coarse), np.random.default_rng(seed))
        assert np.mean(patch.inputs[0].argmax(0) == patch.labels) > 0.99
        assert np.array_equal(patch.guide, patch.inputs[1])
        pooled = patch.inputs[0].reshape(3, 16, CELL, 16, CELL).mean((2, 4))
        assert np.abs(pooled - patch.guide).mean() < 0.025


@pytest.mark.parametrize("shape", [(288, 288), (330, 350), (100, 390)])
def test_a_guide_describes_the_imagery_of_its_patch_up_to_the_scenes_edge(tmp_path, shape):
    task = task_of(camera(tmp_path, imagery(truth(shape))), plots(range(2)))
    tiles = tiles_of(task, 320)
    places = [(0, tile.aligned(320)) for tile in task.survey.scenes[0].grid.window.split(320)]
    guide = Guide.of(tiles, places, lambda place: (9 * tiles.inputs(place)[0]).softmax(1))
    source = TaughtPatches(tiles.source, guide, 1)
    for seed in range(40):
        patch = source.draw(np.random.default_rng(seed))
        middles = np.s_[..., CELL // 2 :: CELL, CELL // 2 :: CELL]
        taught, sure = patch.guide.any(0), patch.guide.max(0) > 0.9
        assert taught.mean() > 0.5 and (patch.labels[middles][taught] == UNLABELLED).all()
        assert np.array_equal(patch.guide.argmax(0)[sure], patch.inputs[0][middles].argmax(0)[sure])


def test_whole_sensors_are_hidden_with_what_derives_from_them_but_never_all(tmp_path):
    inputs = [camera(tmp_path), cube(tmp_path, imagery(truth((36, 36), 6), 100), CELL * PIXEL)]
    task = task_of(inputs, layers=("rgb", "hyper", "exg"))
    recipe = plan_from_data(task, None).recipe(task.survey, taught=False)
    (hide,) = [each for each in recipe.augmentations if isinstance(each, HideSensors)]
    whole = Patch((np.ones((4, 8, 8)), np.ones((100, 1, 1))), np.zeros((8, 8)), np.ones((3, 1, 1)))
    seen = [hide(whole, np.random.default_rng(seed)) for seed in range(200)]
    hidden = [tuple(np.isnan(values).mean() for values in patch.inputs) for patch in seen]
    assert set(hidden) == {(0, 0), (0, 1), (1, 0)} and 80 < hidden.count((0, 0)) < 120
    assert all(patch.guide is whole.guide for patch in seen)
    assert not any(np.isnan(values).any() for values in whole.inputs)


def test_relighting_spares_heights_and_the_guide():
    whole = Patch((np.ones((2, 8, 8), np.float32),), np.zeros((8, 8)), np.ones((3, 1, 1)))
    patch = Relight([np.array([True, False])], 0.1, 0.03)(whole, np.random.default_rng(0))
    assert patch.inputs[0][0, 0, 0] != 1 == patch.inputs[0][1, 0, 0] and patch.guide is whole.guide


def test_the_classifier_has_no_vote_where_a_gap_touches_a_cell():
    def logits(gap, linear):
        network.weights = torch.tensor([1.0, 1.0, linear])
        values = torch.ones(1, 4, 64, 64)
        values[:, 3, :, :gap] = 0
        return network(values)[LOGITS][0, 0, 0]

    network = Combined((4,), 2, pretrained=False, detail=False, deep_detail=False, linear=True)
    network.eval()
    for gap in (16, 20, 23):
        unmoved = logits(gap, 0) == logits(gap, 1)
        assert unmoved[:20].all() and not unmoved[32:].any()


def test_a_constant_layer_scales_to_zero():
    samples = np.full((70_000, 2), [0.3, 1234.56], np.float32)
    assert not Scaling.standard(samples).apply(samples[0][:, None, None]).any()


@pytest.mark.parametrize(
    ("fine", "coarse", "taught"),
    [([], [], False), ([3], [], True), ([], [0, 1], True), ([0, 1, 2], [0, 1], False)],
)
def test_a_gaps_guide_counts_only_with_the_picture_and_a_sensor_hidden(fine, coarse, taught):
    inputs = np.ones((4, 16, 16)), np.ones((2, 2, 2))
    inputs[0][:, 0], inputs[0][fine], inputs[1][coarse] = np.nan, np.nan, np.nan
    patch = in_gaps_only(Patch(inputs, np.zeros((16, 16)), np.ones((3, 2, 2))), None)
    assert patch.guide.any() == taught


def test_other_bands_are_the_picture_only_where_the_camera_has_no_data():
    network = Compact((6,), 2, pretrained=False, detail=False, stand_in=True).eval()
    seen, values = [], torch.arange(1.0, 7)[None, :, None, None].repeat(1, 1, 32, 32)
    values[:, :3, :16] = 0
    network.encode4.register_forward_pre_hook(lambda _, given: seen.append(given[0][0]))
    network(values)
    assert seen[0][:, 0, 0].tolist() == [4, 5, 6] and seen[0][:, -1, 0].tolist() == [1, 2, 3]
