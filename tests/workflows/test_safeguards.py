"""No run destroys what it reads, and no score flatters a map."""

import os
import shutil
import subprocess
import sys

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine

import tussock
from tussock.workflows.steps import chunks, mapping

CELL, CELLS = 16, 8
PLACE = Affine(0.1, 0, 500_000, 0, -0.1, 4_000_000)
NAMES = ("<script>", "=1+1", "羊草")
QUICK = {"method": "lr", "holdout": 0}


def write_plots(path, rows, names=NAMES):
    cells = [(row, col) for row in rows for col in range(CELLS)]
    corners = [(500_000.4 + 1.6 * col, 3_999_998.8 - 1.6 * row) for row, col in cells]
    geopandas.GeoDataFrame(
        {"class": [names[sum(cell) % 3] for cell in cells]},
        geometry=[shapely.box(x, y, x + 0.8, y + 0.8) for x, y in corners],
        crs=32633,
    ).to_file(path)


@pytest.fixture(autouse=True)
def chequers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cell = np.arange(CELL * CELLS) // CELL
    image = 60 + 100 * (np.add.outer(cell, cell) % 3 == np.arange(3)[:, None, None])
    image += np.random.default_rng(0).integers(30, size=image.shape)
    with rasterio.open(
        "ortho.tif", "w", "GTiff", 128, 128, 3, "EPSG:32633", PLACE, "uint8"
    ) as file:
        file.write(image.astype("uint8"))
        file.update_tags(SIMULATED="Drawn by a test.")
    write_plots("north.gpkg", range(5))
    write_plots("south.gpkg", range(5, 8))


@pytest.mark.parametrize("output", ["ortho.tif", "north.gpkg", "south.gpkg", "survey.toml"])
def test_a_model_never_replaces_what_it_learned_from(tmp_path, output):
    (tmp_path / "survey.toml").write_text('[[labels]]\npath = "north.gpkg"\n')
    before = (tmp_path / output).read_bytes()
    with pytest.raises(tussock.InputError, match="would be replaced"):
        tussock.train(
            "rgb=ortho.tif", labels="survey.toml", holdout="south.gpkg", method="lr",
            output=output, overwrite=True,
        )  # fmt: skip
    assert (tmp_path / output).read_bytes() == before


def test_imagery_named_as_a_product_is_never_replaced():
    shutil.copy("ortho.tif", "map.tif")
    tussock.train("ortho.tif", labels="north.gpkg", output="model", **QUICK)
    with pytest.raises(tussock.InputError, match="would be replaced"):
        tussock.map("rgb=map.tif", labels="north.gpkg", output=".", overwrite=True, **QUICK)
    with pytest.raises(tussock.InputError, match="would be replaced"):
        tussock.predict("model", "rgb=map.tif", output=".", overwrite=True)


def test_a_result_beside_its_imagery_can_be_replaced(tmp_path):
    for _ in range(2):
        result = tussock.map(tmp_path, labels="north.gpkg", output=".", overwrite=True, **QUICK)
    page = result.report.read_text("utf-8")
    assert "The survey is simulated" in page and "羊草" in page and "<script>" not in page


def test_a_users_own_maps_folder_is_noticed_before_training(tmp_path):
    (tmp_path / "maps").mkdir()
    shutil.copy("ortho.tif", "maps/a.tif")
    with pytest.raises(tussock.InputError, match="did not write"):
        tussock.map("maps/{id}.tif", labels="north.gpkg", output=".", overwrite=True, **QUICK)


@pytest.mark.parametrize("error", [tussock.InputError, tussock.TussockError])
def test_a_failure_with_nothing_to_resume_leaves_no_folder(tmp_path, monkeypatch, error):
    def fail(name):
        raise error("no")

    monkeypatch.setattr("tussock.workflows.steps.fitting.load_method", fail)
    with pytest.raises(error):
        tussock.map("ortho.tif", labels="north.gpkg", output="new/site", **QUICK)
    with pytest.raises(tussock.InputError):
        tussock.demo(output="new", budget="soon")
    assert not (tmp_path / "new").exists()


def test_test_labels_of_other_classes_are_named_or_refused():
    common = {"labels": "north.gpkg", "method": "lr", "output": "model", "overwrite": True}
    write_plots("more.gpkg", range(5, 9), (*NAMES[:2], "Sedge"))
    result = tussock.train("ortho.tif", holdout="more.gpkg", **common)
    assert result.metrics.overall_accuracy == pytest.approx(2 / 3)
    assert "for lack of training labels: Sedge" in result.metrics.split.sentence
    assert "Of the test labels: Left out as outside the imagery: 8 labels." in result.notes
    write_plots("other.gpkg", range(5, 8), "abc")
    with pytest.raises(tussock.InputError, match="match none"):
        tussock.train("ortho.tif", holdout="other.gpkg", **common)


