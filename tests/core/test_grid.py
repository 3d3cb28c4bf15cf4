import numpy as np
import pyproj
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.crs import CRS

from tussock.grid import Grid, Window

windows = st.builds(
    Window, st.integers(-50, 50), st.integers(-50, 50), st.integers(1, 60), st.integers(1, 60)
)
UTM = Grid(100, 120, Affine(0.1, 0, 500_000, 0, -0.1, 5_200_000), CRS.from_epsg(32633))


@given(windows, st.integers(1, 70))
def test_split_covers_every_pixel_once(window, size):
    hits = np.zeros(window.shape, int)
    for part in window.split(size):
        assert max(part.shape) <= size
        hits[part.slices_in(window)] += 1
    assert (hits == 1).all()


@given(windows, st.integers(1, 25))
def test_aligned_is_the_smallest_window_on_the_lattice(window, multiple):
    aligned = window.aligned(multiple)
    assert aligned.intersection(window) == window
    for (start, stop), (inner_start, inner_stop) in zip(aligned.ranges, window.ranges, strict=True):
        assert start % multiple == stop % multiple == 0
        assert inner_start - start < multiple and stop - inner_stop < multiple


@given(windows)
def test_a_crop_is_found_again(window):
    assert UTM.window_of(UTM.crop(window)) == window == UTM.window_around(UTM.crop(window))


def test_a_shift_of_a_tenth_of_a_pixel_is_another_grid():
    shifted = Grid(10, 10, Affine(0.1, 0, 500_000.01, 0, -0.1, 5_200_000), UTM.crs)
    assert UTM.window_of(shifted) is None


@pytest.mark.parametrize(
    ("epsg", "x", "y", "size"),
    [
        (4326, 15, 60, 1e-3),
        (3857, 1.6e6, 8.4e6, 50),
        (32633, 300_000, 5.2e6, 30),
        (2263, 1e6, 2e5, 100),
        (4326, 179.9995, -17, 1e-3),
    ],
)
def test_pixel_areas_are_those_on_the_ellipsoid(epsg, x, y, size):
    grid = Grid(1, 1, Affine(size, 0, x, 0, -size, y), CRS.from_epsg(epsg))
    corners = [x, x + size, x + size, x], [y, y, y - size, y - size]
    lon, lat = pyproj.Transformer.from_crs(epsg, 4326, always_xy=True).transform(*corners)
    expected = abs(pyproj.Geod(ellps="WGS84").polygon_area_perimeter(lon, lat)[0])
    assert grid.pixel_areas(np.array([0.5]), np.array([0.5]))[0] == pytest.approx(expected, 1e-6)


def test_a_resolution_is_in_ground_metres():
    assert UTM.at_resolution(0.5).transform.a == pytest.approx(0.5, abs=1e-12)
    assert UTM.at_resolution(0.5).shape == (20, 24)
    # At 60° north, a Web Mercator metre is half a metre of ground.
    mercator = Grid(100, 100, Affine(1, 0, 0, 0, -1, 8_399_738), CRS.from_epsg(3857))
    assert mercator.at_resolution(1).transform.a == pytest.approx(2, rel=0.005)
