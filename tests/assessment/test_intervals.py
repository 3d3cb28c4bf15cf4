import numpy as np
import pytest

from tussock.assessment.confusion import Confusion
from tussock.assessment.intervals import resampled_intervals
from tussock.assessment.resampling import margin_scores, margins_of


def intervals_of(reference, ballots, unit=None):
    counts = np.zeros((ballots.shape[1],) * 2, int)
    np.add.at(counts, reference, ballots)
    scores = Confusion(counts).scores(list("abcdef")[: len(counts)])
    unit = np.arange(len(reference)) if unit is None else unit
    return resampled_intervals(scores, reference, ballots, unit)


def polygons(random, count):
    """Two classes of uneven polygons, each with its own error rate: 85 % right on average."""
    reference = np.arange(count) % 2
    sizes = random.lognormal(6, 0.7, count).astype(int) + 1
    right = random.binomial(sizes, random.beta(1.7, 0.3, count))
    ballots = np.column_stack([right, sizes - right])
    return reference, np.where(reference[:, None] == 0, ballots, ballots[:, ::-1])


def test_scores_of_many_matrices_at_once_are_those_of_each():
    counts = np.random.default_rng(0).integers(1, 50, (5, 4, 4))
    for name, values in margin_scores(margins_of(counts)).items():
        np.testing.assert_allclose(values, [getattr(Confusion(c), name) for c in counts])


def test_intervals_cover_the_truth_though_the_pixels_of_a_polygon_err_together():
    random, covered = np.random.default_rng(0), []
    for _ in range(150):
        found = intervals_of(*polygons(random, 40))
        own = found.classes[0]
        pairs = (found.overall_accuracy, 0.85), (own.producers_accuracy, 0.85)
        pairs += (own.users_accuracy, 0.85), (own.f1, 0.85), (own.iou, 0.85 / 1.15)
        covered.append([each.low <= truth <= each.high for each, truth in pairs])
    assert (np.mean(covered, axis=0) >= 0.9).all()
    assert np.mean(covered) < 0.99


def test_more_pixels_in_the_same_polygons_narrow_nothing():
    reference, ballots = polygons(np.random.default_rng(1), 30)
    few, many = (intervals_of(reference, ballots * n).overall_accuracy for n in (1, 100))
    assert (many.low, many.high) == pytest.approx((few.low, few.high), abs=0.01)


def test_a_few_flawless_polygons_claim_no_certainty_and_one_gives_no_interval():
    reference = np.array([0] * 5 + [1])
    found = intervals_of(reference, np.eye(3, dtype=int)[reference] * 10_000)
    five, one, absent = (entry.producers_accuracy for entry in found.classes)
    assert (five.low, five.high) == pytest.approx((0.5655, 1), abs=1e-4)  # Wilson's, for 5 of 5
    assert one is None
    assert absent is None
    assert intervals_of(reference, np.eye(3, dtype=int)[reference], 0 * reference).mean_iou is None


def test_flawless_polygons_allow_for_errors_in_the_means_of_classes():
    reference = np.arange(36) % 4
    found = intervals_of(reference, np.eye(4, dtype=int)[reference])
    wrong = 1 - found.overall_accuracy.low
    assert found.mean_iou.low == pytest.approx((1 - wrong) / (1 + wrong))
    assert found.macro_f1.low == pytest.approx(1 - wrong)
    reference = np.array([0] * 34 + [1] * 2)
    assert intervals_of(reference, np.eye(2, dtype=int)[reference]).macro_f1.low < 0.7
