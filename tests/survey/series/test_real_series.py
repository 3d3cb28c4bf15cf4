import json
import shutil

import numpy as np
import pytest
import rasterio
from series_files import composite, entry, flat, write

from tussock.survey.series.opening import open_series


def read(path):
    with rasterio.open(path) as file:
        return file.read().astype(float)


def test_slovenia_gives_twelve_smooth_months_that_no_cloud_touches(real_data, tmp_path):
    ndvi, masks = (real_data / "slovenia" / f"{n}.tif" for n in ("ndvi_timeseries", "cloud_mask"))
    series, values = composite(entry(ndvi, "ndvi"), entry(masks, "cloud"))
    assert (series.year, values.shape) == (2017, (12, 101, 100))
    assert np.isfinite(values).all()
    assert np.abs(np.fft.rfft(values, axis=0)[3:]).max() < 1e-4
    assert values[6].mean() > values[0].mean() + 0.25
    with rasterio.open(ndvi) as file:
        spoiled = np.where(read(masks) == 1, -0.9, file.read())
        place = {"names": file.descriptions, "transform": file.transform}
    write(tmp_path / "spoiled.tif", spoiled, **place)
    _, again = composite(entry(tmp_path / "spoiled.tif", "ndvi"), entry(masks, "cloud"))
    np.testing.assert_array_equal(again, values)


def test_two_julys_of_sentinel_2_as_ndvi_as_bands_and_unnamed(real_data):
    def pattern(kind, day="{date}"):
        return real_data / "samples" / "satellite" / f"S2A2A_{day}_022_Barbellino_{kind}_10.tif"

    masks = entry(pattern("SCL"), "cloud")
    classes = np.kron(read(pattern("SCL", "20170703")), np.ones((2, 2)))
    clear = np.isin(classes, (2, 4, 5, 6, 7))
    expected = np.where(clear, read(pattern("NDVI", "20170703")) / 10000, np.nan)
    assert 0 < clear.mean() < 1
    series, values = composite(entry(pattern("NDVI"), "ndvi"), masks, year=2017)
    assert series.bands == ("ndvi_07",)
    np.testing.assert_allclose(values, expected, atol=1e-6)
    names = "skip,skip,skip,red,skip,skip,skip,nir,skip,skip,skip"
    np.testing.assert_allclose(
        composite(entry(pattern("BOA"), names), masks, year=2017)[1], expected, atol=2e-4
    )
    (unnamed,) = open_series([entry(pattern("BOA")), masks])
    assert unnamed.bands == tuple(f"b{number}_07" for number in range(1, 12))


@pytest.mark.parametrize("name", ["MTD_MSIL2A_N0509.xml", "S2A_T01KAB_20230821_N0509.json"])
def test_real_metadata_gives_the_offset(real_data, tmp_path, name):
    samples = real_data / "samples" / "satellite"
    assets = json.loads((samples / "S2A_T01KAB_20230821_N0509.json").read_bytes())["assets"]
    for key, value in (("red", 1400), ("nir", 4500), ("scl", 4)):
        write(tmp_path / assets[key]["href"], flat(value, "uint16"))
    path = shutil.copyfile(samples / name, tmp_path / name)
    series, values = composite(entry(path))
    assert series.year == 2023
    np.testing.assert_allclose(values[:, 0, 0], [0.04, 0.35], atol=1e-6)
