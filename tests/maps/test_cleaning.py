import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from tussock.grid import Window
from tussock.maps.cleaning import clean_window


def speckled(seed, shape=(70, 80)):
    random = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(random.normal(size=(3, *shape)), (0, 2.5, 2.5))
    classes = (fields + random.normal(0, 0.04, fields.shape)).argmax(0)
    classes[30, 5:70] = 3  # a thin line, long enough to outrun a first margin
    classes[50:56, 20:40] = -1
    return classes


def cleaned(classes, unit, side):
    extent, result = Window(0, 0, *classes.shape), np.empty_like(classes)
    for window in extent.split(side):
        part = clean_window(lambda w: classes[w.slices_in(extent)], extent, window, unit)
        result[window.slices_in(extent)] = part
    return result


def patch_sizes(classes):
    sizes = np.zeros(classes.shape, int)
    for value in range(classes.max() + 1):
        patches, _ = ndimage.label(classes == value)
        sizes += np.where(patches > 0, np.bincount(patches.ravel())[patches], 0)
    return sizes


@given(st.integers(0, 1000), st.integers(2, 90), st.integers(12, 40))
def test_small_patches_go_and_large_ones_stay_at_any_chunk_size(seed, unit, side):
    classes = speckled(seed)
    result = cleaned(classes, unit, side)
    np.testing.assert_array_equal(result, cleaned(classes, unit, 100))
    kept = (patch_sizes(classes) >= unit) | (classes == -1)
    np.testing.assert_array_equal(result[kept], classes[kept])
    assert patch_sizes(result)[classes != -1].min() >= unit


def test_an_island_in_no_data_stays():
    classes = np.full((20, 20), -1)
    classes[5, 5], classes[10:, 10:] = 0, 1
    np.testing.assert_array_equal(cleaned(classes, 9, 8), classes)
