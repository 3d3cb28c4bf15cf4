import pickle

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from tussock.models.classifiers.classifier import Classifier
from tussock.selection.scaling import Scaling

ESTIMATORS = {
    "forest": lambda: RandomForestClassifier(12, min_samples_leaf=2, random_state=0),
    "svm": lambda: SVC(C=140),
    "knn": lambda: KNeighborsClassifier(8),
    "lr": LogisticRegression,
}
every_rule = pytest.mark.parametrize("name", ESTIMATORS)


def blobs(count, classes, seed):
    """Overlapping classes, so that many pixels are close calls."""
    random = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    centres = np.random.default_rng(0).normal(size=(classes, 4))
    return (centres[labels] + random.normal(size=(count, 4))).astype(np.float32), labels


def fitted(name, classes=3, count=500):
    values, labels = blobs(count, classes, 1)
    estimator = ESTIMATORS[name]().fit(values.astype(np.float64), labels)
    unscaled = Scaling(np.full(4, 0.25), np.zeros(4), np.ones(4))
    return estimator, Classifier.of(name, estimator, unscaled, classes)


def run(classifier, values):
    return classifier.probabilities(values.T[:, None], np.ones((1, len(values)), bool))[:, 0].T


@every_rule
@pytest.mark.parametrize("classes", [2, 6])
def test_classes_equal_scikit_learns(name, classes):
    estimator, classifier = fitted(name, classes)
    values = blobs(34_000, classes, 2)[0]
    found = run(classifier, values)
    np.testing.assert_array_equal(found.argmax(axis=1), estimator.predict(values.astype(float)))
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)
    assert found.min() >= 0
    if name != "svm":
        expected = estimator.predict_proba(values[:3000].astype(float))
        np.testing.assert_allclose(found[:3000], expected, atol=1e-5)


def test_an_svm_on_its_own_border_still_equals_scikit_learn():
    estimator, classifier = fitted("svm", 2)
    values = blobs(400, 2, 2)[0].astype(float)
    side = estimator.predict(values)
    inside, outside = values[side == 0][:100], values[side == 1][:100]
    for _ in range(24):
        middle = (inside + outside) / 2
        crossed = estimator.predict(middle)[:, None] == 1
        inside, outside = np.where(crossed, inside, middle), np.where(crossed, middle, outside)
    assert (run(classifier, inside).argmax(axis=1) == 0).all()
    assert (run(classifier, outside).argmax(axis=1) == 1).all()


def test_a_forest_at_its_thresholds_equals_scikit_learn():
    estimator, classifier = fitted("forest")
    limits = estimator.estimators_[0].tree_.threshold.astype(np.float32)
    values = np.random.default_rng(0).choice(limits, (3000, 4))
    np.testing.assert_allclose(run(classifier, values), estimator.predict_proba(values), atol=1e-5)


def test_a_more_confident_svm_is_more_often_right():
    values, labels = blobs(6000, 4, 2)
    found = run(fitted("svm", 4)[1], values)
    right = (found.argmax(axis=1) == labels)[np.argsort(found.max(axis=1))]
    assert right[:2000].mean() + 0.1 < right[-2000:].mean()


@every_rule
def test_missing_values_are_filled_and_wild_ones_stay_finite(name):
    classifier = fitted(name)[1]
    found = run(classifier, np.float32([[1, np.nan, 0, 2], [1, 0.25, 0, 2], [-3e38, 3e38, 0, 0]]))
    np.testing.assert_allclose(found[0], found[1], atol=1e-6)
    assert np.isfinite(found).all()


def test_a_class_without_samples_keeps_its_place_and_is_never_mapped():
    values, labels = blobs(90, 2, 1)
    estimator = LogisticRegression().fit(values, labels * 2)
    found = run(Classifier.of("lr", estimator, fitted("lr")[1].scaling, 4), values)
    assert found.shape == (90, 4) and not found[:, [1, 3]].any()
    np.testing.assert_array_equal(found.argmax(axis=1), estimator.predict(values))


@every_rule
def test_it_survives_storing_and_pickling(name):
    classifier, values = fitted(name, count=90)[1], blobs(200, 3, 2)[0]
    for copy in (
        Classifier.restore(*classifier.store(), 4),
        pickle.loads(pickle.dumps(classifier)),
    ):
        np.testing.assert_array_equal(run(copy, values), run(classifier, values))


@every_rule
def test_every_absent_short_or_out_of_range_array_is_refused(name):
    stored, arrays = fitted(name, count=90)[1].store()
    for key, array in arrays.items():
        wild = (-7, 10**6) if array.dtype.kind == "i" else (np.nan,)
        damaged = [None, array[None], *(np.full_like(array, value) for value in wild)]
        if key != "roots":  # fewer trees are still a forest
            damaged.append(array[:-1])
        for replacement in damaged:
            with pytest.raises(ValueError, match="the classifier's array"):
                Classifier.restore(stored, arrays | {key: replacement}, 4)


def test_a_tree_with_a_loop_is_refused():
    stored, arrays = fitted("forest", count=90)[1].store()
    arrays["left"][0] = 0
    with pytest.raises(ValueError, match="left or right"):
        Classifier.restore(stored, arrays, 4)
