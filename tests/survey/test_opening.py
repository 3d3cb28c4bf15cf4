"""Several inputs on one grid, collections, tiles and heights."""

import shutil

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from survey_files import LEFT, TOP, noise, pixels_of, reflectance, settings_file, write

from tussock.errors import InputError
from tussock.survey.opening import open_survey


def test_the_finest_image_gives_the_grid_and_each_sensor_its_mask(tmp_path):
    ms = write(tmp_path / "nir.tif", reflectance(size=(4, 2)), 4)
    rgb = write(tmp_path / "rgb.tif", noise())
    chm = write(tmp_path / "chm.tif", reflectance(size=32), 0.5)
    survey = open_survey([ms, chm, rgb])
    scene = survey.scenes[0]
    found = scene.read(scene.grid, survey.layers())
    assert scene.grid == scene.sensor_grid("rgb")
    assert scene.sensor_grid("ms").shape == (4, 2)
    assert {key: mask.sum() for key, mask in found.valid.items()} == {
        "ms": 128,
        "height": 256,
        "rgb": 256,
    }
    assert found.complete[:, :8].all() and found.complete.sum() == 128
    assert any("50 %" in note for note in survey.notes)


def test_a_clip_is_aligned_by_its_coordinates(tmp_path):
    rgb = write(tmp_path / "rgb.tif", noise())
    eastings = np.tile(np.arange(12, dtype="float32") + 2.3 + 0.5, (16, 1))
    clip = write(tmp_path / "chm.tif", eastings, left=LEFT + 2.3)
    found = pixels_of([rgb, clip], ["chm"]).values[0, 5, 3:13]
    np.testing.assert_allclose(found, np.arange(3, 13) + 0.5, atol=1e-3)


def test_resolution(tmp_path):
    path = write(tmp_path / "a.tif", noise(), 0.1)
    own = open_survey(path).scenes[0].grid
    assert open_survey(path, resolution=0.1008).scenes[0].grid == own
    assert open_survey(path, resolution=0.2).scenes[0].grid.shape == (8, 8)
    assert open_survey(path, model_resolution=0.4).scenes[0].grid.shape == (4, 4)
    for impossible in (0, -1, float("nan"), 1e-7):
        with pytest.raises(InputError, match=r"resolution"):
            open_survey(path, resolution=impossible)
    photo = write(tmp_path / "photo.tif", noise(), None)
    assert open_survey(photo, model_resolution=0.4).scenes[0].grid.shape == (16, 16)
    with pytest.raises(InputError, match=r"photo\.tif has no coordinate system"):
        open_survey(photo, resolution=0.4)


def test_sensors_that_miss_each_other_say_where_each_lies(tmp_path):
    rgb = write(tmp_path / "rgb.tif", noise())
    swapped = write(tmp_path / "nir.tif", reflectance(), 1e-4, 46.95, 15.0, "EPSG:4326")
    with pytest.raises(InputError, match=r"not overlap.*longitude 46\.95.*longitude 15\.0"):
        open_survey([rgb, swapped])


def test_images_without_georeferencing(tmp_path):
    rgb = write(tmp_path / "rgb.tif", noise(), None)
    half = write(tmp_path / "nir.tif", reflectance(size=8), None)
    assert pixels_of([half, rgb]).complete.shape == (16, 16)
    assert pixels_of([half, rgb]).complete.all()
    other = write(tmp_path / "red.tif", reflectance(size=(8, 12)), None)
    with pytest.raises(InputError, match=r"red\.tif has no coordinate system"):
        open_survey([rgb, other])


def test_a_file_with_coordinates_but_no_crs_takes_its_neighbours(tmp_path):
    rgb = write(tmp_path / "rgb.tif", noise(), crs=None)
    nir = write(tmp_path / "nir.tif", reflectance(size=8), 2)
    survey = open_survey([rgb, nir])
    assert survey.scenes[0].grid.crs.to_epsg() == 32633
    assert "rgb has no CRS" in survey.notes[0]


