import numpy as np
import rasterio.features
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from tussock.grid import Window
from tussock.labels.patches import find_patches
from tussock.labels.runs import Runs
from tussock.labels.scanlines import rasterise

WINDOW = Window(-7, -3, 24, 31)
seeds = st.integers(0, 2**32 - 1)


def noise(seed, share):
    return np.random.default_rng(seed).random(WINDOW.shape) < share


def runs_of(mask):
    runs = Runs.encode(mask, WINDOW)
    return runs[runs.value > 0]


def mask_of(runs, window=WINDOW):
    return runs.by_row().clipped(window).paint(window, np.int32) >= 0


@given(seeds, st.floats(0, 1), st.floats(0, 1))
def test_set_operations_equal_those_of_arrays(seed, first_share, second_share):
    first, second = noise(seed, first_share), noise(seed + 1, second_share)
    both = Runs.join([runs_of(first), runs_of(second)])
    assert both.cover().pixels == (first | second).sum()
    assert (mask_of(both.cover()) == first | second).all()
    assert (mask_of(both.shared()) == first & second).all()
    assert (mask_of(runs_of(first).without(runs_of(second))) == first & ~second).all()
    assert sum(tile.pixels for tile in both.cover().tiles(5)) == (first | second).sum()


@given(seeds, st.integers(0, 9))
def test_growing_equals_a_maximum_filter(seed, margin):
    mask = noise(seed, 0.01)
    expected = ndimage.maximum_filter(np.pad(mask, 10), 2 * margin + 1)
    assert (mask_of(runs_of(mask).grown(margin), WINDOW.padded(10)) == expected).all()


@given(seeds)
def test_polygons_take_the_pixels_that_gdal_gives_them(seed):
    random = np.random.default_rng(seed)
    window = Window(0, 0, 40, 50)
    hulls = shapely.convex_hull(shapely.multipoints(random.uniform(-15, 65, (4, 7, 2))))
    holed = shapely.difference(hulls, shapely.buffer(shapely.centroid(hulls), 5))
    runs = rasterise(holed, window)
    for index, polygon in enumerate(holed):
        expected = rasterio.features.rasterize([polygon], window.shape)
        assert (mask_of(runs[runs.value == index], window) == expected).all()


def test_shapes_too_small_for_a_pixel_centre_take_the_pixel_under_them():
    shapes = [shapely.box(3.1, 2.1, 3.3, 2.3), shapely.Point(0.9, 4.2), shapely.Point(-0.5, 1)]
    runs = rasterise(np.array(shapes), Window(0, 0, 9, 9))
    assert np.stack([runs.value, runs.row, runs.start, runs.stop]).T.tolist() == [
        [0, 2, 3, 4],
        [1, 4, 0, 1],
    ]


@given(seeds)
def test_patches_are_the_connected_components_of_each_class(seed):
    classes = np.random.default_rng(seed).integers(0, 4, WINDOW.shape)
    patches, class_of = find_patches(Runs.encode(classes, WINDOW))
    found = patches.paint(WINDOW, np.int32)
    assert (class_of[found] == classes).all()
    for value in range(4):
        expected, count = ndimage.label(classes == value, np.ones((3, 3)))
        pairs = set(zip(expected[classes == value], found[classes == value], strict=True))
        assert len(pairs) == count == (class_of == value).sum()
