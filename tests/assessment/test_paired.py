import math

import numpy as np
import pytest

from tussock.assessment.confusion import Confusion
from tussock.assessment.paired import holm, mcnemar, paired_bootstrap, unit_counts

# The staged-selection paper's twelve comparisons: b, c, exact p, printed p, Holm of the printed p.
PAPER = [
    (20, 15, 0.499560, 0.4995, 0.6606),
    (21, 11, 0.110184, 0.1101, 0.6606),
    (13, 35, 0.002088, 0.0020, 0.0200),
    (19, 9, 0.087159, 0.0871, 0.6097),
    (11, 21, 0.110184, 0.1101, 0.6606),
    (18, 7, 0.043285, 0.0432, 0.3888),
    (33, 21, 0.133674, 0.1336, 0.6606),
    (24, 36, 0.155002, 0.1550, 0.6606),
    (39, 15, 0.001496, 0.0014, 0.0154),
    (36, 23, 0.117477, 0.1174, 0.6606),
    (26, 43, 0.053289, 0.0532, 0.4256),
    (47, 16, 0.000117, 0.0001, 0.0012),
]


def outcomes(b, c, rows=792):
    place = np.arange(rows)
    return ~((place >= b) & (place < b + c)), place >= b


def counts(right, units=None):
    reference = np.arange(len(right)) % 4
    predicted = np.where(right, reference, (reference + 1) % 4)
    return unit_counts(reference, predicted, 4, np.arange(len(right)) if units is None else units)


@pytest.mark.parametrize(("b", "c", "exact", "printed"), [row[:4] for row in PAPER])
def test_mcnemar_gives_the_papers_values(b, c, exact, printed):
    test = mcnemar(*outcomes(b, c))
    assert (test.first_only, test.second_only) == (b, c)
    assert test.p == pytest.approx(exact, abs=1e-6)
    assert math.floor(test.p * 1e4) == round(printed * 1e4)


def test_holm_gives_the_papers_column():
    assert holm([row[3] for row in PAPER]) == pytest.approx([row[4] for row in PAPER])
    assert holm([0.7, 0.6]).tolist() == [1, 1]


def test_bootstrap_gives_the_papers_interval():
    difference = paired_bootstrap(*map(counts, outcomes(20, 15)))["overall_accuracy"]
    assert difference.value == pytest.approx(5 / 792)
    assert (difference.low, difference.high) == pytest.approx((-0.0088, 0.0215), abs=0.0013)


def test_identical_predictions_do_not_differ():
    right = outcomes(20, 15)[0]
    assert mcnemar(right, right).p == 1
    for difference in paired_bootstrap(counts(right), counts(right)).values():
        assert (difference.value, difference.low, difference.high) == (0, 0, 0)


def test_bootstrap_scores_are_the_confusion_matrixs():
    first, second = np.random.default_rng(0).integers(0, 9, (2, 12, 4, 4))
    first[:, 3] = second[:, 3] = 0  # a class that is mapped but has no reference
    for name, difference in paired_bootstrap(first, second, resamples=50).items():
        one, other = (getattr(Confusion(part.sum(axis=0)), name) for part in (first, second))
        assert difference.value == pytest.approx(one - other)


def test_errors_that_come_in_groups_widen_the_interval():
    pair = outcomes(72, 36)
    widths = []
    for units in (None, np.arange(792) // 36):
        difference = paired_bootstrap(*(counts(right, units) for right in pair))["kappa"]
        widths.append(difference.high - difference.low)
    assert widths[1] > 4 * widths[0]


def test_one_block_gives_no_interval():
    blocks = [counts(right, np.zeros(792)) for right in outcomes(20, 15)]
    assert math.isnan(paired_bootstrap(*blocks)["kappa"].low)


def test_the_papers_confusion_matrix():
    table = Confusion(np.array([[167, 7, 26, 0], [7, 188, 3, 2], [0, 3, 187, 7], [8, 4, 0, 183]]))
    overall = table.overall_accuracy, table.kappa, table.macro_f1, table.mean_iou
    assert overall == pytest.approx((0.915404, 0.887211, 0.915244, 0.844935), abs=1e-6)
    assert table.producers_accuracy == pytest.approx([0.835, 0.94, 0.949239, 0.938462], abs=1e-6)
    assert table.users_accuracy == pytest.approx([0.917582, 0.930693, 0.865741, 0.953125], abs=1e-6)
    assert table.f1 == pytest.approx([0.874346, 0.935323, 0.905569, 0.945736], abs=1e-6)
