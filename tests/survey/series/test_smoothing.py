import warnings

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tussock.survey.series.smoothing import harmonic_fit, median

ANGLES = 2 * np.pi * (np.arange(1, 13) - 0.5) / 12
seeds = st.integers(0, 10_000)


def fit(months):
    return harmonic_fit(np.array(months, np.float32)[:, None])[:, 0]


def test_a_spike_in_january_spreads_as_two_harmonics_do():
    expected = [0.416667, 0.311004, 0.083333, -0.083333]
    np.testing.assert_allclose(fit(np.eye(12)[0])[:4], expected, atol=1e-6)


@given(seeds, st.sets(st.integers(0, 11), max_size=4))
def test_two_harmonics_are_reproduced_from_any_eight_months(seed, missing):
    mean, *waves = np.random.default_rng(seed).uniform(-0.3, 0.3, 5)
    curve = mean + np.dot(waves, [f(k * ANGLES) for k in (1, 2) for f in (np.cos, np.sin)])
    months = np.where(np.isin(np.arange(12), list(missing)), np.nan, curve)
    np.testing.assert_allclose(fit(months), curve, atol=1e-5)


@given(seeds)
def test_the_fit_keeps_the_mean_and_is_idempotent(seed):
    months = np.random.default_rng(seed).uniform(-1, 1, 12)
    once = fit(months)
    assert abs(once.mean() - months.mean()) < 1e-6
    np.testing.assert_allclose(fit(once), once, atol=1e-6)


def test_few_months_are_first_interpolated_around_the_year():
    months = np.full(12, np.nan)
    months[[2, 6, 10]] = 0.0, 0.8, 0.4
    drawn = [0.2, 0.1, 0.0, 0.2, 0.4, 0.6, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3]
    np.testing.assert_allclose(fit(months), fit(drawn), atol=1e-6)
    months[2] = np.nan
    assert np.isnan(fit(months)).all()


def test_each_pixel_is_fitted_by_its_own_months():
    random = np.random.default_rng(0)
    months = random.uniform(size=(12, 9, 7)).astype(np.float32)
    months[random.uniform(size=months.shape) < 0.5] = np.nan
    alone = np.apply_along_axis(fit, 0, months)
    np.testing.assert_allclose(harmonic_fit(months), alone, atol=1e-5)


@given(seeds, st.integers(1, 6))
def test_the_median_is_numpys(seed, count):
    random = np.random.default_rng(seed)
    dates = random.normal(size=(count, 5, 5)).astype(np.float32)
    dates[random.uniform(size=dates.shape) < 0.5] = np.nan
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_allclose(median(dates), np.nanmedian(dates, axis=0), rtol=1e-6)