def test_a_collection_pairs_by_id_and_each_scene_keeps_its_grid(tmp_path):
    folder = tmp_path / "plots [2024]"
    for seed, (name, crs) in enumerate([("a 1", "EPSG:32633"), ("b.2", "EPSG:32617")]):
        write(folder / "rgb" / f"{name}.tif", noise(), crs=crs)
        write(folder / name / f"{name}_chm.tif", reflectance(seed=seed), crs=crs)
    (folder / "rgb" / "._a 1.tif").write_bytes(b"resource fork")
    inputs = [folder / "rgb" / "{id}.tif", folder / "{id}" / "{id}_chm.tif"]
    survey = open_survey(inputs)
    assert survey.is_collection
    assert [(s.id, s.grid.crs.to_epsg()) for s in survey.scenes] == [("a 1", 32633), ("b.2", 32617)]
    last = survey.scenes[1]
    found = last.read(last.grid, survey.layers(["chm"])).values
    np.testing.assert_array_equal(found, reflectance(seed=1))
    write(folder / "rgb" / "c.tif", noise())
    with pytest.raises(InputError, match=r"no file for 1 of the 3 scenes.*c_chm\.tif"):
        open_survey(inputs)


def test_an_empty_scene_is_read_like_the_others(tmp_path):
    write(tmp_path / "a.tif", np.full((4, 4), -1, "float32"), nodata=-1)
    write(tmp_path / "b.tif", np.full((4, 4), 300.15, "float32"), nodata=-1)
    survey = open_survey(f"thermal={tmp_path}/{{id}}.tif")
    empty, warm = (scene.read(scene.grid, survey.layers()) for scene in survey.scenes)
    assert not empty.complete.any()
    np.testing.assert_allclose(warm.values, 27, atol=1e-4)


@pytest.mark.parametrize(
    ("odd", "cause"), [(noise(5), "different bands"), (noise(dtype="uint16"), "uint16")]
)
def test_scenes_on_different_scales_are_refused(tmp_path, odd, cause):
    write(tmp_path / "a.tif", noise())
    write(tmp_path / "b.tif", odd)
    with pytest.raises(InputError, match=cause):
        open_survey(f"rgb={tmp_path}/{{id}}.tif")


@pytest.mark.parametrize("resolution", [None, 0.7, 3])
def test_tiles_read_as_the_whole_mosaic(tmp_path, resolution):
    values = noise(size=20)
    whole = write(tmp_path / "whole.tif", values)
    for row in (0, 9):
        for col in (0, 9):
            tile = values[:, row : row + 11, col : col + 11]
            write(tmp_path / "tiles" / f"{-row}_{col}.tif", tile, 1, LEFT + col, TOP - row)
    expected = pixels_of(whole, resolution=resolution).values
    folder = tmp_path / "tiles"
    for inputs in (folder, folder / "*.tif", sorted(folder.iterdir())):
        np.testing.assert_array_equal(pixels_of(inputs, resolution=resolution).values, expected)


@pytest.mark.parametrize(
    ("band", "stored", "expected"), [("thermal", (25, 298.15), 25), ("vv", (0.01, -20), -20)]
)
def test_each_scene_is_converted_from_its_own_unit(tmp_path, band, stored, expected):
    for name, value in zip("abc", (*stored, np.nan), strict=True):
        write(tmp_path / f"{name}.tif", np.full((4, 4), value, "float32"))
    survey = open_survey(f"{band}={tmp_path / '{id}.tif'}")
    found = [scene.read(scene.grid, survey.layers()).values.mean() for scene in survey.scenes]
    np.testing.assert_allclose(found, [expected, expected, np.nan], atol=1e-3)


def test_far_plots_are_not_taken_for_tiles(tmp_path):
    write(tmp_path / "a.tif", noise())
    write(tmp_path / "b.tif", noise(), 1, LEFT + 9000, TOP - 9000)
    with pytest.raises(InputError, match=r"too far apart.*\{id\}"):
        open_survey(tmp_path)