def test_drafts_are_tested_only_on_plots_that_their_own_model_never_saw():
    tussock.map("ortho.tif", labels="north.gpkg", output="draft", polygons=True, **QUICK)
    common = {"method": "lr", "output": "model", "overwrite": True}
    drafts = "draft/polygons.gpkg"
    split = tussock.train(
        "ortho.tif", labels=[drafts, "north.gpkg", "south.gpkg"], holdout="2fold", **common
    ).metrics.split
    assert split.test_regions == 24
    split = tussock.train("ortho.tif", labels=drafts, holdout="south.gpkg", **common).metrics.split
    assert (split.test_pixels, split.train_pixels) == (24 * 64, 128 * 128 - 24 * 64)
    with pytest.raises(tussock.InputError, match="is a draft"):
        tussock.train("ortho.tif", labels=drafts, holdout="north.gpkg", **common)


def test_predict_says_when_pixel_sizes_differ():
    tussock.train("ortho.tif", labels="north.gpkg", output="model", resolution=0.2, **QUICK)
    assert "Resampled to 0.2 m" in " ".join(tussock.predict("model", "ortho.tif", output="a").notes)
    own = tussock.predict("model", "ortho.tif", output="b", resolution=0.1)
    assert sum(area.pixels for area in own.areas) == 128 * 128
    assert "may not hold" in " ".join(own.notes)


def test_names_print_in_any_code_page_and_a_damaged_sidecar_is_named(tmp_path):
    result = tussock.map("ortho.tif", labels="north.gpkg", output="site", **QUICK)
    command = [sys.executable, "-m", "tussock", "assess", "site"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"<script>" in printed
    with rasterio.open(result.maps[0]) as ours, rasterio.open("x.tif", "w", **ours.meta) as theirs:
        theirs.write(ours.read())
    (tmp_path / "x.tif.aux.xml").write_text("<PAMDataset><")
    with pytest.raises(tussock.InputError, match=r"x\.tif\.aux\.xml is damaged"):
        tussock.assess("x.tif")


def test_a_models_map_is_never_taken_for_the_truth():
    tussock.map("ortho.tif", labels="north.gpkg", output="site", **QUICK)
    with pytest.raises(tussock.InputError, match="a model's map"):
        tussock.assess("site", labels="site/map.tif")


def paddock(rows):
    """The northern rows of cells."""
    box = shapely.box(500_000, 4_000_000 - 1.6 * rows, 500_012.8, 4_000_000)
    return geopandas.GeoDataFrame({"name": ["top"]}, geometry=[box], crs=32633)


def test_zones_limit_the_map_but_not_the_test_labels(monkeypatch):
    windows, read = [], chunks.read_feed
    monkeypatch.setattr(chunks, "read_feed", lambda *a: windows.append(a[1]) or read(*a))
    monkeypatch.setattr(mapping, "chunk_side", lambda *_: 64)
    result = tussock.map(
        "ortho.tif", labels="north.gpkg", holdout="south.gpkg", method="lr", output="out",
        zones=paddock(3),
    )  # fmt: skip
    for name in ("map", "confidence", "novelty"):
        with rasterio.open(f"out/{name}.tif") as file:
            assert ((file.read(1) != 255) == (np.arange(128) < 48)[:, None]).all()
    assert {window.row for window in windows} == {0}
    assert np.sum(result.metrics.confusion) == result.metrics.split.test_pixels == 24 * 64


@pytest.mark.parametrize("change", [{"zones": paddock(8)}, {"probability": "羊草"}])
def test_chunks_of_another_request_are_not_reused(monkeypatch, change):
    model = tussock.train("ortho.tif", labels="north.gpkg", output="m", **QUICK).model
    first = {"zones": paddock(3)} if "zones" in change else {}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(mapping, "write_names", lambda *_: 1 / 0)
        tussock.predict(model, "ortho.tif", output="out", **first)
    folder = tussock.predict(model, "ortho.tif", output="out", **change).folder
    for path in [folder / "map.tif", *folder.glob("probability/*.tif")]:
        with rasterio.open(path) as file:
            assert (file.read() != 255).all()
