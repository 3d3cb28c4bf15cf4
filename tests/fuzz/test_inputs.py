"""The input syntax, survey.toml and formulas: any text is read, or refused with a message."""

import tomllib
from contextlib import suppress

import numpy as np
import pytest
import tomli_w
from fuzzing import garbled, read_or_refuse, soups, with_junk
from survey_files import LEFT, TOP, band_names, noise, pixels_of, reflectance, settings_file, write

from tussock.errors import InputError
from tussock.layers.catalogue import derive_layer
from tussock.survey.settings import read_settings

SETTINGS = f"""
version = 1
resolution = 2.0
year = 2021
seasons = {{ wet = [11, 12] }}
formulas = {{ mine = "nir - 2 * rgb.red" }}
inputs = [
  {{ path = "a.tif", sensor = "rgb", nodata = 0, crs = 32633 }},
  {{ path = "b.tif", bands = ["red", "nir"], unit = "percent", scale = 90.0, offset = 1.0 }},
  {{ path = "c.tif", name = "thermal", flight = "may" }},
]
labels = [{{ path = "p.csv", crs = 4326, encoding = "gbk", x = "e", y = "n" }}]
[registration]
automatic = false
shifts = {{ ms = [0.5, -1.0] }}
control_points = {{ "may.thermal" = [[{LEFT + 2}, {TOP - 2}, {LEFT + 3}, {TOP - 2}]] }}
"""
BANDS = {"ms.red": np.float32([0, 0.1, np.nan]), "ms.nir": np.float32([0, 0.5, 1])}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "far" / "down"
    write(folder / "a.tif", noise())
    write(folder / "b.tif", reflectance(2))
    write(folder / "c.tif", noise(1, dtype="float32", low=10, high=30))
    monkeypatch.chdir(folder)
    return folder


def test_input_syntax(folder):
    words = (
        *("a.tif", "b.tif", ".tif", ".toml", ".laz", "=", "=", ",", ".", " ", "-", "*", "[", "{"),
        *("{id}", "{date}", "red", "nir", "ms", "skip", "cloud", "chm", "ndvi", "草", "İ", "²"),
        *("~nobody-here", "\0", "\n", "\udcff", "x" * 300, "=a.tif", "=b.tif", "=*.tif"),
    )
    read_or_refuse(lambda text: pixels_of([text]), soups(words, 700, 4))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("most", [150, pytest.param(None, marks=pytest.mark.slow)])
def test_settings_with_junk_values(folder, most):
    def as_text():
        for description, table in with_junk(tomllib.loads(SETTINGS), most):
            with suppress(TypeError):  # TOML has no None
                yield description, tomli_w.dumps(table)

    def read(text):
        pixels_of(settings_file(folder, text), ["mine", "thermal"])

    read(SETTINGS)
    read_or_refuse(read, as_text())


def test_garbled_settings(folder):
    def read(content):
        (folder / "survey.toml").write_bytes(content)
        read_settings(folder / "survey.toml")

    deep, long = b"a = " + b"[" * 100_000, b"year = " + b"9" * 5000
    read_or_refuse(read, [*garbled(SETTINGS.encode(), 300), ("deep", deep), ("long", long)])


@pytest.mark.parametrize(
    "text", ["resolution = 1e300", "registration.control_points.ms = [[1, 1e300, 1, 1]]"]
)
def test_a_length_beyond_any_map_is_refused(folder, text):
    with pytest.raises(InputError, match="less than"):
        read_settings(settings_file(folder, text))


def test_a_file_may_start_with_a_tilde(folder):
    (folder / "a.tif").rename(folder / "~draft.tif")
    assert band_names(["~draft.tif"]) == ["rgb.red", "rgb.green", "rgb.blue"]


@pytest.mark.parametrize("name", ["UTM", "foo", "Lambert"])
def test_a_vague_coordinate_system_is_not_guessed(folder, name):
    with pytest.raises(InputError, match="no such coordinate system"):
        read_settings(settings_file(folder, f'inputs = [{{path = "a.tif", crs = "{name}"}}]'))


@pytest.mark.parametrize("name", ["32633", "EPSG:32633", "wgs 84 / UTM zone 33N"])
def test_a_coordinate_system_has_several_spellings(folder, name):
    path = settings_file(folder, f'inputs = [{{path = "a.tif", crs = "{name}"}}]')
    assert read_settings(path).inputs[0].crs == "EPSG:32633"


def computed(formulas):
    values = derive_layer("f0", list(BANDS), formulas).compute(BANDS)
    assert values.shape == (3,) and values.dtype == np.float32 and not np.isinf(values).any()


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_formulas():
    words = (
        *("nir", "red", "ms.nir", "ndvi", "vci", "entr", "f0", "'ms.red'", "sqrt(", "min(", "log("),
        *("+nir", "*red", "/red", "^nir", "-", "+", "*", "^", "(", ")", ")", ",", ".", "'", "²"),
        *("0", "2", "1e299", "1e999", "9" * 400, "1j", "[0]", "lambda:", " if ", "草", "\0", "\\"),
    )
    read_or_refuse(lambda text: computed({"f0": text}), soups(words, 4000, 6))


@pytest.mark.parametrize(
    "formulas",
    [
        {f"f{n}": f"f{n + 1} * f{n + 1}" for n in range(60)} | {"f60": "nir"},
        {f"f{n}": f"f{n + 1}" for n in range(500)} | {"f500": "nir"},
        {"f0": "-" * 2000 + "nir"},
        {"f0": "(" * 2000 + "nir" + ")" * 2000},
        {"f0": "[" + "-" * 900 + "nir]"},
        {"f0": "nir" + "+nir" * 1_000_000},
    ],
    ids=["doubling", "chained", "signs", "brackets", "list", "long"],
)
def test_a_formula_without_end_is_refused(formulas):
    with pytest.raises(InputError, match="cannot be used") as refusal:
        computed(formulas)
    assert len(str(refusal.value)) < 600
