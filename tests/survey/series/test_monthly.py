import numpy as np
import pytest
from affine import Affine
from rasterio.crs import CRS
from series_files import composite, entry, flat, season, write

from tussock.errors import InputError
from tussock.grid import Grid
from tussock.survey.series import compositing
from tussock.survey.series.inputs import is_series
from tussock.survey.series.smoothing import harmonic_fit

MONTHS = range(1, 13)
CURVE = season(MONTHS)


def write_year(folder, year=2021, months=MONTHS, value=lambda month: flat(season(month))):
    for month in months:
        write(folder / f"{year}-{month:02}-15.tif", value(month))
    return folder / "{date}.tif"


def assert_curve(values, curve=CURVE):
    np.testing.assert_allclose(
        values, np.broadcast_to(curve[:, None, None], values.shape), atol=2e-4
    )


def test_each_month_is_the_median_of_its_dates(tmp_path):
    pattern = write_year(tmp_path)
    write(tmp_path / "2021-03-01.tif", flat(-0.9))
    write(tmp_path / "2021-03-30.tif", flat(0.95))
    series, values = composite(entry(pattern, "ndvi"))
    assert (series.sensor, series.year) == ("ndvi", 2021)
    assert series.bands == tuple(f"ndvi_{month:02}" for month in MONTHS)
    assert_curve(values)


def test_gaps_take_the_pooled_neighbouring_years_and_observed_months_stay(tmp_path):
    pattern = write_year(tmp_path)
    march = flat(season(3))
    march[0, 0] = np.nan
    write(tmp_path / "2021-03-15.tif", march)
    others = {"2020-03-01": 0.1, "2020-03-20": 0.2, "2022-03-05": 0.9, "2019-03-05": -1.0}
    for day, value in others.items():
        write(tmp_path / f"{day}.tif", flat(value))
    _, values = composite(entry(pattern, "ndvi"))
    assert_curve(values[:, 1:])
    filled = np.where(np.arange(12) == 2, 0.2, CURVE).astype(np.float32)
    np.testing.assert_allclose(values[:, 0, 0], harmonic_fit(filled[:, None])[:, 0], atol=1e-6)


def test_the_year_is_the_one_with_most_clear_months_unless_stated(tmp_path):
    pattern = write_year(tmp_path / "s2", 2018, range(1, 11))
    write_year(tmp_path / "s2", 2021, value=lambda month: flat(0.3))
    masks = write_year(tmp_path / "masks", 2018, range(1, 11), lambda month: flat(0, "uint8"))
    write_year(tmp_path / "masks", 2021, value=lambda month: flat(month > 9, "uint8"))
    entries = entry(pattern, "ndvi"), entry(masks, "cloud")
    series, values = composite(*entries)
    assert series.year == 2018
    assert_curve(values)
    assert_curve(composite(*entries, year=2021)[1], np.full(12, 0.3))
    with pytest.raises(InputError, match="one of 2018, 2021"):
        composite(*entries, year=2020)


def cloudy_year(folder, mask_of, **profile):
    """In April, cloud hides the upper left quarter."""
    cloud = np.kron([[1, 0], [0, 0]], np.ones((2, 2))) > 0
    for month in MONTHS:
        hidden = cloud & (month == 4)
        write(folder / f"2021{month:02}15.tif", np.where(hidden, 0.01, season(month)))
        write(folder / f"2021{month:02}15_mask.tif", mask_of(hidden), **profile)
    return entry(folder / "{date}.tif", "ndvi"), folder / "{date}_mask.tif"


@pytest.mark.parametrize(
    ("mask_of", "profile"),
    [
        (lambda hidden: np.uint8(hidden), {}),
        (lambda hidden: np.uint8(hidden), {"nodata": 0}),
        (lambda hidden: np.uint8(255 * hidden), {"nodata": 255}),
        (lambda hidden: np.uint16(1024 * hidden), {}),
        (lambda hidden: np.uint8(np.where(hidden, 9, 4)[::2, ::2]), {"pixel": 20, "nodata": 0}),
    ],
)
def test_clouds_leave_no_trace(tmp_path, mask_of, profile):
    ndvi, masks = cloudy_year(tmp_path, mask_of, **profile)
    assert_curve(composite(ndvi, entry(masks, "cloud"))[1])


@pytest.mark.parametrize(
    ("mask_of", "message", "clear"),
    [
        (lambda hidden: np.uint8(4 * hidden), "neither 0 and 1", (0,)),
        (lambda hidden: np.uint8(~hidden), "mark clear pixels", (1,)),
    ],
)
def test_a_mask_of_another_scheme_needs_its_clear_values(tmp_path, mask_of, message, clear):
    ndvi, masks = cloudy_year(tmp_path, mask_of)
    with pytest.raises(InputError, match=message):
        composite(ndvi, entry(masks, "cloud"))
    assert_curve(composite(ndvi, entry(masks, "cloud", clear=clear))[1])


def test_a_date_without_its_mask_and_a_mask_without_a_series_are_refused(tmp_path):
    ndvi, masks = cloudy_year(tmp_path, np.uint8)
    with pytest.raises(InputError, match="no optical series"):
        composite(entry(masks, "cloud"))
    (tmp_path / "20210415_mask.tif").unlink()
    with pytest.raises(InputError, match="no cloud mask for 2021-04-15"):
        composite(ndvi, entry(masks, "cloud"))


