"""Public files, read as their owners read them."""

import numpy as np
import pytest
import rasterio
from survey_files import band_names, pixels_of

from tussock.errors import InputError
from tussock.survey.opening import open_survey


@pytest.fixture
def drone(real_data):
    return real_data / "samples" / "drone"


@pytest.mark.parametrize(
    ("name", "bands", "valid"),
    [
        ("plantcv_rgb", "rgb.red rgb.green rgb.blue", 30_385),
        ("plantcv_615", "image.b1 image.b2 image.b3 image.b4 image.b5", 11_651),
        ("d2s_dsm", "height.dsm", 47_125),
        ("TEAK_043", "rgb.red rgb.green rgb.blue", 400 * 400 - 1_585),
        ("webodm_orthophoto", "rgb.red rgb.green rgb.blue", 43_923),
    ],
)
def test_valid_pixels(drone, name, bands, valid):
    path = drone / f"{name}.tif"
    assert [band for band in band_names(path) if band != "height.chm"] == bands.split()
    assert pixels_of(path, bands.split()).complete.sum() == valid


def test_ndvi_of_whole_numbers_on_a_grid_four_microns_away(drone):
    ms = f"blue,green,red,nir,rededge={drone / 'd2s_multispectral.tif'}"
    theirs = drone / "d2s_ndvi_validation.tif"
    found = pixels_of([ms, f"theirs={theirs}"], ["ndvi", "theirs"]).values
    with rasterio.open(theirs) as file:
        np.testing.assert_array_equal(found[1], file.read(1))
    np.testing.assert_allclose(found[0], found[1], atol=1e-6)


def test_an_undeclared_black_border_in_mercator(drone):
    path = drone / "ycbcr_jpeg_mercator.tif"
    assert (~pixels_of(path).complete).sum() == pytest.approx(760_000, rel=0.01)
    grid = open_survey(path).scenes[0].grid
    assert grid.resolution**2 * grid.height * grid.width == pytest.approx(39_325, rel=1e-3)


def test_no_valid_pixel(drone):
    with pytest.raises(InputError, match="no valid pixel"):
        open_survey(drone / "rgba-real-crop.tif")


def test_kelvin(drone):
    found = pixels_of(drone / "thermal_kelvin.tif").values + 273.15
    assert (round(found.min()), round(found.max())) == (299, 344)


def test_sentinel_files_with_no_names_or_scale(real_data):
    stem = real_data / "samples" / "satellite" / "S2A2A_20170703_022_Barbellino"
    assert band_names(f"{stem}_BOA_10.tif") == [f"image.b{n}" for n in range(1, 12)]
    inputs = [f"skip,skip,skip,red,skip,skip,skip,nir,skip,skip,skip={stem}_BOA_10.tif"]
    inputs += [f"{stem}_NDVI_10.tif", f"scl={stem}_SCL_10.tif"]
    ours, theirs, classes = pixels_of(inputs, ["ms.ndvi", "ndvi.ndvi", "scl"]).values
    np.testing.assert_allclose(ours, theirs, atol=2e-4)
    assert classes.shape == (42, 24)


def test_a_cloud_without_a_crs_takes_the_images(drone, real_data):
    found = pixels_of([drone / "TEAK_043.tif", real_data / "samples/lidar/TEAK_043.laz"], ["chm"])
    assert found.complete.mean() > 0.95
    assert 10 < np.nanmax(found.values) < 60


def test_landsat_from_its_band_files(real_data):
    folder = real_data / "landsat"
    assert band_names(folder) == [*(f"image.b{n}" for n in range(1, 8)), "height.dem"]
    red, nir = (next(folder.glob(f"*_B{number}.TIF")) for number in (3, 4))
    assert np.median(pixels_of([f"red={red}", f"nir={nir}"], ["ndvi"]).values) > 0.5


def test_forest_from_every_sensor(real_data):
    folder = real_data / "forest" / "train"
    survey = open_survey([folder / kind / "{id}.tif" for kind in ("rgb", "ms", "hyper", "chm")])
    assert survey.sensors == ("rgb", "ms", "hyper", "height")
    assert len(survey.layers()) == 3 + 5 + 46 + 1
    assert all(scene.grid == scene.sensor_grid("rgb") for scene in survey.scenes)
    assert set(survey.layers(["ndvi"])[0].bands) == {"ms.nir", "ms.red"}
    assert all(band.startswith("hyper.") for band in survey.layers(["hyper.ndvi"])[0].bands)


def test_forest_lidar_in_place_of_its_canopy_model(real_data):
    folder = real_data / "forest" / "train"
    rgb, theirs = folder / "rgb/MLBS_11.tif", f"theirs.chm={folder / 'chm/MLBS_11.tif'}"
    found = pixels_of([rgb, folder / "lidar/MLBS_11.laz", theirs], ["height.chm", "theirs.chm"])
    assert np.nanmedian(np.abs(found.values[0] - found.values[1])) < 1.5


def test_slovenia_from_its_series(real_data):
    folder = real_data / "slovenia"
    inputs = [f"ndvi={folder / 'ndvi_timeseries.tif'}", f"cloud={folder / 'cloud_mask.tif'}"]
    assert band_names(inputs) == [f"ndvi.ndvi_{month:02}" for month in range(1, 13)]
    winter, summer = pixels_of(inputs, ["ndvi_01", "ndvi_07"]).values
    assert summer.mean() > winter.mean() + 0.2
