"""Where a file has data, what its numbers mean, and how it is read."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
from rasterio.control import GroundControlPoint
from survey_files import LEFT, TOP, UTM, band_names, noise, pixels_of, reflectance, write

import tussock
from tussock.errors import InputError
from tussock.survey.opening import open_survey
from tussock.survey.rasters import handles, strips
from tussock.survey.rasters.header import read_header
from tussock.survey.rasters.sample import take_sample

FLOWN = np.arange(16)[None] > np.arange(16)[:, None] - 8


def with_alpha(values, opaque):
    return np.concatenate([values, (FLOWN * opaque)[None].astype(values.dtype)])


@pytest.mark.parametrize(
    ("values", "profile"),
    [
        (with_alpha(noise(), 255), {}),
        (with_alpha(noise(), 255), {"photometric": "minisblack"}),
        (with_alpha(noise(5, dtype="uint16"), 65535), {}),
        (with_alpha(reflectance(), 255), {"alpha": "yes"}),
        (noise(), {"mask": FLOWN}),
        (np.where(FLOWN, reflectance(), np.float32(-10000)), {"nodata": -10000}),
        (np.where(FLOWN, reflectance(), np.float32(-32767)), {}),
        (np.where(FLOWN, reflectance(), np.float32("nan")), {}),
        (np.where(FLOWN, noise(), np.uint8(255)), {"nodata": 255}),
        (noise() * FLOWN, {}),
        (noise(5, dtype="uint16") * FLOWN, {}),
        (reflectance(5) * FLOWN, {}),
    ],
)
def test_every_way_of_marking_no_data(tmp_path, values, profile):
    found = pixels_of(write(tmp_path / "a.tif", values, **profile))
    np.testing.assert_array_equal(found.complete, FLOWN)
    assert np.isnan(found.values[:, ~FLOWN]).all()
    np.testing.assert_array_equal(found.values[:, FLOWN], values[: len(found.values), FLOWN])
    assert len(found.values) in (1, 3, 5)


def test_a_fourth_band_of_measurements_is_not_alpha_though_tagged_so(tmp_path):
    values = noise(4)
    values[3, 5:8, 5:8] = 0
    path = write(tmp_path / "a.tif", values)
    with rasterio.open(path) as file:
        assert file.colorinterp[3].name == "alpha"
    np.testing.assert_array_equal(pixels_of(f"red,green,blue,nir={path}").values, values)
    assert len(band_names(path)) == 4


def test_one_saturated_band_is_not_no_data(tmp_path):
    values = noise()
    values[0, :4], values[:, 0, 0] = 255, 255
    found = pixels_of(write(tmp_path / "a.tif", values, nodata=255), ["red"])
    assert (~found.complete).sum() == 1


def test_black_is_shadow_unless_it_is_a_patch_in_a_bordered_image(tmp_path):
    values = noise()
    values[:, 4:9, 4:9] = 0
    assert pixels_of(write(tmp_path / "shadow.tif", values)).complete.all()
    values = noise() * FLOWN
    values[:, 3, 9] = 0
    survey = open_survey(write(tmp_path / "border.tif", values))
    scene = survey.scenes[0]
    for window in scene.grid.window.split(3):
        found = scene.read(scene.grid.crop(window), survey.layers()).complete
        np.testing.assert_array_equal(found, FLOWN[window.slices_in(scene.grid.window)])


@pytest.mark.parametrize(("count", "dtype"), [(3, "uint8"), (5, "uint16")])
@pytest.mark.parametrize("turns", range(4))
def test_a_white_border_is_no_data_and_in_no_statistic(tmp_path, count, dtype, turns):
    flown = np.rot90(np.add.outer(np.arange(64), np.arange(80) // 2) > 30, turns)
    values = np.where(flown, noise(count, flown.shape, dtype), np.iinfo(dtype).max).astype(dtype)
    values[:, 40, 40] = np.iinfo(dtype).max  # a glint
    path = write(tmp_path / "a.tif", values)
    np.testing.assert_array_equal(pixels_of(path).complete, flown)
    assert all(band.high < 230 for band in tussock.inspect(path).bands)


def test_overexposed_ground_is_no_white_border_even_at_an_edge(tmp_path):
    values = noise(size=96)
    values[:, :20, 10:80], values[:, -12:, -12:] = 255, 255
    assert pixels_of(write(tmp_path / "sand.tif", values)).complete.all()


@pytest.mark.parametrize("name", ["chm=", ""])
def test_bare_ground_in_a_height_model_is_not_a_border(tmp_path, name):
    path = write(tmp_path / "a.tif", reflectance() * FLOWN)
    assert pixels_of(f"{name}{path}").complete.all()


def test_an_ndvi_of_zero_survives_a_declared_nodata_of_zero(tmp_path):
    values = reflectance() * FLOWN
    values[0, 3, 9] = 0
    found = pixels_of(write(tmp_path / "NDVI.tif", values, nodata=0))
    np.testing.assert_array_equal(found.complete, FLOWN)


@pytest.mark.parametrize(
    ("name", "stored", "dtype", "profile", "unit", "expected"),
    [
        ("thermal", 25.5, "float32", {}, "celsius", 25.5),
        ("thermal", 298.65, "float32", {}, "celsius", 25.5),
        ("thermal", 29865, "uint16", {}, "celsius", 25.5),
        ("thermal", 77.9, "float32", {"units": ["°F"]}, "celsius", 25.5),
        ("thermal", 137, "uint8", {}, "counts", 137),
        ("thermal", 7466, "uint16", {}, "counts", 7466),
        ("nir", 5000, "uint16", {"scales": [1e-4], "offsets": [-0.1]}, "reflectance", 0.4),
        ("nir", 5000, "uint16", {}, "counts", 5000),
        ("ndvi", -4000, "int16", {}, "index", -0.4),
        ("vv", 0.01, "float32", {}, "dB", -20),
        ("vv", -12, "float32", {}, "dB", -12),
        ("chm", 10, "float32", {"units": ["ft"]}, "metres", 3.048),
        ("chm", 3937, "float32", {"crs": "EPSG:32633+6360"}, "metres", 1200),
    ],
)
def test_working_units(tmp_path, name, stored, dtype, profile, unit, expected):
    path = write(tmp_path / "a.tif", np.full((4, 4), stored, dtype), **profile)
    assert open_survey(f"{name}={path}").bands[0].unit == unit
    np.testing.assert_allclose(pixels_of(f"{name}={path}").values, expected, rtol=1e-5)


def test_a_compound_crs_does_not_shift_heights_in_a_warp(tmp_path):
    rgb = write(tmp_path / "rgb.tif", noise())
    heights = np.full((20, 20), 512.25, "float32")
    dtm = write(tmp_path / "dtm.tif", heights, 1e-4, 14.999, 46.9545, "EPSG:4326+5773")
    np.testing.assert_array_equal(pixels_of([rgb, dtm], ["dtm"]).values, 512.25)
    assert open_survey(dtm).scenes[0].grid.crs.to_epsg() == 4326


@pytest.mark.parametrize(
    ("name", "profile"),
    [
        ("plain.tif", {}),
        ("tiled.tif", {"tiled": True, "compress": "deflate"}),
        ("cog.tif", {"driver": "COG"}),
        ("a.png", {"driver": "PNG"}),
        ("a.jpg", {"driver": "JPEG"}),
        ("a.bil", {"driver": "ENVI"}),
    ],
)
@pytest.mark.parametrize("kept", [0, 0.01, 0.7])
def test_a_truncated_file_is_refused(tmp_path, name, profile, kept):
    path = write(tmp_path / name, noise(size=300), **profile)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}.*truncated"):
        open_survey(path)


def test_files_that_are_missing_empty_or_no_map(tmp_path):
    with pytest.raises(InputError, match=r"absent\.tif cannot be opened"):
        open_survey(tmp_path / "absent.tif")
    (tmp_path / "notes.tif").write_text("field notes")
    with pytest.raises(InputError, match="not a raster"):
        open_survey(tmp_path / "notes.tif")
    for values, profile in [(noise() * 0, {}), (noise(), {"mask": np.zeros((16, 16), bool)})]:
        with pytest.raises(InputError, match="no valid pixel"):
            open_survey(write(tmp_path / f"empty{len(profile)}.tif", values, **profile))
    points = [GroundControlPoint(r, c, LEFT + c, TOP - r) for r, c in ((0, 0), (0, 9), (9, 0))]
    with rasterio.open(write(tmp_path / "grd.tif", noise(1), None), "r+") as file:
        file.gcps = (points, UTM)
    with pytest.raises(InputError, match="terrain-corrected"):
        open_survey(tmp_path / "grd.tif")


def test_each_strip_is_decoded_once_however_windows_are_read(tmp_path, monkeypatch):
    values = noise(size=(40, 1100))
    mask = np.broadcast_to(np.arange(1100) > 99, (40, 1100))
    path = write(tmp_path / "strips.tif", values, blockysize=1, compress="lzw", mask=mask)
    survey = open_survey(path)
    rows, read = [], rasterio.io.DatasetReader.read

    def counted(dataset, *args, window, **options):
        rows.append(window.height * (dataset.name == str(path)))
        return read(dataset, *args, window=window, **options)

    monkeypatch.setattr(strips, "_STAYS_DECODED", 0)
    monkeypatch.setattr(rasterio.io.DatasetReader, "read", counted)
    scene = survey.scenes[0]

    def check(window):
        found = scene.read(scene.grid.crop(window), survey.layers()).values
        expected = np.where(mask, values, np.nan)[:, *window.slices_in(scene.grid.window)]
        np.testing.assert_array_equal(found, expected)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(check, reversed(list(scene.grid.window.split(32)))))
    assert sum(rows) == 40


def test_wide_uncompressed_strips_are_read_in_place(tmp_path):
    values = noise(size=(9, 2100))
    survey = open_survey(write(tmp_path / "a.tif", values, blockysize=1))
    scene = survey.scenes[0]
    window = list(scene.grid.window.split(7))[100]
    found = scene.read(scene.grid.crop(window), survey.layers(["blue", "red"])).values
    np.testing.assert_array_equal(found, values[[2, 0], :7, 700:707])


def test_many_scenes_hold_few_files_open_and_pickle(tmp_path, monkeypatch):
    monkeypatch.setattr(handles, "_MOST_IDLE", len(handles._idle) + 4)
    for number in range(12):
        write(tmp_path / f"{number:02}.tif", noise(seed=number), None)
    survey = open_survey(tmp_path / "{id}.tif")
    for number, scene in enumerate(survey.scenes):
        copy = pickle.loads(pickle.dumps(scene))
        np.testing.assert_array_equal(
            copy.read(copy.grid, survey.layers()).values, noise(seed=number)
        )
    assert len(handles._idle) <= handles._MOST_IDLE


def test_a_look_at_many_bands_holds_one_piece_at_a_time(tmp_path):
    cube = np.tile(noise(200, 128), (1, 5, 5))
    path = write(tmp_path / "cube.tif", cube, tiled=True, blockxsize=128, blockysize=128)
    header = read_header(path)
    tracemalloc.start()
    sample = take_sample(header)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cube.nbytes / 2
    assert np.mean(sample.spread, axis=0) == pytest.approx([22, 124.5, 227], abs=1)
