import json

import laspy
import numpy as np
import pytest
from survey_files import LEFT, TOP, noise, pixels_of, reflectance, settings_file, write
from typer.testing import CliRunner

import tussock
from tussock.cli.app import app
from tussock.errors import InputError
from tussock.survey.heights import clouds
from tussock.survey.opening import open_survey


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "поле, [b]1"
    write(folder / "ortho.tif", noise())
    write(folder / "site_thermal.tif", np.full((4, 2), 29815, "uint16"), 4)
    write(folder / "NDVI_color.tif", noise())
    return folder


def write_cloud(path):
    cloud = laspy.create()
    cloud.header.offsets = [LEFT, TOP, 0]
    cloud.x, cloud.y, cloud.z = noise(3, (1, 400), "float64", 0, 16)[:, 0] + [
        [LEFT],
        [TOP - 16],
        [0],
    ]
    cloud.write(path)
    return path


def test_it_shows_each_band_with_reasons(site):
    run = CliRunner().invoke(app, ["inspect", str(site), "--json"])
    found = json.loads(run.stdout)
    heat = found["bands"][3]
    assert (heat["name"], heat["name_reason"]) == ("thermal.thermal", "file name")
    assert heat["unit"] == "celsius" and "centikelvin" in heat["unit_reason"]
    assert heat["low"] == heat["high"] == pytest.approx(25, abs=1e-4)
    assert [(s["resolution"], s["overlap"]) for s in found["sensors"]] == [(1, 1), (4, 0.5)]
    assert (found["grid"]["pixels"], found["grid"]["crs"]) == (256, "EPSG:32633")
    assert found["disk"]["stack"] > 256 * 4 * 4
    assert "exg" in found["indices"] and "ndvi" not in found["indices"]
    text = CliRunner().invoke(app, ["inspect", str(site)]).stdout
    assert "[b]1" in text and "NDVI_color.tif: a rendering" in text


def test_it_audits_labels_without_gridding_a_cloud(site, tmp_path, monkeypatch):
    monkeypatch.setattr(clouds, "cloud_heights", lambda *_, **__: pytest.fail("gridded"))
    mask = np.full((16, 16), 255, "uint8")
    mask[:2, :3], mask[8:12, :2], mask[0, 12:] = 1, 2, 2
    cloud = write_cloud(tmp_path / "cloud.las")
    found = tussock.inspect([site, cloud], labels=write(tmp_path / "labels.tif", mask))
    assert "height.chm" in found.layers
    assert [one.pixels for one in found.labels.classes] == [6, 8]
    assert found.labels.pixels_without_data == 4
    assert open_survey([site, cloud], layers=["exg"]).sensors == ("rgb",)


def test_lidar_goes_before_a_surface_model(site, tmp_path):
    dsm = write(site / "dsm.tif", reflectance())
    found = tussock.inspect([site, write_cloud(tmp_path / "cloud.las")])
    assert dsm in [skipped.path for skipped in found.skipped]
    assert {b.file.name for b in found.bands if b.name.startswith("height")} == {"cloud.las"}


def test_written_settings_give_the_same_survey_after_a_move(site, tmp_path):
    expected = pixels_of(f"may={site}")
    tussock.inspect(f"may={site}", write=site / "survey.toml")
    with pytest.raises(InputError, match="--overwrite"):
        tussock.inspect(site, write=site / "survey.toml")
    moved = tmp_path / "moved"
    moved.mkdir()
    for path in site.iterdir():
        (moved / path.name).write_bytes(path.read_bytes())
    assert str(tmp_path) not in (moved / "survey.toml").read_text(encoding="utf-8")
    found = pixels_of(moved / "survey.toml")
    np.testing.assert_array_equal(found.values, expected.values)
    assert list(found.valid) == ["may.rgb", "may.thermal"]


def test_written_settings_keep_patterns_and_earlier_corrections(tmp_path):
    for name in "ab":
        write(tmp_path / "rgb" / f"{name}.tif", noise())
        write(tmp_path / "nir" / f"{name}_nir.tif", reflectance())
    text = '[[inputs]]\npath = "rgb/{id}.tif"\n[[inputs]]\npath = "nir/{id}_nir.tif"\n'
    text += '[registration.shifts]\nms = [1, 0]\n[formulas]\ntwice = "2 * nir"'
    before = open_survey(settings_file(tmp_path, text))
    tussock.inspect(tmp_path / "survey.toml", write=tmp_path / "again.toml")
    after = open_survey(tmp_path / "again.toml")
    assert (after.bands, after.formulas) == (before.bands, before.formulas)
    assert after.scenes[1].sensor_grid("ms").bounds[0] == LEFT + 1


def test_settings_are_written_even_when_the_remedy_lies_in_them(site, tmp_path):
    wrong = write(tmp_path / "nir.tif", reflectance(), crs="EPSG:32634")
    with pytest.raises(InputError, match=r"do not overlap.*now lists the inputs"):
        tussock.inspect([site, wrong], write=tmp_path / "survey.toml")
    text = (tmp_path / "survey.toml").read_text(encoding="utf-8")
    assert "ms" in open_survey(settings_file(tmp_path, text + "crs = 32633\n")).sensors
