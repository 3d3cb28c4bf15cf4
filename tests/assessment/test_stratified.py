import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tussock.assessment.stratified import (
    StratifiedSample,
    expected_margin,
    points_for_margin,
    share_points,
)
from tussock.labels.classes import MapClass
from tussock.maps.adjusted import adjusted_areas

# The worked example of Olofsson et al. (2014), with the mapped class in rows.
COUNTS = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
WEIGHTS = np.array([0.020, 0.015, 0.320, 0.645])
SAMPLE = StratifiedSample(COUNTS.T, WEIGHTS)


def test_the_published_example_is_reproduced():
    classes = tuple(MapClass(id=i, name=str(i), colour="#000000") for i in range(1, 5))
    areas = adjusted_areas(SAMPLE, classes, 900_000 * 1e4)
    assert [a.hectares for a in areas] == pytest.approx([21_158, 11_686, 285_770, 581_386], abs=0.5)
    assert [a.margin_hectares for a in areas] == pytest.approx(
        [6158, 3756, 15_510, 16_282], abs=0.5
    )
    scores = SAMPLE.scores(list("abcd"), [1, 2, 3, 4])
    assert scores.overall_accuracy == pytest.approx(0.9465, abs=5e-5)
    users, producers = zip(
        *((c.users_accuracy, c.producers_accuracy) for c in scores.classes), strict=True
    )
    assert users == pytest.approx([0.88, 0.73, 0.93, 0.96], abs=0.005)
    assert producers == pytest.approx([0.75, 0.85, 0.93, 0.96], abs=0.005)
    assert [c.support for c in scores.classes] == [69, 56, 175, 340]


def test_variances_are_those_of_the_papers_formulas():
    n = COUNTS.sum(axis=1)
    rates = COUNTS / n[:, None]
    users, shares = rates.diagonal(), WEIGHTS @ rates
    producers = WEIGHTS * users / shares
    terms = WEIGHTS[:, None] ** 2 * rates * (1 - rates) / (n - 1)[:, None]
    own, others = terms.diagonal(), terms.sum(axis=0) - terms.diagonal()
    expected = {
        "overall_accuracy": own.sum(),
        "users_accuracy": users * (1 - users) / (n - 1),
        "producers_accuracy": ((1 - producers) ** 2 * own + producers**2 * others) / shares**2,
    }
    for name, variance in expected.items():
        np.testing.assert_allclose(SAMPLE.variances()[name], variance, rtol=1e-4)


def test_a_class_that_is_mapped_but_never_found_scores_zero():
    scores = StratifiedSample(np.array([[50, 50], [0, 0]]), np.array([0.9, 0.1])).scores(
        "ab", [1, 2]
    )
    assert scores.classes[1].users_accuracy == 0
    assert scores.mean_iou == pytest.approx(0.45)


def test_a_sample_is_sized_for_its_margin():
    points = points_for_margin(WEIGHTS, 0.9, 0.02)
    assert points.tolist() == [50, 50, 277, 558]  # of (0.3 × 1.96 / 0.02)² = 864.3
    assert 0.019 < expected_margin(WEIGHTS, 0.9, points) <= 0.02


@given(st.lists(st.integers(0, 2000), min_size=1, max_size=8).filter(any), st.integers(16, 900))
def test_a_count_is_shared_out_exactly_and_rare_classes_get_theirs(pixels, count):
    room = np.array(pixels)
    points = share_points(room / room.sum(), count, room)
    assert points.sum() == min(count, room.sum())
    assert (points <= room).all()
    assert (points >= np.minimum(room, min(50, count // len(room)))).all()


def test_areas_that_one_more_error_would_upset_are_flagged():
    assert not SAMPLE.fragile.any()
    # A point of the first stratum weighs 0.0054. The standard errors are 0.0081, 0.0088, 0.0038.
    counts = np.array([[150, 5, 0], [0, 44, 9], [0, 1, 41]])
    assert StratifiedSample(counts, np.array([0.8, 0.19, 0.01])).fragile.tolist() == [0, 0, 1]
