import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tussock.assessment.correlation import spearman
from tussock.assessment.separability import letters, separability


def test_three_ordered_groups():
    test = separability(np.arange(1.0, 16), np.repeat([0, 1, 2], 5))
    assert (test.h, test.p) == pytest.approx((12.5, 0.001930), abs=1e-6)
    assert test.dunn[[0, 1], [1, 2]] == pytest.approx(0.1542, abs=1e-4)
    assert test.dunn[0, 2] == pytest.approx(0.001221, abs=1e-6)
    assert test.letters == ("b", "ab", "a")


def test_ties_and_missing_values_are_treated_as_scipy_does():
    random = np.random.default_rng(0)
    classes = random.integers(0, 2, 80)
    values = (random.integers(0, 5, 80) + classes).astype(float)
    values[:5] = np.nan
    expected = stats.kruskal(values[classes == 0], values[classes == 1], nan_policy="omit")
    test = separability(values, classes)
    assert (test.h, test.p) == pytest.approx(tuple(expected))
    # With two groups, Dunn's z squared is H.
    assert test.dunn[0, 1] == pytest.approx(expected.pvalue)


def test_a_constant_separates_nothing():
    assert separability(np.ones(6), np.arange(6) % 2).letters == ("a", "a")


@given(st.integers(2, 8), st.integers(0, 10_000))
def test_classes_share_a_letter_exactly_when_they_do_not_differ(count, seed):
    random = np.random.default_rng(seed)
    differ = np.triu(random.random((count, count)) < random.random(), 1)
    differ |= differ.T
    means = random.random(count)
    display = letters(differ, means)
    assert [[not set(one) & set(other) for other in display] for one in display] == differ.tolist()
    assert "a" in display[means.argmax()]


def test_spearman_equals_scipys_on_the_rows_that_each_pair_has():
    values = np.random.default_rng(0).normal(size=(30, 3)).cumsum(axis=1)
    values[:4, 1] = np.nan
    rho, p = spearman(values)
    expected = stats.spearmanr(values[4:, 0], values[4:, 1])
    assert (rho[0, 1], p[0, 1]) == pytest.approx(tuple(expected))
