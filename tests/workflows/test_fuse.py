import csv
import json
from dataclasses import astuple

import numpy as np
import pytest
import rasterio
from typer.testing import CliRunner

import tussock
from tussock.assessment.image_quality import QualitySums
from tussock.cli.app import app
from tussock.simulation.grassland import simulate_grassland

SMALL = {"width": 4, "block": 128}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Wider than a chunk."""
    return simulate_grassland(tmp_path_factory.mktemp("site"), size=(131, 563))


@pytest.fixture(scope="module")
def result(site, tmp_path_factory):
    output = tmp_path_factory.mktemp("fused") / "草地, 1"
    return tussock.fuse(site.inputs, output=output, steps=8, settings=SMALL)


def read(path):
    with rasterio.open(path) as file:
        return file.read(), file.descriptions, (file.crs, file.transform, file.shape)


def test_the_image_has_the_ten_layers_on_the_surveys_grid_and_its_gaps(site, result):
    (values, names, grid), (rgb, _, expected) = read(result.files[0]), read(site.inputs[0])
    assert names == result.layers and len(names) == 10
    assert grid == expected
    assert 0 <= np.nanmin(values) < np.nanmax(values) <= 1
    assert np.isnan(values[:, ~rgb.any(0)]).all()
    present = ~np.isnan(values[0])
    assert np.corrcoef(values[0][present], rgb[0][present])[0, 1] > 0.9


def test_the_table_measures_the_file_and_has_the_stack_beside_it(result):
    with (result.report.parent / "quality.csv").open() as file:
        rows = [(row["image"], row["post_processed"]) for row in csv.DictReader(file)]
    assert rows == [(name, done) for name in ("unfused", "mspf") for done in ("False", "True")]
    whole = astuple(QualitySums.of(read(result.files[0])[0]).quality)
    assert astuple(result.quality[3])[2:8] == pytest.approx(whole, rel=1e-5)
    plain, sharpened = result.quality[:2]
    assert (plain.composite, plain.l1, plain.ms_ssim) == pytest.approx((1, 0, 1), abs=1e-5)
    assert sharpened.laplacian_variance > plain.laplacian_variance
    pictures = sorted(path.name for path in (result.report.parent / "pictures").glob("*.png"))
    assert pictures == ["mspf.png", "unfused.png"]


def test_the_mosaic_has_no_step_at_block_borders(site, result, tmp_path):
    """Against the same network run on one block that holds the whole scene."""
    settings = {**SMALL, "block": 576}
    whole = tussock.fuse(site.inputs, output=tmp_path, steps=8, settings=settings)
    difference = read(result.files[0])[0] - read(whole.files[0])[0]
    steps = np.abs(np.nan_to_num(np.diff(difference, axis=2))).mean((0, 1))
    assert 0 < steps.max() < 0.25 / 255


@pytest.mark.slow
def test_all_networks_and_the_best_on_held_out_tiles(site, tmp_path):
    found = tussock.fuse(site.inputs, output=tmp_path, network="all", steps=4, settings=SMALL)
    scores = {note.split(",")[0]: note[-6:-1] for note in found.notes if "composite" in note}
    assert scores[found.network] == max(scores.values())
    others = {path.stem for path in (tmp_path / "fused-others").iterdir()}
    assert others == {"mspf", "rcaf", "daef", "daf"} - {found.network}
    assert len(found.quality) == 10


def test_the_command_fuses_one_layer(site, tmp_path):
    words = ["fuse", site.inputs[3], "-o", str(tmp_path), "--network", "RCAF", "--steps", "1"]
    done = CliRunner().invoke(app, [*words, "--set", "width=4", "--set", "block=64", "--json"])
    assert done.exit_code == 0, done.output
    assert json.loads(done.stdout)["layers"] == ["height.chm"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": "unet"}, "mspf, rcaf, daef, daf or all"),
        ({"settings": {"depth": 3}}, "no such setting"),
        ({"settings": {"soil": "sand"}}, "needs --labels"),
    ],
)
def test_bad_options_leave_nothing_behind(site, tmp_path, options, message):
    with pytest.raises(tussock.InputError, match=message):
        tussock.fuse(site.inputs, output=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_the_users_stops_it_before_training(site, tmp_path):
    (tmp_path / "pictures" / "mine").mkdir(parents=True)
    with pytest.raises(tussock.InputError, match="pictures holds files"):
        tussock.fuse(site.inputs, output=tmp_path, steps=1, settings=SMALL)


def test_an_input_is_never_replaced(result):
    with pytest.raises(tussock.InputError, match=r"fused\.tif would be replaced"):
        tussock.fuse(result.files[0], output=result.report.parent, overwrite=True)