def test_untagged_ten_thousands_are_scaled_and_other_scales_refused(tmp_path):
    pattern = write_year(tmp_path / "a", value=lambda m: flat(round(season(m) * 1e4), "int16"))
    write(tmp_path / "a" / "2021-05-15.tif", flat(-9999, "int16"))
    write(tmp_path / "a" / "2021-06-15.tif", flat(season(6)))
    assert_curve(composite(entry(pattern, "ndvi"))[1])
    bytes_ = write_year(tmp_path / "b", value=lambda month: flat(150, "uint8"))
    with pytest.raises(InputError, match="scale and offset"):
        composite(entry(bytes_, "ndvi"))
    assert_curve(composite(entry(bytes_, "ndvi", scale=0.01, offset=-1))[1], np.full(12, 0.5))


def test_dated_bands_give_the_same_as_dated_files(tmp_path):
    stack = np.array([flat(value) for value in CURVE])
    days = tuple(f"2021-{month:02}-15" for month in MONTHS)
    described = entry(write(tmp_path / "a.tif", stack, names=[f"{day}_NDVI" for day in days]))
    plain = write(tmp_path / "b.tif", stack)
    assert is_series(described)
    assert not is_series(entry(plain, "ndvi"))
    assert_curve(composite(described)[1])
    assert_curve(composite(entry(plain, "ndvi", dates=days))[1])


def test_ndvi_comes_from_the_medians_of_red_and_nir(tmp_path):
    for day, (red, nir) in {1: (400, 2000), 2: (500, 6000), 3: (900, 3000)}.items():
        bands = [flat(value, "uint16") for value in (7, red, nir)]
        write(tmp_path / f"2021-07-0{day}.tif", bands)
    series, values = composite(entry(tmp_path / "{date}.tif", "skip,red,nir"))
    assert series.bands == ("ndvi_07",)
    np.testing.assert_allclose(values, (3000 - 500) / (3000 + 500), rtol=1e-6)
    with pytest.raises(InputError, match="3 bands for a date"):
        composite(entry(tmp_path / "{date}.tif", "red,nir"))


def test_counts_that_may_hold_the_sentinel_offset_are_not_guessed(tmp_path):
    write(tmp_path / "2023-07-01.tif", [flat(1500, "uint16"), flat(4000, "uint16")])
    with pytest.raises(InputError, match="offset of 1000"):
        composite(entry(tmp_path / "{date}.tif", "red,nir"))
    _, values = composite(entry(tmp_path / "{date}.tif", "red,nir", scale=1e-4, offset=-0.1))
    np.testing.assert_allclose(values, 0.25 / 0.35, rtol=1e-5)


def test_any_other_band_is_smoothed_under_its_own_name(tmp_path):
    pattern = write_year(tmp_path, value=lambda month: flat(40 * season(month)))
    series, values = composite(entry(pattern, "lai"))
    assert series.bands[0] == "lai_01"
    assert_curve(values / 40)


def test_tiles_of_one_date_are_joined(tmp_path):
    write(tmp_path / "2021-07-01-west.tif", flat(0.2))
    write(tmp_path / "2021-07-01-east.tif", flat(0.6), left=500_040)
    _, values = composite(entry(tmp_path / "{date}-*.tif", "ndvi"))
    np.testing.assert_allclose(values[0, 0], [0.2] * 4 + [0.6] * 4)


def test_windows_and_clipping_do_not_change_values(tmp_path, monkeypatch):
    random = np.random.default_rng(0)

    def noisy(month):
        return np.where(
            random.uniform(size=(150, 300)) < 0.3, np.nan, random.uniform(size=(150, 300))
        )

    ndvi = entry(write_year(tmp_path, value=noisy), "ndvi")
    _, whole = composite(ndvi)
    monkeypatch.setattr(compositing, "_WINDOW_PIXELS", 1000)
    np.testing.assert_allclose(composite(ndvi, year=2021)[1], whole, atol=1e-5)
    site = Grid(100, 100, Affine(1, 0, 500_500, 0, -1, 5_199_600), CRS.from_epsg(32633))
    np.testing.assert_allclose(composite(ndvi, within=site)[1], whole[:, 24:66, 34:76], atol=1e-5)
    with pytest.raises(InputError, match="do not overlap"):
        composite(ndvi, within=Grid(9, 9, Affine(1, 0, 600_000, 0, -1, 5e6), site.crs))


def test_it_is_computed_once_and_again_when_a_file_changes(tmp_path):
    ndvi = entry(write_year(tmp_path), "ndvi")
    first, _ = composite(ndvi)
    written = first.composite().stat().st_mtime_ns
    again = composite(ndvi)[0]
    assert (again.composite(), again.notes) == (first.composite(), first.notes)
    assert first.composite().stat().st_mtime_ns == written
    write_year(tmp_path, value=lambda month: flat(0.1))
    assert_curve(composite(ndvi)[1], np.full(12, 0.1))


def test_a_damaged_date_is_named(tmp_path):
    pattern = write_year(tmp_path)
    (tmp_path / "2021-05-15.tif").write_bytes(b"<html>")
    with pytest.raises(InputError, match=r"2021-05-15\.tif"):
        composite(entry(pattern, "ndvi"))


def test_a_series_cut_to_a_thin_strip_is_still_found(tmp_path):
    counts = np.full((700, 700), -32768, np.int16)
    counts[:40] = 6000
    write(tmp_path / "2021-07-01.tif", counts, nodata=-32768)
    _, values = composite(entry(tmp_path / "{date}.tif", "ndvi"))
    np.testing.assert_allclose(values[0], np.where(counts > 0, 0.6, np.nan), rtol=1e-6)
