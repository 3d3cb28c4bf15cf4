"""Laws that hold for any grid, tiling, split and confusion matrix."""

from types import SimpleNamespace

import numpy as np
import pytest
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from labels.fieldwork import UTM, Field, scattered, utm_grid
from scipy import ndimage
from survey_files import reflectance, write

from tussock.assessment.confusion import Confusion
from tussock.grid import Grid, Window
from tussock.labels.opening import open_labels
from tussock.labels.splits import spatial_folds
from tussock.models.feeding import predict_window
from tussock.models.predictor import InputGroup, Tiling
from tussock.survey.opening import open_survey

seeds, sides, places = st.integers(0, 999), st.integers(1, 40), st.integers(0, 40)
windows = st.builds(Window, places, places, sides, sides)
IMAGE = reflectance(1, (80, 80))


@st.composite
def grids(draw):
    """Turned, flipped, and with pixels that need not be square."""
    across, down = (draw(st.floats(0.01, 30)) * draw(st.sampled_from([1, -1])) for _ in "xy")
    turn = Affine.rotation(draw(st.floats(-180, 180)))
    transform = Affine(turn.a * across, turn.b * down, 5e5, turn.d * across, turn.e * down, 52e5)
    return Grid(draw(sides), draw(sides), transform, UTM)


@given(grids(), windows)
def test_a_crop_of_any_grid_keeps_its_pixels_in_place(grid, window):
    corner = grid.crop(window).to_map(np.array(1.5), np.array(2.5))
    assert grid.to_pixels(*corner) == pytest.approx((window.col + 1.5, window.row + 2.5), abs=1e-5)
    assert grid.window_of(grid.crop(window)) == window


@given(grids(), st.fractions(1, 30, max_denominator=25))
def test_a_coarser_grid_covers_the_ground_with_no_spare_pixel(grid, ratio):
    for fine, coarse in zip(grid.shape, grid.coarsened(ratio).shape, strict=True):
        assert (coarse - 1) * ratio < fine <= coarse * ratio


@given(windows, windows)
def test_an_intersection_is_the_pixels_of_both(first, second):
    def pixels(window):
        found = np.zeros((80, 80), bool)
        if window:
            found[window.slices_in(Window(0, 0, 80, 80))] = True
        return found

    assert (pixels(first.intersection(second)) == pixels(first) & pixels(second)).all()


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return open_survey(f"nir={write(tmp_path_factory.mktemp('tiling') / 'a.tif', IMAGE)}")


@given(windows, st.integers(0, 6), st.integers(1, 16), st.booleans())
def test_any_window_and_margin_give_what_the_whole_image_gives(
    survey, window, margin, align, mirror
):
    def averaged(values, mode="constant"):
        side = 2 * margin + 1
        return ndimage.uniform_filter(np.nan_to_num(values), (1, side, side), mode=mode)

    tiling = Tiling(margin=margin, align=align, mirror=mirror)
    predictor = SimpleNamespace(inputs=(InputGroup("a", survey.layers()),), tiling=tiling)
    scene = survey.scenes[0]
    found = predict_window(scene, window, predictor, lambda tile: {"b": averaged(tile["a"])})
    whole = averaged(IMAGE, "reflect" if mirror else "constant")
    expected = whole[:, *window.slices_in(scene.grid.window)]
    np.testing.assert_allclose(found.outputs["b"], expected, atol=1e-5)


@settings(max_examples=10)
@given(seeds, st.integers(60, 150), st.integers(2, 6))
def test_folds_test_each_region_once_and_never_one_that_they_train_on(seed, count, folds):
    labels = open_labels(scattered(count, seed), [Field(utm_grid())])
    splits = spatial_folds(labels, folds, seed)
    tested = np.concatenate([split.test.regions.number for split in splits])
    assert sorted(tested) == sorted(labels.regions.number)
    for split in splits:
        assert not np.isin(split.train.regions.number, split.test.regions.number).any()


@given(seeds, st.integers(2, 9), st.integers(0, 300))
def test_scores_depend_neither_on_chunks_nor_on_the_order_of_classes(seed, classes, cut):
    random = np.random.default_rng(seed)
    truth, guess = random.integers(classes, size=(2, 300))
    guess = np.where(random.random(300) < 0.5, truth, guess)
    whole = Confusion.of(truth, guess, classes)
    truth, guess = random.permutation(classes + 1)[
        np.stack([truth, guess])
    ]  # and one class is absent
    first, second = (
        Confusion.of(truth[part], guess[part], classes + 1) for part in np.s_[:cut, cut:]
    )
    for score in ("overall_accuracy", "kappa", "mean_iou", "macro_f1"):
        assert getattr(first + second, score) == pytest.approx(getattr(whole, score))
    assert whole.kappa <= whole.overall_accuracy and 0 <= whole.mean_iou <= whole.macro_f1 <= 1
