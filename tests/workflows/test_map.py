"""The main job, from a simulated survey's files to its map."""

import csv
import json
import subprocess
import sys

import geopandas
import numpy as np
import pytest
import rasterio
from rasterio.windows import Window
from scipy import ndimage

import tussock
from tussock.maps.legend import read_names
from tussock.models import feeding


def band(path):
    with rasterio.open(path) as file:
        return file.read(1)


def test_it_writes_its_outputs_and_nothing_else(site):
    assert sorted(path.name for path in site.folder.iterdir()) == [
        *("areas.csv", "confidence.tif", "map.pdf", "map.png", "map.qml", "map.tif"),
        *("map.tif.aux.xml", "metrics.json", "model.tussock", "novelty.tif", "report.html"),
    ]


def test_the_map_lies_on_the_finest_grid_with_the_users_classes(site, grassland):
    with rasterio.open(site.maps[0]) as found, rasterio.open(grassland.inputs[0]) as rgb:
        assert (found.shape, found.transform, found.crs) == (rgb.shape, rgb.transform, rgb.crs)
        assert found.nodata == 255
        colours = found.colormap(1)
    rows = list(csv.DictReader(grassland.classes.open()))
    assert read_names(site.maps[0]) == {int(row["id"]): row["name"] for row in rows}
    assert [row["colour"] for row in rows] == [
        "#" + bytes(colours[n][:3]).hex() for n in range(1, 6)
    ]


def test_it_learns_the_ground_and_maps_nothing_outside_the_flight(site, grassland):
    classes, truth = band(site.maps[0]), band(grassland.truth)
    confidence = band(site.folder / "confidence.tif")
    assert (classes[truth == 255] == 255).all()
    assert np.count_nonzero((classes == 255) & (truth != 255)) <= site.partly_covered_pixels
    assert (classes == truth)[classes != 255].mean() > 0.55
    assert ((confidence == 255) == (classes == 255)).all()
    assert confidence[classes != 255].min() >= 20 and confidence[classes != 255].max() <= 100


def test_areas_count_the_maps_pixels(site):
    counts = np.bincount(band(site.maps[0]).ravel())
    for row in csv.DictReader((site.folder / "areas.csv").open()):
        assert int(row["pixels"]) == counts[int(row["id"])]
        # On UTM's central meridian, map distances are 0.9996 of those on the ground.
        expected = int(row["pixels"]) * (0.05 / 0.9996) ** 2 / 1e4
        assert float(row["hectares"]) == pytest.approx(expected, rel=1e-5)


def test_no_later_score_counts_the_labels_that_trained_the_model(site, grassland):
    metrics = json.loads((site.folder / "metrics.json").read_text())
    assert np.sum(metrics["confusion"]) == metrics["split"]["test_pixels"] > 0
    assert np.sum(metrics["by_region"]["confusion"]) == metrics["split"]["test_regions"]
    again = tussock.assess(site.folder, labels=grassland.labels).metrics.split
    plots = len(geopandas.read_file(grassland.labels))
    assert again.test_regions == plots - metrics["split"]["train_regions"]


def test_predict_repeats_the_map_whatever_the_order_of_inputs(site, grassland, tmp_path):
    model = site.folder / "model.tussock"
    again = tussock.predict(model, grassland.inputs[::-1], output=tmp_path / "again")
    np.testing.assert_array_equal(band(again.maps[0]), band(site.maps[0]))


def test_small_chunks_leave_no_seams(site, grassland, tmp_path, monkeypatch):
    monkeypatch.setattr(feeding, "_CHUNK_VALUES", 1)
    cut = tussock.predict(site.folder / "model.tussock", grassland.inputs, output=tmp_path / "cut")
    differs = band(cut.maps[0]) != band(site.maps[0])
    assert differs[254:258].mean() < 0.01 and differs[:, 254:258].mean() < 0.01


def test_a_clip_maps_as_the_whole_does(site, grassland, tmp_path):
    window = Window(96, 64, 320, 352)
    with rasterio.open(grassland.inputs[0]) as rgb:
        clip = {"width": 320, "height": 352, "transform": rgb.window_transform(window)}
        with rasterio.open(tmp_path / "clip.tif", "w", **rgb.profile | clip) as file:
            file.write(rgb.read(window=window))
    inputs = [tmp_path / "clip.tif", *grassland.inputs[1:]]
    found = tussock.predict(site.folder / "model.tussock", inputs, output=tmp_path / "out")
    same = band(found.maps[0]) == band(site.maps[0])[window.toslices()]
    assert same[64:-64, 64:-64].mean() > 0.995


