from datetime import date, datetime
from pathlib import Path

import pytest

from tussock.errors import InputError
from tussock.survey.series.dates import date_in, dated_paths, read_dates

ORIGIN = Path("s2/{date}.tif")


@pytest.mark.parametrize(
    "text",
    [
        *["2021-06-20", "20210620", "2021_06_20", "2021.6.20", "2021/06/20", "2021171"],
        *["20210620T100031", "2021-06-20T10:00:31.024Z", "2021-06-20 10:00"],
        *["20-06-2021", "20.6.2021", "20062021", "06-20-2021"],
        *["20Jun2021", "20-JUN-2021", "June 20, 2021", "2021-Jun-20"],
    ],
)
def test_spellings_of_one_day(text):
    assert read_dates([text], ORIGIN)[0].date() == date(2021, 6, 20)


@pytest.mark.parametrize("text", ["2021-06", "202106", "2021_6", "Jun2021", "2021-June", "06-2021"])
def test_spellings_of_one_month(text):
    assert read_dates([text], ORIGIN) == [datetime(2021, 6, 1)]


def test_one_plain_date_settles_the_order_of_the_rest():
    assert read_dates(["03-04-2021", "25-04-2021"], ORIGIN)[0] == datetime(2021, 4, 3)
    assert read_dates(["03-04-2021", "04-25-2021"], ORIGIN)[0] == datetime(2021, 3, 4)


@pytest.mark.parametrize("texts", [["03-04-2021", "05-06-2021"], ["210620", "210715"]])
def test_an_ambiguous_date_is_never_guessed(texts):
    with pytest.raises(InputError, match=r"may mean .* date_order"):
        read_dates(texts, ORIGIN)


def test_a_stated_order_settles_it():
    assert read_dates(["03-04-2021"], ORIGIN, "mdy") == [datetime(2021, 3, 4)]
    assert read_dates(["210620"], ORIGIN, "ymd") == [datetime(2021, 6, 20)]


def test_an_impossible_date_is_named():
    with pytest.raises(InputError, match="'2021-02-30' is not a date"):
        read_dates(["2021-02-30"], ORIGIN)


def test_dates_within_band_descriptions():
    assert date_in("20210105T103421_20210105T103550_T33TWN_NDVI") == "20210105T103421"
    assert date_in("ndvi_2021_03") == "2021_03"
    assert not any(map(date_in, ["Band 12", "2201.5 nm", "red", "123456"]))


def test_a_pattern_takes_its_own_files_only(tmp_path):
    folder = tmp_path / "данные [a], b"
    folder.mkdir()
    names = ["S2A_20210105.tif", "S2B_20210110.TIF", "S2A_20210105_cloud.tif", "S2A_median.tif"]
    for name in [*names, "S2A_20210105.tif.aux.xml", "._S2A_20210105.tif"]:
        (folder / name).touch()
    found = dated_paths(folder / "*_{date}.tif")
    assert found == {folder / names[0]: "20210105", folder / names[1]: "20210110"}
    with pytest.raises(InputError, match="matches nothing"):
        dated_paths(folder / "{date}.tif")
