import cmath
import uuid
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.crs import CRS
from rasterio.warp import transform as project
from scipy import ndimage
from series_files import write

from tussock.errors import InputError
from tussock.grid import Grid
from tussock.survey.opening import open_survey
from tussock.survey.registration import matching
from tussock.survey.registration.alignment import align, align_by_points
from tussock.survey.registration.fitting import apply, corners
from tussock.survey.resampling import resample

UTM = CRS.from_epsg(32633)
PLACE = Affine(0.1, 0, 500_000, 0, -0.1, 5_200_000)


class Picture:
    """A source in memory, which counts the pixels that it is asked for."""

    def __init__(self, values, transform=PLACE, crs=UTM):
        self.values = np.asarray(values, np.float32).reshape(-1, *values.shape[-2:])
        self.grid = Grid(*values.shape[-2:], transform, crs)
        self.asked = 0

    def read(self, grid, indices):
        self.asked += grid.height * grid.width
        return resample(lambda window: self.cut(window, indices), self.grid, grid, len(indices))

    def cut(self, window, indices):
        return self.values[(list(indices), *window.slices_in(self.grid.window))]


def texture(seed=0, size=200, grain=1.5):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(size, size)), grain)
    return field / field.std()


def displaced(values, shift, degrees=0.0):
    """The image out of line, and the true places in pixels of its four corners."""
    height, width = values.shape
    centre, turn = complex(width, height) / 2, cmath.rect(1, np.radians(degrees))
    rows, cols = np.mgrid[:height, :width] + 0.5
    true = turn * (cols + 1j * rows - centre) + centre + shift
    shown = ndimage.map_coordinates(
        values, [true.imag - 0.5, true.real - 0.5], order=1, cval=np.nan
    )
    return shown, turn * (corners(Grid(height, width)) - centre) + centre + shift


def aligned(reference, moving, **settings):
    sources = (p if isinstance(p, Picture) else Picture(p) for p in (reference, moving))
    return align(*sources, uuid.uuid4().hex, **settings)


def worst_corner(alignment, shape, true):
    found = apply(~PLACE, apply(alignment.correction, apply(PLACE, corners(Grid(*shape)))))
    return np.abs(found - true).max()


def assert_untouched(alignment):
    assert not alignment.applied
    assert alignment.correction == Affine.identity()


@pytest.mark.parametrize("look", [lambda v: v, lambda v: -np.exp(v)], ids=["same", "inverted"])
def test_a_shift_and_a_turn_are_recovered(look):
    ground = texture()
    moving, true = displaced(look(ground + 0.3 * texture(1)), 4.4 - 6.7j, 1.5)
    found = aligned(ground, moving)
    assert found.applied
    assert worst_corner(found, ground.shape, true) < 0.2
    assert found.offset_metres == pytest.approx(0.8, abs=0.05)


def test_keypoints_find_a_turn_that_blurs_every_window(monkeypatch):
    ground = texture(size=420, grain=1.0)
    moving, true = displaced(-ground, 2 + 3j, 4.5)
    assert worst_corner(aligned(ground, moving), ground.shape, true) < 0.2
    monkeypatch.setattr(matching, "keypoint_motion", lambda patches: None)
    assert_untouched(aligned(ground, moving))


def test_an_aligned_pair_is_verified_and_left_alone():
    found = aligned(texture(), displaced(0.5 * texture(1) - texture(), 0.2j)[0])
    assert found.verified
    assert_untouched(found)


@pytest.mark.parametrize(
    "moving", [np.ones((200, 200)), np.full((200, 200), np.nan), texture(5), texture()[:60, :60]]
)
def test_featureless_empty_unrelated_and_tiny_images_are_unverified(moving):
    found = aligned(texture(), moving)
    assert_untouched(found)
    assert (found.verified, found.offset_pixels) == (False, None)
    assert "unverified" in found.note


