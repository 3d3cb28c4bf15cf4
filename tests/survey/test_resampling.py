from dataclasses import replace

import numpy as np
import pyproj
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.crs import CRS
from survey_files import LEFT, TOP, UTM, noise, write

from tussock.grid import Grid, Window
from tussock.survey import resampling
from tussock.survey.rasters.source import open_raster
from tussock.survey.resampling import resample

OWN = Grid(40, 50, Affine(1, 0, LEFT, 0, -1, TOP), CRS.from_string(UTM))


def on(target, values, own=OWN):
    def read(window):
        return values[:, *window.slices_in(own.window)].copy()

    return resample(read, own, target, len(values))


def upright(pixel, east=0.0, south=0.0, size=30):
    return Grid(size, size, Affine(pixel, 0, LEFT + east, 0, -pixel, TOP - south), OWN.crs)


def in_degrees(metres, size=30):
    lon, lat = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform(LEFT + 2, TOP - 2)
    transform = Affine(metres / 76_000, 0, lon, 0, -metres / 111_000, lat)
    return Grid(size, size, transform, CRS.from_epsg(4326))


TURNED = replace(upright(1), transform=Affine(0.7, 0.1, LEFT + 3, 0.1, -0.7, TOP - 6))
SOUTH_UP = replace(upright(1), transform=Affine(0.8, 0, LEFT + 3, 0, 0.8, TOP - 33))
TARGETS = [upright(0.3, 2.1, 3.7), upright(1, 0.5, 0.25), upright(2.5, -3, -4), TURNED, SOUTH_UP]
TARGETS += [in_degrees(0.4), in_degrees(3)]


def centres(grid):
    xs, ys = grid.to_map(*np.meshgrid(np.arange(grid.width) + 0.5, np.arange(grid.height) + 0.5))
    return pyproj.Transformer.from_crs(grid.crs, UTM, always_xy=True).transform(xs, ys)


def slope(xs, ys):
    return (xs - LEFT) + 2 * (TOP - ys)


@pytest.mark.parametrize("target", TARGETS)
def test_a_slope_has_its_true_height_on_any_grid(target):
    found = on(target, slope(*centres(OWN))[None].astype("float32"))[0]
    xs, ys = centres(target)
    inside = (abs(xs - LEFT - 25) < 20) & (abs(TOP - ys - 20) < 15)
    assert inside.sum() > 50
    # A box over a fractional number of pixels is off centre by a little.
    np.testing.assert_allclose(found[inside], slope(xs, ys)[inside], atol=0.16)
    assert abs(np.mean(found[inside] - slope(xs, ys)[inside])) < 0.01


@given(st.sampled_from(TARGETS), st.integers(3, 29))
def test_values_do_not_depend_on_the_window(target, size):
    values = noise(2, OWN.shape, "float32", 0, 1)
    values[0, 10:17, 5:12] = np.nan
    whole = on(target, values)
    for window in target.window.split(size):
        part = whole[:, *window.slices_in(target.window)]
        np.testing.assert_allclose(on(target.crop(window), values), part, atol=5e-4)


@pytest.mark.parametrize("target", TARGETS)
def test_no_data_is_not_smeared_into_its_neighbours(tmp_path, target):
    values = np.full(OWN.shape, 7, "float32")
    values[:, :10] = -10000
    found = open_raster(write(tmp_path / "a.tif", values, nodata=-10000)).read(target, [0])[0]
    np.testing.assert_allclose(found[~np.isnan(found)], 7, rtol=1e-6)
    xs, ys = centres(target)
    doubt = target.resolution if target.resolution > 1 else 0.01
    assert np.isnan(found[xs < LEFT + 10 - doubt]).all()
    within = (abs(xs - LEFT - 30) < 20 - doubt) & (abs(TOP - ys - 20) < 20 - doubt)
    assert not np.isnan(found[within]).any()


def test_coarsening_averages_every_valid_pixel():
    values = noise(1, OWN.shape, "float32")
    values[0, 0, :3] = np.nan
    expected = np.nanmean(values.reshape(8, 5, 10, 5), axis=(1, 3))
    np.testing.assert_allclose(on(OWN.coarsened(5), values)[0], expected, rtol=1e-5)


def test_coarsening_across_projections_does_not_alias():
    stripes = np.tile(np.float32([0, 1]), (1, 40, 25))
    found = on(in_degrees(4, size=8), stripes)
    np.testing.assert_allclose(found, 0.5, atol=0.01)


def test_a_coarse_sensor_reaches_its_very_corners():
    assert not np.isnan(on(OWN.coarsened(0.1), noise(1, OWN.shape, "float32"))).any()


def test_a_window_beyond_the_image_is_no_data_there():
    values = noise(1, OWN.shape, "float32")
    found = on(OWN.crop(Window(-2, 47, 6, 6)), values)
    np.testing.assert_array_equal(found[:, 2:, :3], values[:, :4, 47:])
    assert np.isnan(found).sum() == 36 - 12
    assert np.isnan(on(upright(0.3, 1e4), values)).all()


def test_a_thumbnail_is_read_in_bounded_pieces(monkeypatch):
    values, sizes = noise(1, OWN.shape, "float32"), []
    expected = on(OWN.coarsened(5), values)
    monkeypatch.setattr(resampling, "_MOST_VALUES", 200)

    def read(window):
        sizes.append(window.height * window.width)
        return values[:, *window.slices_in(OWN.window)].copy()

    np.testing.assert_array_equal(resample(read, OWN, OWN.coarsened(5), 1), expected)
    assert max(sizes) <= 200
