import json

import cv2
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
from tussock.survey.rasters import strips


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


@pytest.fixture
def all_is_large(monkeypatch):
    monkeypatch.setattr("tussock.workflows.inspect._QUICK_BYTES", 0)


def test_it_audits_labels_without_gridding_a_large_cloud(site, tmp_path, monkeypatch, all_is_large):
    monkeypatch.setattr(clouds, "cloud_heights", lambda *_, **__: pytest.fail("gridded"))
    mask = np.full((16, 16), 255, "uint8")
    mask[:2, :3], mask[8:12, :2], mask[0, 12:] = 1, 2, 2
    cloud = write_cloud(tmp_path / "cloud.las")
    found = tussock.inspect([site, cloud], labels=write(tmp_path / "labels.tif", mask))
    assert "height.chm" in found.layers
    assert [one.pixels for one in found.labels.classes] == [6, 8]
    assert found.labels.pixels_without_data == 4
    assert open_survey([site, cloud], layers=["exg"]).sensors == ("rgb",)


def test_a_large_striped_mosaic_is_copied_only_when_asked(tmp_path, monkeypatch, all_is_large):
    monkeypatch.setenv("TUSSOCK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(strips, "_STAYS_DECODED", 0)
    ground = cv2.GaussianBlur(noise(1, (210, 1110))[0], (0, 0), 1.5)
    ortho = np.stack([ground[:200, :1100]] * 3)
    ortho[:, :10, :10] = 0
    mask = np.full((200, 1100), 255, "uint8")
    mask[:10, :20], mask[50:60, :20] = 1, 2
    inputs = [
        write(tmp_path / "ortho.tif", ortho, blockysize=1, compress="lzw"),
        write(tmp_path / "nir.tif", ground[:200, 4:1000]),
    ]
    labels = write(tmp_path / "labels.tif", mask)
    quick = tussock.inspect(inputs, labels=labels)
    assert not (tmp_path / "cache" / "tiled").exists()
    assert "--prepare" in quick.sensors[1].position and "--prepare" in quick.notes[-1]
    assert [one.pixels for one in quick.labels.classes] == [200, 200]
    whole = tussock.inspect(inputs, labels=labels, prepare=True)
    assert whole.sensors[1].offset_pixels == pytest.approx(4, abs=0.2)
    assert whole.labels.pixels_without_data >= 100 and "--prepare" not in str(whole.notes)


def test_a_cloud_gets_its_offset_and_its_range(tmp_path):
    ground = cv2.GaussianBlur(noise(1, 170, "float32", 0, 12)[0], (0, 0), 1.5)
    rows, cols = np.indices((160, 160)).reshape(2, -1)
    cloud = laspy.create()
    cloud.header.offsets = [LEFT, TOP, 0]
    cloud.x, cloud.y = np.tile(LEFT + cols + 0.5, 2), np.tile(TOP - rows - 0.5, 2)
    cloud.z = np.concatenate([0 * rows, ground[rows, cols + 3]])
    cloud.classification = np.repeat([2, 5], len(rows))
    cloud.write(tmp_path / "cloud.las")
    write(tmp_path / "nir.tif", ground[:160, :160] / 20)
    text = '[[inputs]]\npath = "nir.tif"\n[[inputs]]\npath = "cloud.las"\ncell_size = 1'
    found = tussock.inspect(settings_file(tmp_path, text))
    assert found.sensors[1].offset_metres == pytest.approx(3, abs=0.3)
    canopy = found.bands[-1]
    assert [canopy.low, canopy.high] == pytest.approx(np.percentile(ground, [1, 99]), abs=0.1)


def test_a_large_series_is_described_without_being_composited(tmp_path, monkeypatch, all_is_large):
    monkeypatch.setenv("TUSSOCK_CACHE", str(tmp_path / "cache"))
    for month in range(1, 13):
        write(tmp_path / f"2021-{month:02}-15.tif", np.full((8, 8), 0.5, "float32"), 10)
    series = f"ndvi={tmp_path / '{date}.tif'}"
    quick = tussock.inspect(series)
    assert (len(quick.layers), quick.sensors[0].files, quick.bands[0].low) == (12, 12, None)
    assert "2021" in quick.notes[0] and not list((tmp_path / "cache").rglob("*.tif"))
    assert tussock.inspect(series, prepare=True).bands[0].low == pytest.approx(0.5)
    assert [layer.name for layer in open_survey(series).layers(["ndvi"])] == list(quick.layers)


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


@pytest.mark.parametrize("name", ["a", "scene_B4", "a_nir", "a_thermal", "a_chm", "a_vv", "NDVI"])
@pytest.mark.parametrize(("count", "dtype"), [(1, "float32"), (1, "uint16"), (5, "float32")])
def test_written_settings_change_no_value_unit_or_border(tmp_path, name, count, dtype):
    values = reflectance(count) if dtype == "float32" else noise(count, 16, dtype, 29_000, 30_000)
    values[:, :4] = 0
    path, written = write(tmp_path / f"{name}.tif", values), tmp_path / "survey.toml"
    tussock.inspect(path, write=written)
    assert open_survey(written).bands == open_survey(path).bands
    np.testing.assert_array_equal(pixels_of(written).values, pixels_of(path).values)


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
