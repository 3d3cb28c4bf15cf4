"""The command: its help, its JSON, and its one clear message for bad input."""

import importlib
import inspect
import json
import shutil
import subprocess
import sys

import geopandas
import pytest
import rasterio
from affine import Affine
from safetensors.numpy import save_file
from typer.testing import CliRunner

import tussock
from tussock.cli.app import app


def tussock_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.mark.parametrize("name", tussock.COMMANDS)
def test_each_command_has_an_example_and_its_functions_defaults(name):
    assert f"Example: tussock {name}" in " ".join(tussock_command(name, "--help").stdout.split())
    command = importlib.import_module(f"tussock.cli.commands.{name}").command
    options = inspect.signature(command).parameters
    for parameter in inspect.signature(getattr(tussock, name)).parameters.values():
        if parameter.default not in (parameter.empty, ()) and parameter.name in options:
            assert str(options[parameter.name].default) == str(parameter.default)
    assert "as_json" in options


def test_help_loads_no_heavy_library():
    script = "import sys, tussock.cli.app; print(*{'numpy', 'pydantic'} & set(sys.modules), end='')"
    assert subprocess.check_output([sys.executable, "-c", script]) == b""


def test_json_is_alone_on_standard_output(site, grassland):
    done = tussock_command("assess", site.maps[0], "--labels", grassland.labels, "--json")
    assert json.loads(done.stdout)["metrics"]["overall_accuracy"] > 0
    assert "learned from" in done.stderr


@pytest.fixture(scope="module")
def bad(grassland, site, tmp_path_factory):
    folder, rgb = tmp_path_factory.mktemp("bad"), grassland.inputs[0]
    shutil.copy(rgb, folder / "rgb.tif")
    shutil.copy(grassland.labels, folder / "plots.gpkg")
    shutil.copy(site.folder / "model.tussock", folder)
    for name, source in (("cut.tif", "rgb.tif"), ("cut.tussock", "model.tussock")):
        whole = (folder / source).read_bytes()
        (folder / name).write_bytes(whole[: len(whole) // 2])
    (folder / "notes.tif").write_text("not an image")
    with rasterio.open(rgb) as file:
        far = file.profile | {"count": 1, "transform": Affine(0.05, 0, 600_000, 0, -0.05, 5e6)}
        with rasterio.open(folder / "far.tif", "w", **far) as moved:
            moved.write(file.read([1]))
        with rasterio.open(folder / "16bit.tif", "w", **file.profile | {"dtype": "uint16"}) as deep:
            deep.write(file.read().astype("uint16") * 257)
    plots = geopandas.read_file(grassland.labels)
    plots.set_geometry(plots.translate(5000, 0)).to_file(folder / "elsewhere.gpkg")
    plots[plots["class"] == "Dry fescue"].to_file(folder / "one.gpkg")
    newer = json.dumps({"format": 99, "written_by": "9.0"})
    save_file({}, folder / "newer.tussock", {"tussock": newer})
    return folder


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("map absent.tif --labels plots.gpkg", "absent.tif"),
        ("map cut.tif --labels plots.gpkg", "cut.tif"),
        ("map notes.tif --labels plots.gpkg", "notes.tif"),
        ("map rgb.tif thermal=far.tif --labels plots.gpkg", "far.tif"),
        ("map rgb.tif --labels elsewhere.gpkg", "elsewhere.gpkg"),
        ("map rgb.tif --labels one.gpkg", "only one class"),
        ("map rgb.tif", "--labels"),
        ("map rgb.tif --labels plots.gpkg --method compcat", "Did you mean compact"),
        ("map rgb.tif --labels plots.gpkg --budget soon", "--budget soon"),
        ("map rgb.tif --labels plots.gpkg --holdout half", "--holdout half"),
        ("map rgb.tif --labels plots.gpkg --set colour=red", "--set colour"),
        ("map rgb.tif --labels plots.gpkg --min-area -1", "--min-area"),
        ("train rgb.tif --labels plots.gpkg --layers ndvi", "nir"),
        ("predict model.tussock rgb.tif", "ms.nir"),
        ("predict model.tussock red,green,blue=16bit.tif OTHERS", "unit or scale"),
        ("predict cut.tussock rgb.tif", "cut.tussock"),
        ("predict rgb.tif model.tussock", "not a Tussock model"),
        ("predict newer.tussock rgb.tif", "Upgrade"),
        ("assess rgb.tif", "3 bands"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(bad, grassland, monkeypatch, arguments, named):
    monkeypatch.chdir(bad)
    words = arguments.split()
    if words[-1] == "OTHERS":
        words[-1:] = grassland.inputs[1:]
    before = set(bad.iterdir())
    done = tussock_command(*words, "-o", "out")
    assert (done.exit_code, done.stdout, done.stderr.count("Error:")) == (2, "", 1)
    assert named in done.stderr.partition("Error:")[2]
    assert set(bad.iterdir()) == before


def test_missing_weights_stop_training_and_say_how_to_supply_them(bad, monkeypatch):
    monkeypatch.chdir(bad)
    monkeypatch.setenv("TUSSOCK_WEIGHTS", str(bad))
    done = tussock_command("train", "rgb.tif", "--labels", "plots.gpkg", "--steps", 1, "-o", "m")
    assert done.exit_code == 1 and "set TUSSOCK_WEIGHTS" in done.stderr
    assert not (bad / "m").exists()


def test_weights_that_cannot_be_downloaded_stop_training(bad, monkeypatch):
    monkeypatch.chdir(bad)
    monkeypatch.delenv("TUSSOCK_WEIGHTS", raising=False)
    done = tussock_command("train", "rgb.tif", "--labels", "plots.gpkg", "--steps", 1, "-o", "m")
    assert done.exit_code == 1 and "could not be downloaded" in done.stderr
    assert not (bad / "m").exists()
