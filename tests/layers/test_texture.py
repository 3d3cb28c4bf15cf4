import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import graycomatrix, graycoprops

from tussock.grid import Window
from tussock.layers.computing import compute_layers
from tussock.layers.cooccurrence import count_pairs, offsets, region_texture
from tussock.layers.layer import STATISTICS, BandLayer, TextureLayer
from tussock.layers.means import sliding_mean
from tussock.layers.texture import sliding_texture

seeds = st.integers(0, 10_000)


def by_scikit_image(grey, levels, distance):
    """Pixels outside get one more level, whose row and column are then dropped."""
    image = np.where(grey < 0, levels, grey).astype(np.uint16)
    angles = np.arange(4) * np.pi / 4
    counts = graycomatrix(image, [distance], angles, levels + 1, symmetric=True)[:-1, :-1]
    counts = counts[..., counts.any(axis=(0, 1, 2))]
    if not counts.size:
        return np.full(5, np.nan)
    p = counts / counts.sum(axis=(0, 1))
    total = np.add.outer(np.arange(levels), np.arange(levels))[..., None, None]
    mean = graycoprops(p, "mean")
    return [
        graycoprops(p, "correlation").mean(),
        graycoprops(p, "entropy").mean() / np.log(2),
        2 * mean.mean(),
        ((total - 2 * mean) ** 3 * p).sum(axis=(0, 1)).mean(),
        graycoprops(p, "contrast").mean(),
    ]


def speckled(seed, shape, levels, holes):
    random = np.random.default_rng(seed)
    grey = (random.random(shape) ** 2 * levels).astype(np.int16)
    return np.where(random.random(shape) < holes, -1, grey).astype(np.int16)


def test_haralicks_example():
    grey = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])
    expected = [0.525833, 3.047243, 2.451389, 0.725812, 0.951389]
    assert list(region_texture(count_pairs(grey, 4, 1)).values()) == pytest.approx(
        expected, abs=1e-6
    )
    assert sliding_texture(grey, 4, 1, 4, STATISTICS)[:, 2, 2] == pytest.approx(expected, abs=1e-6)


def test_offsets_at_the_papers_distance():
    assert offsets(5) == ((0, 5), (4, 4), (5, 0), (4, -4))


def test_a_flat_region_has_correlation_one_and_no_entropy():
    found = region_texture(count_pairs(np.full((9, 9), 31), 32, 5))
    assert found == pytest.approx({"harcor": 1, "entr": 0, "savg": 62, "cshade": 0, "cont": 0})


def test_a_region_without_a_pair_has_no_texture():
    assert np.isnan(list(region_texture(count_pairs(np.ones((3, 3), int), 4, 5)).values())).all()


@given(seeds, st.sampled_from([2, 8, 32]), st.integers(1, 6), st.sampled_from([0, 0.3, 0.9]))
def test_regions_equal_scikit_image(seed, levels, distance, holes):
    grey = speckled(seed, (3 + seed % 17, 3 + seed % 23), levels, holes)
    found = list(region_texture(count_pairs(grey, levels, distance)).values())
    np.testing.assert_allclose(found, by_scikit_image(grey, levels, distance), atol=1e-8)


@given(
    seeds,
    st.sampled_from([4, 32, 256]),
    st.integers(1, 5),
    st.integers(1, 25),
    st.sampled_from([0, 0.4]),
)
def test_sliding_windows_equal_scikit_image(seed, levels, distance, window, holes):
    grey = speckled(seed, (30, 41), levels, holes)
    found = sliding_texture(grey, levels, distance, window, STATISTICS)
    assert np.isnan(found[:, grey < 0]).all()
    for row, col in np.random.default_rng(seed).permutation(np.argwhere(grey >= 0))[:3]:
        top, left = row - window // 2, col - window // 2
        part = grey[max(top, 0) : top + window, max(left, 0) : left + window]
        expected = by_scikit_image(part, levels, distance)
        np.testing.assert_allclose(found[:, row, col], expected, rtol=1e-4, atol=1e-4)


@given(seeds, st.integers(1, 5), st.integers(4, 20))
def test_the_pieces_of_a_region_add_up_to_the_whole(seed, distance, size):
    grey = speckled(seed, (31, 26), 8, 0.2)
    whole = Window(0, 0, *grey.shape)
    padded, around = np.pad(grey, distance, constant_values=-1), whole.padded(distance)
    pieces = (padded[piece.padded(distance).slices_in(around)] for piece in whole.split(size))
    total = sum(count_pairs(piece, 8, distance, distance) for piece in pieces)
    np.testing.assert_array_equal(total, count_pairs(grey, 8, distance))


@pytest.mark.parametrize("statistic", STATISTICS)
def test_a_clip_has_exactly_the_texture_of_the_whole(statistic):
    band = np.random.default_rng(0).random((90, 90), np.float32)
    layer = TextureLayer(name="t", statistic=statistic, grey=(("a.b", 1),), grey_range=(0, 1))
    margin = layer.margin
    clip = layer.compute({"a.b": band[17:80, 23:70]})[margin:-margin, margin:-margin]
    whole = layer.compute({"a.b": band})[17 + margin : 80 - margin, 23 + margin : 70 - margin]
    np.testing.assert_array_equal(clip, whole)


@given(seeds, st.integers(1, 14))
def test_sliding_means_skip_no_data_and_do_not_depend_on_the_origin(seed, window):
    random = np.random.default_rng(seed)
    values = random.random((40, 33), np.float32)
    values[random.random(values.shape) < 0.2] = np.nan
    values[20, 20] = 0.5
    found, start = sliding_mean(values, window), 20 - window // 2
    expected = np.nanmean(values[start : start + window, start : start + window])
    assert found[20, 20] == pytest.approx(expected, rel=1e-5)
    np.testing.assert_array_equal(sliding_mean(values[3:, 5:], window)[7:, 7:], found[10:, 12:])


def test_layers_computed_together_equal_those_computed_alone():
    bands = {"a.b": np.random.default_rng(0).random((30, 30), np.float32)}
    grey = {"grey": (("a.b", 1),), "grey_range": (0, 1)}
    layers = [TextureLayer(name=s, statistic=s, **grey) for s in ("cont", "entr")]
    layers += [BandLayer(name="a.b"), TextureLayer(name="t", statistic="cont", window=9, **grey)]
    for layer, found in zip(layers, compute_layers(layers, bands), strict=True):
        np.testing.assert_array_equal(found, layer.compute(bands))
