import numpy as np
import pytest
from rasterio.control import GroundControlPoint
from series_files import composite, entry, flat, write

from tussock.errors import InputError
from tussock.survey.series.opening import open_series

# The last December belongs to the next winter, and April to no season.
VV = {
    "20201215": -14,
    "20210115": -13,
    "20210215": -9,
    "20210415": -2,
    "20210715": -7,
    "20211215": -3,
}


def radar(folder, stored=lambda decibels: decibels, **profile):
    for day, vv in VV.items():
        write(folder / f"{day}.tif", [flat(stored(vv)), flat(stored(vv - 6))], **profile)
    return folder / "{date}.tif"


@pytest.mark.parametrize(
    ("stored", "unit"),
    [(float, None), (lambda db: 10 ** (db / 10), None), (lambda db: 10 ** (db / 20), "amplitude")],
)
def test_seasons_are_medians_in_decibels_and_winter_has_the_december_before(tmp_path, stored, unit):
    series, values = composite(entry(radar(tmp_path, stored), "vv,vh", unit=unit))
    assert (series.sensor, series.unit) == ("radar", "dB")
    assert series.bands == ("vv_winter", "vh_winter", "vv_summer", "vh_summer")
    np.testing.assert_allclose(values[:, 0, 0], [-13, -19, -7, -13], atol=1e-4)


def test_seasons_are_reversed_south_of_the_equator(tmp_path):
    _, values = composite(entry(radar(tmp_path, crs="EPSG:32733"), "vv,vh"))
    assert values[:, 0, 0].tolist() == [-7, -13, -13, -19]


def test_seasons_can_be_stated(tmp_path):
    seasons = {"wet": (11, 12, 1), "dry": (4,), "unseen": (9,)}
    series, values = composite(entry(radar(tmp_path), "vv,skip"), seasons=seasons)
    assert series.bands == ("vv_wet", "vv_dry")
    assert values[:, 0, 0].tolist() == [-13.5, -2]


def test_bright_decibels_stay_decibels_and_zero_fill_is_no_data(tmp_path):
    town = np.linspace(-6, 25, 16).reshape(4, 4)
    write(tmp_path / "20210715_VV.tif", np.where(np.eye(4, k=1), 0.0, town))
    _, values = composite(entry(tmp_path / "{date}_VV.tif"))
    np.testing.assert_allclose(values[0], np.where(np.eye(4, k=1), np.nan, town), atol=1e-5)


def test_radar_follows_the_year_of_the_ndvi(tmp_path):
    pattern = radar(tmp_path)
    write(tmp_path / "20180715.tif", [flat(-5), flat(-11)])
    write(tmp_path / "s2" / "20180701.tif", flat(0.5))
    found = open_series([entry(pattern, "vv,vh"), entry(tmp_path / "s2" / "{date}.tif", "ndvi")])
    assert [(series.sensor, series.year) for series in found] == [("ndvi", 2018), ("radar", 2018)]


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_raw_and_uncalibrated_images_are_refused(tmp_path):
    points = [GroundControlPoint(r, c, 15 + c, 46 - r) for r, c in ((0, 0), (0, 4), (4, 0))]
    raw = {"transform": None, "gcps": points, "crs": "EPSG:4326"}
    write(tmp_path / "raw" / "20210715.tif", flat(180, "uint16"), **raw)
    product = tmp_path / "S1A_IW_GRDH_1SDV_20210715T051234.SAFE"
    product.mkdir()
    for path in (tmp_path / "raw" / "{date}.tif", product):
        with pytest.raises(InputError, match="terrain-corrected"):
            composite(entry(path, "vv"))
    write(tmp_path / "20210715.tif", flat(180, "uint16"))
    with pytest.raises(InputError, match="not backscatter"):
        composite(entry(tmp_path / "{date}.tif", "vv"))
