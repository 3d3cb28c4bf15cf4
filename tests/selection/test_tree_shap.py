from itertools import permutations

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from tussock.selection.tree_shap import forest_shap


def fitted(rows, features):
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, features)).astype(np.float32)
    classes = (values[:, :3].sum(axis=1) + random.normal(size=rows) > [[-1], [1]]).sum(axis=0)
    return RandomForestClassifier(3, random_state=0).fit(values, classes), values


def expectation(tree, row, known, node=0):
    left, right = tree.children_left[node], tree.children_right[node]
    if left < 0:
        return tree.value[node, 0]
    if tree.feature[node] in known:
        goes_left = row[tree.feature[node]] <= tree.threshold[node]
        return expectation(tree, row, known, left if goes_left else right)
    cover = tree.weighted_n_node_samples
    return sum(cover[c] * expectation(tree, row, known, c) for c in (left, right)) / cover[node]


def test_values_equal_the_mean_gain_over_every_order_of_the_features():
    forest, rows = fitted(60, 4)
    expected = np.zeros((3, 4, 3))
    for number, row in enumerate(rows[:3]):
        for tree in (estimator.tree_ for estimator in forest.estimators_):
            for order in permutations(range(4)):
                outputs = [expectation(tree, row, order[:known]) for known in range(5)]
                expected[number, list(order)] += np.diff(outputs, axis=0) / (24 * 3)
    assert forest_shap(forest, rows[:3]) == pytest.approx(expected, abs=1e-12)


def test_values_of_deep_trees_add_up_to_the_prediction():
    forest, rows = fitted(1500, 40)
    base = np.mean([estimator.tree_.value[0, 0] for estimator in forest.estimators_], axis=0)
    totals = forest_shap(forest, rows[:20]).sum(axis=1) + base
    assert totals == pytest.approx(forest.predict_proba(rows[:20]), abs=1e-10)
