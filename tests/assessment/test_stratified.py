import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tussock.assessment.confusion import Confusion
from tussock.assessment.mover import Estimates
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
    assert [a.olofsson_margin_hectares for a in areas] == pytest.approx(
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


def test_limits_are_jeffreys_in_one_stratum_and_the_papers_in_a_large_sample():
    low, high = StratifiedSample(np.array([[3], [17]]), np.ones(1)).share_limits
    assert (low[0], high[0]) == pytest.approx((0.0441, 0.3486), abs=1e-4)  # of Beta(3.5, 17.5)
    large = StratifiedSample(COUNTS.T * 10_000, WEIGHTS)
    for limit in large.share_limits:
        assert abs(limit - large.shares) == pytest.approx(1.96 * large.share_errors, rel=0.01)
    scores = large.scores("abcd", range(4))
    for name in ("producers_accuracy", "f1", "iou"):
        limits = [getattr(entry, name) for entry in large.intervals(scores).classes]
        margins = 1.96 * np.sqrt(large.variances()[name])
        assert [(each.high - each.low) / 2 for each in limits] == pytest.approx(margins, rel=0.01)


def test_the_limits_of_a_ratio_solve_their_equation():
    top, bottom = (Estimates.of_proportions(np.array(n), np.array(40)) for n in (9, 25))
    ratio = top.over(bottom)
    for limit, a, b in ((ratio.low, top.low, bottom.high), (ratio.high, top.high, bottom.low)):
        spread = np.hypot(a - top.value, limit * (b - bottom.value))
        assert abs(top.value - limit * bottom.value) == pytest.approx(spread)


@given(st.lists(st.sampled_from([0, 0, 1, 60]), min_size=9, max_size=9).filter(any))
def test_limits_hold_their_estimates_whatever_is_never_found(cells):
    counts = np.reshape(cells, (3, 3))
    weights = np.array([0.9, 0.09, 0.01]) * counts.any(axis=0)
    sample = StratifiedSample(counts, weights / weights.sum())
    low, high = sample.share_limits
    assert (np.diff([0 * low, low, sample.shares, high, 0 * high + 1], axis=0) > -1e-12).all()
    scores = sample.scores("abc", range(3))
    for entry, limits in zip(scores.classes, sample.intervals(scores).classes, strict=True):
        for name in ("producers_accuracy", "users_accuracy", "f1", "iou"):
            if limit := getattr(limits, name):
                assert 0 <= limit.low <= limit.high <= 1
                assert limit.low - 1e-9 <= getattr(entry, name) <= limit.high + 1e-9


def test_a_rare_class_is_not_flattered_when_the_sample_meets_none_of_its_omissions():
    """A quarter of it hides in the great stratum, where one sample in six meets none of that."""
    truth = np.array([[0.89, 0.004, 0.001], [0.004, 0.07, 0], [0.008, 0, 0.023]])
    weights, exact = truth.sum(axis=0), Confusion(truth).scores("abc", range(3))
    random, points, covered = np.random.default_rng(0), points_for_margin(weights, 0.8, 0.05), []
    for _ in range(200):
        sample = StratifiedSample(random.multinomial(points, (truth / weights).T).T, weights)
        found = sample.intervals(sample.scores("abc", range(3)))
        rare = found.classes[2], exact.classes[2]
        pairs = [(*rare, name) for name in ("producers_accuracy", "f1", "iou")]
        pairs += [(found, exact, name) for name in ("mean_iou", "macro_f1")]
        covered.append(
            [getattr(a, n).low <= getattr(b, n) <= getattr(a, n).high for a, b, n in pairs]
        )
    assert np.mean(covered, axis=0).min() >= 0.93


def test_flawless_points_in_rare_classes_say_little_of_the_whole_map():
    sample = StratifiedSample(np.diag([50] * 5), np.array([0.996, *[0.001] * 4]))
    limits = sample.intervals(sample.scores("abcde", range(5))).overall_accuracy
    assert limits.low == pytest.approx(0.9287, abs=1e-3)  # Wilson's, for 50 of 50
