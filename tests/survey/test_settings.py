import numpy as np
import pytest
from survey_files import noise, pixels_of, settings_file, write

from tussock.errors import InputError
from tussock.survey.opening import open_survey
from tussock.survey.settings import read_label_files

# Files of version 1 must mean this for ever.
EVERYTHING = """\ufeffversion = 1
resolution = 2

[[inputs]]
path = "data/a.tif"
flight = "May"
sensor = "ms"
bands = ["red", "skip", "nir"]
unit = "percent"
scale = 0.01
offset = -10
nodata = 7
crs = 32633

[formulas]
gap = "nir - red"

[[labels]]
path = "plots.csv"
crs = "EPSG:4326"
class_field = "Code"
"""


def test_what_is_stated_replaces_what_the_file_says(tmp_path):
    values = np.array([2000, 0, 6000], "uint16")[:, None, None] * np.ones((4, 4), "uint16")
    values[:, :2, :2] = 7
    write(tmp_path / "data" / "a.tif", values, crs="EPSG:32611", nodata=2000, scales=[5] * 3)
    path = settings_file(tmp_path, EVERYTHING)
    survey = open_survey(path)
    assert [(b.name, b.unit) for b in survey.bands] == [
        ("may.ms.red", "reflectance"),
        ("may.ms.nir", "reflectance"),
    ]
    assert survey.scenes[0].grid.crs.to_epsg() == 32633
    found = pixels_of(path, ["red", "gap"]).values.reshape(2, 4)
    np.testing.assert_allclose(found, [[np.nan, *[0.1] * 3], [np.nan, *[0.4] * 3]], atol=1e-6)
    assert survey.label_files == read_label_files(path)
    assert survey.label_files[0].path == tmp_path / "plots.csv"


def test_nodata_none_keeps_a_black_edge(tmp_path):
    values = noise()
    values[:, :5] = 0
    write(tmp_path / "a.tif", values, nodata=0)
    path = settings_file(tmp_path, '[[inputs]]\npath = "a.tif"\nnodata = "none"')
    assert pixels_of(path).complete.all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 2", "newer Tussock"),
        ("", r"no \[\[inputs\]\]"),
        ('[[inputs]]\npath = "a.tif"\nscael = 2', "inputs entry 1, scael: there is no such key"),
        ('[[inputs]]\npath = "a.tif"\nunit = "furlongs"', "unit: .*'reflectance'"),
        ('[[inputs]]\npath = "a.tif"\ncrs = "mine"', "no such coordinate system"),
        ('[[inputs]]\npath = "C:\\Users\\a.tif"', "single quotes"),
        ('[[inputs]]\npath = "a.tif"\n[registration.shifts]\nsm = [1, 1]', "sm, which is not"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    write(tmp_path / "a.tif", noise())
    with pytest.raises(InputError, match=f"survey.toml.*{cause}"):
        open_survey(settings_file(tmp_path, text))
