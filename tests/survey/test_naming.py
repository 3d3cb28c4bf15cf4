import numpy as np
import pytest
from survey_files import band_names, noise, pixels_of, reflectance, write

from tussock.errors import InputError
from tussock.survey.opening import open_survey

FIVE = "blue,green,red,rededge,nir"


@pytest.mark.parametrize(
    ("prefix", "file", "values", "names", "expected"),
    [
        ("", "a", noise(), (), "rgb.red rgb.green rgb.blue"),
        ("", "a", noise(), ("NIR", "Green", "Red"), "ms.nir ms.green ms.red"),
        ("", "a", noise(dtype="uint16"), (), "image.b1 image.b2 image.b3"),
        ("", "a", reflectance(2), ("Red edge", "Near-Infrared"), "ms.rededge ms.nir"),
        ("", "a", reflectance(2), ("B4", "B8A"), "image.b4 image.b8a"),
        ("", "a", reflectance(2), ("668 nm", "0.842 µm"), "ms.red ms.nir"),
        ("", "a", reflectance(2), ("NIR", "LWIR"), "ms.nir thermal.thermal"),
        ("", "scene_B04_10m", reflectance(), (), "image.b4"),
        ("", "Red Hill 2024", reflectance(), (), "image.b1"),
        ("", "Green Lane_transparent_reflectance_red edge", reflectance(), (), "ms.rededge"),
        ("", "Green_Red", reflectance(), (), "ms.red"),
        ("", "site_red_edge_nir", reflectance(), (), "ms.nir"),
        ("", "chm_site3", reflectance(), (), "height.chm"),
        ("NIR, Red edge=", "a", reflectance(2), (), "ms.nir ms.rededge"),
        ("skip,red,nir=", "a", noise(), (), "ms.red ms.nir"),
        ("ms.red=", "B3", reflectance(), (), "ms.red"),
        ("slope=", "a", reflectance(), (), "slope.slope"),
        ("hyper=", "a", reflectance(2), (), "hyper.b1 hyper.b2"),
        ("may=", "a", noise(), (), "may.red may.green may.blue"),
        ("rgb=", "a", noise(dtype="uint16"), (), "rgb.red rgb.green rgb.blue"),
        ("", "год=2024, поле", noise(), (), "rgb.red rgb.green rgb.blue"),
    ],
)
def test_names(tmp_path, prefix, file, values, names, expected):
    path = write(tmp_path / f"{file}.tif", values, names=names)
    assert band_names(f"{prefix}{path}") == expected.split()


def test_no_role_is_guessed_from_the_number_of_bands(tmp_path):
    survey = open_survey(write(tmp_path / "a.tif", reflectance(5)))
    assert [layer.name for layer in survey.layers(["b4"])] == ["image.b4"]
    for name in ("ndvi", "nir"):
        with pytest.raises(InputError, match=f"{FIVE}=FILE"):
            survey.layers([name])


def test_too_few_or_repeated_names_are_refused(tmp_path):
    path = write(tmp_path / "a.tif", reflectance(3))
    with pytest.raises(InputError, match=r"3 bands.*names 2"):
        open_survey(f"red,nir={path}")
    with pytest.raises(InputError, match="same name"):
        open_survey(f"red,nir,red={path}")


def test_a_model_finds_its_bands_by_name_in_any_order(tmp_path):
    values = reflectance(2)
    one = write(tmp_path / "one.tif", values, names=("red", "nir"))
    other = write(tmp_path / "other.tif", values[::-1], names=("nir", "red"))
    for path in (one, other):
        found = pixels_of(path, ["ms.red", "ms.nir"], bands=["ms.red", "ms.nir"])
        np.testing.assert_array_equal(found.values, values)
    with pytest.raises(InputError, match=r"needs ms\.rededge.*ms\.rededge=FILE"):
        open_survey(one, bands=["ms.red", "ms.rededge"])


def test_a_bare_name_prefers_the_multispectral_sensor(tmp_path):
    rgb = write(tmp_path / "rgb.tif", noise())
    ms = write(tmp_path / "ms.tif", reflectance(5))
    survey = open_survey([rgb, f"{FIVE}={ms}"])
    found = survey.layers(["NIR", "red", "rgb"])
    assert " ".join(one.name for one in found) == "ms.nir ms.red rgb.red rgb.green rgb.blue"


def test_a_second_rgb_asks_for_a_name(tmp_path):
    first, second = (write(tmp_path / f"{name}.tif", noise()) for name in "ab")
    with pytest.raises(InputError, match=r"both give rgb\.red.*may="):
        open_survey([first, second])
    assert open_survey([f"may={first}", f"july={second}"]).sensors == ("may", "july")
