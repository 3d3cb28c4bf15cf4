import numpy as np
import pytest
from scipy import ndimage

from tussock.models.fusion.finishing import Finishing


def test_sharpening_then_gamma_then_colour():
    fused, stack = np.random.default_rng(0).random((2, 4, 9, 7), np.float32)
    gammas = (0.9, 1.0, 1.1, 0.95)
    expected = np.array(
        [
            np.clip(band - 0.1 * ndimage.laplace(band, mode="mirror"), 0, 1) ** gamma
            for band, gamma in zip(fused, gammas, strict=True)
        ]
    )
    expected[:3] = 0.9 * expected[:3] + 0.1 * stack[:3]
    found = Finishing(gammas=gammas, colour=True).apply(fused, stack)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_gamma_moves_the_mean_to_a_half_within_limits():
    image = np.array([0.0, 0.48, 0.9, np.nan], np.float32)[:, None, None] * np.ones((4, 5, 5), "f4")
    expected = 0.9, np.log(0.5) / np.log(0.48), 1.1, 1
    assert Finishing.fit([image], colour=False).gammas == pytest.approx(expected)


def test_no_data_neither_spreads_nor_is_sharpened_against():
    fused = np.full((1, 5, 5), 0.5, np.float32)
    stack = np.where(np.eye(5), np.nan, fused)
    fused[:, range(5), range(5)] = 0
    np.testing.assert_array_equal(Finishing(gammas=(1,), colour=False).apply(fused, stack), stack)