def test_canopy_height_replaces_absolute_heights_as_a_predictor(tmp_path):
    ground = np.full((16, 16), 800, "float32")
    dsm = write(tmp_path / "dsm.tif", ground + reflectance()[0])
    dtm = write(tmp_path / "dtm.tif", ground[:8, :8], 2)
    survey = open_survey([write(tmp_path / "rgb.tif", noise()), dsm, dtm])
    assert [layer.name for layer in survey.layers()][3:] == ["height.chm"]
    np.testing.assert_allclose(pixels_of([dsm, dtm]).values, reflectance(), atol=1e-4)


def test_identity_follows_content_and_the_fingerprint_follows_changes(tmp_path):
    first = write(tmp_path / "a.tif", noise())
    before = open_survey(first)
    copy = open_survey(shutil.copy(first, tmp_path / "b.tif"))
    assert before.scenes[0].identity == copy.scenes[0].identity
    assert before.fingerprint == open_survey(first).fingerprint
    assert before.fingerprint != open_survey(first, resolution=2).fingerprint
    assert before.fingerprint != open_survey(f"nir,red,green={first}").fingerprint
    other = open_survey(write(tmp_path / "c.tif", noise(seed=1)))
    assert before.scenes[0].identity != other.scenes[0].identity


def test_a_texture_is_the_same_in_a_window_as_in_the_whole(tmp_path):
    survey = open_survey(write(tmp_path / "a.tif", noise(size=48)))
    layer = survey.layers(["entr_rgb"])[0].model_copy(update={"grey_range": (0, 255)})
    scene = survey.scenes[0]
    window = list(scene.grid.window.split(16))[4]
    part = scene.read(scene.grid.crop(window), [layer]).values
    np.testing.assert_allclose(part, scene.read(scene.grid, [layer]).values[:, 16:32, 16:32], 1e-5)


@pytest.fixture(scope="module")
def misplaced(tmp_path_factory):
    """A band that shows the same ground as the RGB, but says that it lies 3 m east, 2 m north."""
    folder = tmp_path_factory.mktemp("misplaced")
    ground = gaussian_filter(noise(1, 400, "float32")[0], 2)
    ground = (ground - ground.min()) / np.ptp(ground)
    write(folder / "rgb.tif", np.stack([(20 + 200 * ground).astype("uint8")] * 3))
    write(folder / "nir.tif", ground, 1, LEFT + 3, TOP + 2)
    return folder, ground


BOTH = '[[inputs]]\npath = "rgb.tif"\n[[inputs]]\npath = "nir.tif"\n'


@pytest.mark.parametrize(
    "stated",
    [
        "",
        "[registration.shifts]\nms = [-3, -2]",
        f"[registration.control_points]\nms = [[{LEFT + 13}, {TOP - 8}, {LEFT + 10}, {TOP - 10}]]",
    ],
)
def test_an_offset_is_corrected_alike_in_training_and_mapping(misplaced, stated):
    folder, ground = misplaced
    settings = settings_file(folder, BOTH + stated)
    trained = pixels_of(settings, ["nir"]).values[0]
    assert np.abs(trained - ground)[5:-5, 5:-5].max() < 0.02
    np.testing.assert_array_equal(pixels_of(settings, bands=["ms.nir"]).values[0], trained)


def test_registration_can_be_turned_off_and_never_moves_the_reference(misplaced):
    folder, ground = misplaced
    found = pixels_of(settings_file(folder, BOTH + "[registration]\nautomatic = false"), ["nir"])
    np.testing.assert_array_equal(found.values[0, :-2, 3:], ground[2:, :-3])
    with pytest.raises(InputError, match=r"never moves.*: ms"):
        open_survey(settings_file(folder, BOTH + "[registration.shifts]\nrgb = [1, 1]"))
