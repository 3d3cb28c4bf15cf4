import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from tussock.assessment.confusion import Confusion


@given(st.integers(0, 10_000), st.integers(2, 9))
def test_scores_equal_scikit_learns(seed, classes):
    random = np.random.default_rng(seed)
    reference = np.concatenate([np.arange(classes), random.integers(classes, size=200)])
    guesses = random.integers(classes, size=len(reference))
    predicted = np.where(random.random(len(reference)) < random.random(), reference, guesses)
    found, pair = Confusion.of(reference, predicted, classes), (reference, predicted)
    assert found.counts.tolist() == metrics.confusion_matrix(*pair).tolist()
    assert found.overall_accuracy == pytest.approx(metrics.accuracy_score(*pair))
    assert found.kappa == pytest.approx(metrics.cohen_kappa_score(*pair))
    assert found.mean_iou == pytest.approx(metrics.jaccard_score(*pair, average="macro"))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(*pair, average="macro"))
    assert found.producers_accuracy == pytest.approx(metrics.recall_score(*pair, average=None))
    precision = metrics.precision_score(*pair, average=None, zero_division=np.nan)
    assert found.users_accuracy == pytest.approx(precision, nan_ok=True)


def test_the_published_grassland_matrix():
    found = Confusion(np.array([[167, 7, 26, 0], [7, 188, 3, 2], [0, 3, 187, 7], [8, 4, 0, 183]]))
    scores = found.overall_accuracy, found.kappa, found.macro_f1, found.mean_iou
    assert scores == pytest.approx((0.915404, 0.887211, 0.915244, 0.844935), abs=5e-7)
    assert found.producers_accuracy == pytest.approx([0.835, 0.94, 0.949239, 0.938462], abs=5e-7)
    assert found.users_accuracy == pytest.approx([0.917582, 0.930693, 0.865741, 0.953125], abs=5e-7)
    assert found.f1 == pytest.approx([0.874346, 0.935323, 0.905569, 0.945736], abs=5e-7)


def test_a_class_without_test_labels_is_not_assessed():
    scores = Confusion(np.array([[8, 0, 2], [0, 10, 0], [0, 0, 0]])).scores(["a", "b", "c"])
    assert [entry.iou for entry in scores.classes] == [0.8, 1.0, None]
    assert scores.mean_iou == pytest.approx(0.9)


def test_kappa_survives_counts_whose_products_overflow_integers():
    assert Confusion(np.array([[8, 2], [1, 9]]) * 10**9).kappa == pytest.approx(0.7)
