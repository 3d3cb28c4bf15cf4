from dataclasses import astuple
from functools import reduce
from operator import add

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tussock.assessment.image_quality import Quality, QualitySums
from tussock.grid import Window
from tussock.networks.fusion.loss import fusion_terms
from tussock.workflows.fusion.measuring import _likeness

ROWS, COLS = np.indices((8, 8))


def measured(levels):
    return astuple(QualitySums.of(np.array(levels, np.float32) / 255).quality)


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (0 * COLS + 77, (0, 0, 0, 0, 0, 0)),
        (10 * COLS, (3, 10, 10, 100, 60, 22.912878)),
        (255 * (COLS > 3), (1, 96.380941, 36.428571, 16256.25, 255, 127.5)),
        (255 * ((ROWS + COLS) % 2), (1, 360.624458, 360.624458, 1040400, 0, 127.5)),
    ],
)
def test_values_worked_out_on_paper(image, expected):
    assert measured([image]) == pytest.approx(expected, rel=1e-6, abs=1e-4)
    assert measured([image.T]) == pytest.approx(expected, rel=1e-6, abs=1e-4)


def test_bands_are_measured_apart_and_then_averaged():
    halved = np.array(measured([10 * COLS])) / 2
    assert measured([10 * COLS, 0 * COLS]) == pytest.approx(halved)


def test_the_edge_of_the_data_is_no_detail():
    image = np.where((ROWS == 3) & (COLS > 2), np.nan, 200)
    assert measured([image]) == pytest.approx([0] * 6, abs=1e-4)


@given(st.integers(1, 20), st.integers(1, 20), st.integers(1, 9))
def test_windows_add_up_to_the_whole(height, width, side):
    image = np.random.default_rng(0).random((2, height, width), np.float32)
    image[image < 0.05] = np.nan
    whole, parts = Window(0, 0, height, width), []
    for window in whole.split(side):
        context = window.padded(1).intersection(whole)
        parts.append(QualitySums.of(image[:, *context.slices_in(whole)], window.slices_in(context)))
    expected = astuple(QualitySums.of(image).quality)
    assert astuple(reduce(add, parts).quality) == pytest.approx(expected, abs=1e-4)


def test_the_composite_is_the_mean_of_six_ratios():
    assert Quality(2, 2, 3, 4, 5, 0).composite(Quality(1, 2, 3, 4, 10, 0)) == pytest.approx(6.5 / 6)


def test_likeness_to_the_stack_is_that_of_the_loss_where_there_are_gaps():
    stack, image = np.random.default_rng(0).random((2, 3, 30, 30), np.float32)
    image = (image + 3 * stack) / 4
    stack[1, :9] = image[1, :9] = np.nan
    valid = ~np.isnan(stack).any(0)
    pair = (torch.tensor(np.nan_to_num(each))[None] for each in (image, stack))
    terms = fusion_terms(*pair, torch.tensor(valid)[None], colour=False)
    pixels, *sums = _likeness(image, stack)
    assert pixels == 21 * 30
    assert sums == pytest.approx([pixels * terms[n].item() for n in ("l1", "ms_ssim")], rel=1e-5)
