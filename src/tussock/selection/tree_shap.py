"""Exact Shapley values of decision trees, with absent features averaged over the tree's cover.

These are the values of path-dependent TreeSHAP (Lundberg et al. 2020). A leaf's share of the
output is a product with one factor for each feature on its path: 1 or 0 if the feature is known,
for whether the row passes its splits, and else the share of the cover that does. The Shapley
value of such a product is an integral of a polynomial over 0…1, which Gauss–Legendre quadrature
gives exactly.
"""

from functools import cache, reduce
from typing import Any

import numpy as np
from numba import njit

from tussock.arrays import Array


def forest_shap(forest: Any, rows: Array) -> Array:
    """For a scikit-learn forest classifier, the shares of `predict_proba`."""
    trees = (estimator.tree_ for estimator in forest.estimators_)
    shares = (
        tree_shap(
            tree.children_left,
            tree.children_right,
            tree.feature,
            tree.threshold,
            tree.weighted_n_node_samples,
            tree.value[:, 0],
            rows,
        )
        for tree in trees
    )
    return reduce(np.add, shares) / len(forest.estimators_)


def tree_shap(
    left: Array,
    right: Array,
    feature: Array,
    threshold: Array,
    cover: Array,
    values: Array,
    rows: Array,
) -> Array:
    """Shapley values as (rows, features, outputs), for rows with no missing value.

    The tree is in arrays by node, as scikit-learn holds it: the root is 0, a leaf's `left` is
    negative, a float32 value at most `threshold` goes left, `cover` is the weight of the training
    rows that reached the node, and `values` is (nodes, outputs).
    """
    columns = np.ascontiguousarray(np.transpose(rows), dtype=np.float32)
    rules = _quadrature(min(len(columns), len(left) // 2, 128))
    shares = np.zeros((len(columns), values.shape[1], len(rows)))
    _add_leaves(left, right, feature, threshold, cover, values, columns, rules, shares)
    return shares.transpose(2, 0, 1)


@cache
def _quadrature(features: int) -> Array:
    """Points and weights on 0…1; row n - 1 holds the rule with n points."""
    most = features // 2 + 1
    rules = np.zeros((most, 2, most))
    for count in range(1, most + 1):
        points, weights = np.polynomial.legendre.leggauss(count)
        rules[count - 1, :, :count] = (points + 1) / 2, weights / 2
    return rules


@njit(cache=True, nogil=True)
def _add_leaves(
    left: Array,
    right: Array,
    feature: Array,
    threshold: Array,
    cover: Array,
    values: Array,
    columns: Array,
    rules: Array,
    shares: Array,
) -> None:
    parents = np.zeros(len(left), np.int64)
    for node in np.flatnonzero(left >= 0):
        parents[left[node]] = parents[right[node]] = node
    passes = np.empty(columns.shape)
    for leaf in np.flatnonzero(left < 0):
        kept, on_path = np.ones(len(columns)), np.zeros(len(columns), np.bool_)
        child = leaf
        while child:
            node = parents[child]
            split, limit, goes_left = feature[node], threshold[node], child == left[node]
            if not on_path[split]:
                passes[split] = 1.0
                on_path[split] = True
            for row in range(columns.shape[1]):
                passes[split, row] *= (columns[split, row] <= limit) == goes_left
            kept[split] *= cover[child] / cover[node]
            child = node
        _add_leaf(np.flatnonzero(on_path), kept, passes, values[leaf], rules, shares)


@njit(cache=True, nogil=True, error_model="numpy")
def _add_leaf(
    path: Array, kept: Array, passes: Array, value: Array, rules: Array, shares: Array
) -> None:
    rows, count = passes.shape[1], min((len(path) + 1) // 2, len(rules))
    integrals, product = np.zeros((len(path), rows)), np.empty(rows)
    for index in range(count):
        point, product[:] = rules[count - 1, 0, index], rules[count - 1, 1, index]
        for split in path:
            absent = kept[split] * (1 - point)
            for row in range(rows):
                product[row] *= absent + point * passes[split, row]
        for step, split in enumerate(path):
            # Divide this feature's factor out again, and put its derivative in.
            failed = -1 / (1 - point)
            passed = (1 - kept[split]) / (kept[split] * (1 - point) + point)
            for row in range(rows):
                integrals[step, row] += product[row] * (passed if passes[split, row] else failed)
    for output in np.flatnonzero(value):
        amount = value[output]
        for step, split in enumerate(path):
            for row in range(rows):
                shares[split, output, row] += amount * integrals[step, row]