def test_mapping_again_loads_no_training_library_and_opens_no_connection(site, grassland, tmp_path):
    script = """
import sys
watched = "socket.connect", "socket.getaddrinfo"
sys.addaudithook(lambda event, _: event in watched and print(event))
import tussock
tussock.predict(sys.argv[1], sys.argv[3:], output=sys.argv[2])
print(*{"torch", "sklearn", "pandas", "matplotlib"} & set(sys.modules), end="")
"""
    arguments = [site.folder / "model.tussock", tmp_path / "out", *grassland.inputs]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    assert done.stdout == ""


def test_drafts_from_a_cleaned_map_train_a_model_but_never_test_one(grassland, tmp_path):
    common = {"method": "lr", "classes": grassland.classes}
    first = tussock.map(
        grassland.inputs, labels=grassland.labels, output=tmp_path / "a",
        holdout="3fold", min_area=1, polygons=True, **common,
    )  # fmt: skip
    classes = band(first.maps[0])
    for area in first.areas:
        patches, _ = ndimage.label(classes == area.id)
        assert np.bincount(patches.ravel())[1:].min() >= 400
        assert area.pixels == np.count_nonzero(patches)
    assert first.metrics.split.folds == 3

    drafts = tmp_path / "a" / "polygons.gpkg"
    second = tussock.train(grassland.inputs, labels=drafts, output=tmp_path / "m", **common)
    assert second.metrics.overall_accuracy is None
    with pytest.raises(tussock.InputError, match="would be replaced"):
        tussock.map(
            grassland.inputs, labels=drafts, output=tmp_path / "a", polygons=True, overwrite=True
        )


def test_scenes_without_georeferencing_pair_by_id(tmp_path):
    from PIL import Image

    random = np.random.default_rng(0)
    for folder in ("train", "test", "masks"):
        (tmp_path / folder).mkdir()
    for folder, name, ids in (
        ("train", "a", (0, 7)),
        ("train", "b", (7, 9)),
        ("test", "c", (9, 0)),
    ):
        mask = np.repeat(np.array(ids, np.uint8), 20)[None].repeat(30, 0)
        image = 40 + 20 * mask[..., None] + random.integers(0, 5, (30, 40, 3))
        mask[0] = 255
        Image.fromarray(image.astype(np.uint8)).save(tmp_path / folder / f"{name}.png")
        Image.fromarray(mask).save(tmp_path / "masks" / f"{name}.png")
    masks, model = tmp_path / "masks" / "{id}.png", tmp_path / "m.tussock"
    tussock.train(
        tmp_path / "train/{id}.png", labels=masks, output=model, method="forest", holdout=0
    )
    for part in ("train", "test"):
        found = tussock.predict(
            model, tmp_path / part / "{id}.png", output=tmp_path / f"{part}-out"
        )
    assert found.maps == [tmp_path / "test-out" / "maps" / "c.tif"]
    metrics = tussock.assess(tmp_path / "test-out", labels=masks).metrics
    assert [(entry.id, entry.iou) for entry in metrics.classes] == [(0, 1), (7, None), (9, 1)]
    with pytest.raises(tussock.InputError, match="learned from all of these"):
        tussock.assess(tmp_path / "train-out" / "maps" / "{id}.tif", labels=masks)


def test_a_new_process_may_start_a_network_in_several_threads_at_once(site):
    script = """
import pathlib, sys, numpy
from concurrent.futures import ThreadPoolExecutor
from tussock.models.storing import load_model
predictor = load_model(pathlib.Path(sys.argv[1])).predictor
run = predictor.runner("float32")
sys.setswitchinterval(1e-6)
shapes = {g.name: (len(g.layers), 32 // g.ratio, 32 // g.ratio) for g in predictor.inputs}
tiles = [{name: numpy.zeros(shape, "float32") for name, shape in shapes.items()}] * 8
print(len(list(ThreadPoolExecutor(8).map(run, tiles))), end="")
"""
    command = [sys.executable, "-c", script, site.folder / "model.tussock"]
    assert subprocess.check_output(command, timeout=120) == b"8"