def test_a_shared_outline_is_not_a_match():
    rows, cols = np.mgrid[:200, :200]
    flown = np.where((rows // 25 + cols // 35) % 3, 1, np.nan)
    assert_untouched(
        aligned((9 + texture(1)) * flown, np.roll((9 + texture(2)) * flown, 5, axis=1))
    )


@pytest.mark.parametrize(("spacing", "variety"), [(9, 0), (20, 0.15), (20, 0.7), (45, 0)])
def test_crop_rows_are_matched_rightly_or_not_at_all(spacing, variety):
    rows, cols = np.mgrid[:240, :240]
    plants = np.maximum(np.cos(2 * np.pi * cols / spacing), 0) * (1.5 + np.cos(rows / 1.4))
    field = plants * (1 + variety * texture(size=240))
    moving, true = displaced(field + 0.1 * texture(1, 240), 0.8 * spacing)
    found = aligned(field + 0.1 * texture(2, 240), moving)
    assert found.applied == (variety > 0.5)
    assert not found.applied or worst_corner(found, field.shape, true) < 0.5


def test_parts_that_disagree_are_not_moved():
    ground = texture()
    moving = np.vstack([ground[:133], np.roll(ground, 6, axis=1)[133:]])
    assert_untouched(found := aligned(ground, moving))
    assert "disagree" in found.note


def test_a_large_offset_is_reported_but_not_corrected():
    ground = texture(size=400)
    assert_untouched(found := aligned(ground, displaced(ground, 55)[0]))
    assert found.offset_pixels == pytest.approx(55, abs=0.2)


def test_heights_are_not_pulled_to_the_sunlit_side_of_crowns():
    canopy = np.maximum(texture(size=300, grain=4), -0.3)
    sunlit = canopy + 2.5 * sum(np.gradient(canopy))
    assert_untouched(found := aligned(sunlit, canopy, heights=True))
    assert "sunlight" in found.note


def test_a_coarser_sensor_in_degrees_is_put_back_by_its_best_band():
    reference = Picture(np.array([texture(3, 600), texture(0, 600, 5)]))
    (west,), (north,) = project(UTM, "EPSG:4326", [500_000], [5_200_000])
    right = Grid(190, 200, Affine(3.8e-6, 0, west, 0, -2.8e-6, north), CRS.from_epsg(4326))
    seen = reference.read(right, [1])[0]
    wrong = Affine(3.8e-6, 0, west + 1.5e-5, 0, -2.8e-6, north - 9e-6)
    moving = Picture(np.array([np.ones_like(seen), seen]), wrong, right.crs)
    found = aligned(reference, moving, reference_bands=(0, 1), moving_bands=(0, 1))
    corrected = apply(~right.transform, apply(found.correction, apply(wrong, corners(right))))
    assert np.abs(corrected - corners(right)).max() < 0.2


def test_a_huge_mosaic_is_only_sampled_and_only_once():
    class Endless(Picture):
        def cut(self, window, indices):
            rows = np.arange(window.row, window.row + window.height) % 400
            return self.values[:, rows][
                :, :, np.arange(window.col, window.col + window.width) % 400
            ]

    reference, moving = Endless(texture(size=400)), Endless(np.roll(texture(size=400), 3, axis=0))
    reference.grid = moving.grid = replace(reference.grid, height=60_000, width=60_000)
    found = align(reference, moving, "endless")
    assert found.offset_pixels == pytest.approx(3, abs=0.1)
    assert (asked := reference.asked + moving.asked) < 2_000_000
    assert align(reference, moving, "endless") == found
    assert reference.asked + moving.asked == asked


@pytest.mark.parametrize(
    ("count", "truth"),
    [
        (1, Affine(1, 0, 3, 0, 1, -2)),
        (2, Affine.rotation(2, (500_000, 5_200_000))),
        (4, Affine(1.1, 0, -50_000, 0, 1, 1)),
    ],
)
def test_control_points_give_the_transform_that_their_number_allows(count, truth):
    grid = Grid(1000, 1000, PLACE, UTM)
    shown = apply(PLACE, corners(grid))
    true = apply(truth, shown)
    points = np.column_stack([shown.real, shown.imag, true.real, true.imag])
    found = align_by_points(points[:count], grid)
    assert found.applied
    np.testing.assert_allclose(apply(found.correction, shown), true, rtol=0, atol=1e-6)


def test_a_mistyped_control_point_is_named():
    points = [(x, y, x + 2, y) for x, y in ((0, 0), (900, 0), (0, 900), (900, 900), (450, 400))]
    points[4] = (450, 400, 542, 400)
    with pytest.raises(InputError, match="point 5 fits worst"):
        align_by_points(points, Grid(1000, 1000))


def real_bands(real_data, name):
    """Red and near infrared."""
    if name == "landsat":
        paths = [real_data / "landsat" / f"LT52240631988227CUB02_B{band}.TIF" for band in (3, 4)]
        places = [(path, 1, None) for path in paths]
    elif name == "d2s":
        places = [(real_data / "samples/drone/d2s_multispectral.tif", b, None) for b in (3, 4)]
    else:
        places = [(real_data / "beet/train.tif", b, ((2600, 3300), (2600, 3300))) for b in (3, 1)]
    for path, band, window in places:
        with rasterio.open(path) as file:
            yield file.read(band, window=window).astype(float)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("name", ["landsat", "d2s", "beet"])
def test_real_red_and_near_infrared(real_data, name):
    red, infrared = real_bands(real_data, name)
    assert_untouched(found := aligned(red, infrared))
    assert found.verified
    moving, true = displaced(-infrared, -4.6 + 6.2j, 1.0)
    assert worst_corner(aligned(red, moving), red.shape, true) < 0.5


def test_an_index_is_not_moved_against_the_bands_it_came_from(real_data):
    red, infrared = real_bands(real_data, "d2s")
    assert_untouched(aligned(red, (infrared - red) / (infrared + red)))


def test_no_sensor_of_a_landsat_scene_is_moved(real_data):
    folder = real_data / "landsat"
    bands = {"red": 3, "nir": 4, "thermal": 6}
    inputs = [f"{name}={folder}/LT52240631988227CUB02_B{n}.TIF" for name, n in bands.items()]
    survey = open_survey([*inputs, f"dtm={folder}/srtm_dem.tif"])
    scene = survey.scenes[0]
    assert [scene.sensor_grid(sensor) for sensor in survey.sensors] == [scene.grid] * 3


def test_a_survey_reads_a_misplaced_sensor_where_it_belongs(tmp_path):
    ground = texture(size=300, grain=3)
    rgb = write(tmp_path / "rgb.tif", np.uint8([128 + 25 * ground] * 3), pixel=0.1)
    heat = 25 - ground.reshape(150, 2, 150, 2).mean(axis=(1, 3))
    thermal = write(tmp_path / "heat.tif", heat, pixel=0.2, left=500_000.7)
    survey = open_survey([rgb, f"thermal={thermal}"])
    scene = survey.scenes[0]
    values = scene.read(scene.grid, survey.layers(["thermal"])).values[0]
    assert scene.grid.transform == PLACE
    assert np.sqrt(np.nanmean((values - (25 - ground)) ** 2)) < 0.1
