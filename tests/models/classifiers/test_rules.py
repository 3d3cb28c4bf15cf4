import pickle

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from tussock.models.classifiers.classifier import Classifier
from tussock.models.classifiers.forest import Forest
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


def assert_the_mean_of_enough_trees(found, estimator, values):
    """That of all the trees, or of the first so many if the rest could not change the winner."""
    sums = np.cumsum([tree.predict_proba(values) for tree in estimator.estimators_], axis=0)
    voted, ordered = np.arange(1, len(sums) + 1)[:, None], np.sort(sums)
    certain = (ordered[..., -1] - ordered[..., -2] > len(sums) - voted) | (voted == len(sums))
    equal = np.isclose(sums / voted[..., None], found, atol=1e-5).all(axis=2)
    assert (equal & certain & (2 * voted > len(sums))).any(axis=0).all()


@every_rule
@pytest.mark.parametrize("classes", [2, 6])
def test_classes_equal_scikit_learns(name, classes):
    estimator, classifier = fitted(name, classes)
    values = blobs(34_000, classes, 2)[0]
    found = run(classifier, values)
    np.testing.assert_array_equal(found.argmax(axis=1), estimator.predict(values.astype(float)))
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)
    assert found.min() >= 0
    if name in ("knn", "lr"):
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
    assert_the_mean_of_enough_trees(run(classifier, values), estimator, values)


@pytest.mark.parametrize(
    ("trees", "leaf", "classes"), [(1, 2, 3), (2, 1, 2), (26, 1, 2), (41, 3, 6)]
)
def test_a_forest_stops_only_once_the_winner_is_certain(trees, leaf, classes):
    """Leaves of one sample give whole votes, so leads tie exactly with the trees that are left."""
    estimator = RandomForestClassifier(trees, min_samples_leaf=leaf, random_state=0)
    forest, values = Forest.of(estimator.fit(*blobs(300, classes, 1))), blobs(3000, classes, 2)[0]
    found, chosen = forest.decide(values.T)
    np.testing.assert_array_equal(chosen, estimator.predict(values))
    assert_the_mean_of_enough_trees(found.T, estimator, values)
    error = np.abs(found.T - estimator.predict_proba(values)).max(axis=1)
    assert error.max() < 0.5 and error.mean() < 0.05
    assert (error.max() > 1e-3) == (trees > 2)


def test_a_forests_pixel_does_not_depend_on_the_others():
    classifier, values = fitted("forest")[1], blobs(20_000, 3, 2)[0]
    together = run(classifier, values)
    np.testing.assert_array_equal(run(classifier, values[::-3]), together[::-3])
    alone = [run(classifier, pixel[None])[0] for pixel in values[:100]]
    np.testing.assert_array_equal(alone, together[:100])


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
