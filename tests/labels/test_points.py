import pandas as pd
import pytest
from labels.fieldwork import NORTH, UTM, WEST, Field, degree_grid, picture, table, utm_grid
from rasterio.crs import CRS

from tussock.errors import InputError
from tussock.grid import transformer
from tussock.labels.opening import open_labels
from tussock.survey.settings import LabelFile

COLS, ROWS = [10, 50, 90, 130], [20, 40, 60, 180]
GROUND = [Field(utm_grid())]


def rover():
    x, y = [WEST + col + 0.375 for col in COLS], [NORTH - row - 0.625 for row in ROWS]
    lon, lat = transformer(UTM, CRS.from_epsg(4326)).transform(x, y)
    return pd.DataFrame(
        {
            "Name": ["P1", "P2", "P3", "P4"],
            "Code": ["sedge", "moss", "moss", "sedge"],
            "Easting": x,
            "Northing": y,
            "Elevation": [412.125, 413.5, 411.0, 412.75],
            "Longitude": lon,
            "Latitude": lat,
            "Solution status": ["FIX", "FIX", "FLOAT", "FIX"],
        }
    )


def assert_right(labels):
    assert table(labels) == [(1, "moss"), (2, "sedge")]
    assert picture(labels)[ROWS, COLS].tolist() == [2, 1, 1, 2]
    assert labels.class_pixels.sum() == 4


@pytest.mark.parametrize(
    "text",
    [
        lambda points: points.to_csv(index=False),
        lambda points: points.to_csv(),
        lambda points: points.to_csv(index=False, sep=";", decimal=","),
        lambda points: points.to_csv(index=False, decimal=","),
        lambda points: points.to_csv(index=False, sep="\t", lineterminator="\r\n"),
        lambda points: "\ufeff" + points.to_csv(index=False),
        lambda points: "Survey of 3 May, north fen\n\n" + points.to_csv(index=False),
        lambda points: points.to_csv(index=False).replace("\n", "\n,,,,,,,\n\n"),
        lambda points: points.rename(columns=str.upper).to_csv(index=False),
        lambda points: points.rename(columns={"Easting": " easting (m)"}).to_csv(index=False),
    ],
)
def test_a_table_gives_the_same_labels_however_it_was_saved(tmp_path, text):
    (tmp_path / "rover.CSV").write_text(text(rover()), encoding="utf-8", newline="")
    assert_right(open_labels(tmp_path / "rover.CSV", GROUND))


def test_a_workbook(tmp_path):
    rover().to_excel(tmp_path / "rover.xlsx", index=False, startrow=2, startcol=1)
    assert_right(open_labels(tmp_path / "rover.xlsx", GROUND))


@pytest.mark.parametrize(
    "change",
    [
        lambda points: points,
        lambda points: points.drop(columns=["Easting", "Northing"]),
        lambda points: points.drop(columns=["Longitude", "Latitude"]),
        lambda points: points.assign(Easting=None, Northing=None),
        lambda points: points.assign(Easting=points.Easting + 30),  # a local grid, over the image
        lambda points: points[["Code"]].assign(y=points.Latitude, x=points.Longitude),
        lambda points: points.set_axis([7, 7, 3, 1]),
    ],
)
def test_the_right_pair_of_coordinates_is_used(change):
    assert_right(open_labels(change(rover()), GROUND))


def test_longitude_and_latitude_serve_imagery_in_another_system():
    labels = open_labels(rover(), [Field(degree_grid())])
    assert labels.regions.x == pytest.approx(rover().Longitude, abs=8e-6)


def test_degrees_minutes_and_seconds():
    def spelled(degrees, letter):
        minutes, seconds = divmod(degrees % 1 * 3600, 60)
        return f"{int(degrees)}°{int(minutes)}'{seconds:.4f}\"{letter}"

    points = rover()
    points = points[["Code"]].assign(
        lat=[spelled(value, "N") for value in points.Latitude],
        lon=[spelled(value, " E") for value in points.Longitude],
    )
    assert_right(open_labels(points, GROUND))


def test_settings_name_the_columns_and_their_system(tmp_path):
    points = rover()
    x, y = transformer(UTM, CRS.from_epsg(3035)).transform(points.Easting, points.Northing)
    path = tmp_path / "punkte.csv"
    pd.DataFrame({"Art": points.Code, "Team": list("AABB"), "RW": x, "HW": y}).to_csv(path)
    with pytest.raises(InputError, match="no columns of coordinates"):
        open_labels(path, GROUND)
    settings = LabelFile(path=path, x="rw", y="hw", crs="EPSG:3035", class_field="Art")
    assert_right(open_labels(path, GROUND, files=[settings]))


def test_swapped_columns_are_an_error():
    points = rover()[["Code", "Longitude", "Latitude"]].set_axis(["Code", "lat", "lon"], axis=1)
    with pytest.raises(InputError, match="swapped"):
        open_labels(points, GROUND)


def test_a_bad_coordinate_is_named_with_its_row(tmp_path):
    (tmp_path / "p.csv").write_text(f"x,y,class\n{WEST + 5},{NORTH - 5},a\n\n5000O7,{NORTH},b\n")
    with pytest.raises(InputError, match="row 4: '5000O7' in column x"):
        open_labels(tmp_path / "p.csv", GROUND)
