import base64
import html
import io
import re
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from PIL import Image

import tussock
from tussock.assessment.confusion import Confusion
from tussock.labels.classes import MapClass, free_colours
from tussock.labels.holdout import SplitDescription
from tussock.learning.catalogue import FAMILIES
from tussock.learning.neural.compact.choosing import Help, _with_dinov2
from tussock.maps.areas import ClassArea
from tussock.maps.class_map import ClassMap
from tussock.maps.metrics import Metrics
from tussock.models.network.predictor import NetworkPredictor
from tussock.report import comparison_page
from tussock.report.curves import _axes
from tussock.report.facts import MapFacts
from tussock.report.map_page import write_map_pages
from tussock.report.preview import picture_shape
from tussock.report.references import REFERENCES, method_in_words, model_in_words
from tussock.report.verdict import verdict
from tussock.survey.survey import Band


def pictures(path, alt):
    found = re.findall(rf'base64,([^"]+)" alt="{alt}"', path.read_text("utf-8"))
    return [Image.open(io.BytesIO(base64.b64decode(text))) for text in found]


def text_of(path):
    body = re.sub(r"<(script|style)\b.*?</\1>", "", path.read_text("utf-8"), flags=re.S)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", body)).split())


def facts_of(maps, count, confusion=None, **more):
    colours = islice(free_colours(), count)
    classes = tuple(MapClass(id=n, name=f"class {n}", colour=c) for n, c in enumerate(colours))
    areas = [ClassArea(entry.id, entry.name, 10, 1.0, 1 / count) for entry in classes]
    metrics = None
    if confusion is not None:
        split = SplitDescription(kind="given", train_regions=0, train_pixels=0, sentence="Given.")
        scores = Confusion(np.array(confusion)).scores([c.name for c in classes], range(count))
        metrics = replace(Metrics.of(None, classes, split), **vars(scores), by_region=scores)
    return MapFacts(maps, classes, areas, metrics, (), **more)


def test_the_imagery_gathered_in_chunks_is_the_whole_image_and_close_ups_match_the_map(strip):
    imagery, maps = (pictures(strip.result.report, alt) for alt in ("Imagery", "Map"))
    assert [each.size for each in imagery] == [(1600, 300), (720, 480), (720, 480)]
    reduced = np.asarray(Image.fromarray(strip.image[0]).resize((1600, 300), Image.NEAREST))
    assert np.corrcoef(np.asarray(imagery[0])[..., 0].ravel(), reduced.ravel())[0, 1] > 0.98
    for picture, classes in zip(imagery, maps, strict=True):
        reddish = np.asarray(picture)[..., 0] > 130
        assert (reddish == np.isin(np.asarray(classes), (0, 3))).mean() > 0.99


def test_the_page_states_the_figures_of_the_tables_and_cites_what_it_names(strip):
    text, metrics = text_of(strip.result.report), strip.result.metrics
    assert f"training labels were {metrics.split.train_regions} regions" in text
    assert "RGB (red, green, blue) data" in text and "not weighted by" in text
    assert metrics.split.sentence in text and "rgb, by band" in text
    assert f"{strip.names[3]} 7.686 25.0 %" in text  # 640 × 480 pixels of 0.5 m, over 0.9996²
    assert "(Roberts et al., 2017)" in text and "doi:10.1111/ecog.02881" in text
    assert "Olofsson" not in text and "not adjusted for the map's errors" in text


def test_predict_claims_no_accuracy(strip, tmp_path, write):
    image = write(tmp_path / "clip.tif", strip.image[:, :64, 600:700])
    result = tussock.predict(strip.folder / "model.tussock", image, output=tmp_path / "out")
    text = text_of(result.report)
    assert "accuracy is unknown" in text and "Overall accuracy" not in text
    assert [picture.size for picture in pictures(result.report, "Imagery")] == [(100, 64)]
    assert result.figure.exists() and (result.folder / "map.qml").exists()


def test_assess_shows_zones_and_change(strip, tmp_path, write):
    earlier = write(tmp_path / "earlier.tif", np.ones((480, 2560), np.uint8))
    halves = [shapely.box(x, 5_199_760, x + 640, 5_200_000) for x in (500_000, 500_640)]
    zones = gpd.GeoDataFrame({"name": ["<b>west", "east"]}, geometry=halves, crs=32633)
    tussock.assess(strip.folder, zones=zones, against=earlier, output=tmp_path / "out")
    text = text_of(tmp_path / "out" / "report.html")
    assert "<b>west 15.37 50.0 % 50.0 % 0.0 % 0.0 %" in text
    assert "75.0 % of the ground that both maps cover has another class" in text


def test_a_collection_with_an_empty_scene_and_no_colour_bands(strip, tmp_path, write):
    for name, image in {
        "a": 0 * strip.image[:1, :40, :40],
        "b": strip.image[:1, :, 500:800],
    }.items():
        write(tmp_path / f"{name}.tif", image, nodata=0, crs=None, transform=None)
        labels = (np.indices(image.shape[1:])[1] >= 140).astype(np.uint8) + 1
        write(tmp_path / f"labels-{name}.tiff", labels, crs=None, transform=None)
    result = tussock.map(
        tmp_path / "{id}.tif",
        labels=tmp_path / "labels-{id}.tiff",
        output=tmp_path / "out",
        method="lr",
        holdout=0,
    )
    text = text_of(result.report)
    assert "opens on the scene b" in text and "(grey: " in text and "accuracy is unknown" in text
    assert (result.folder / "maps" / "b.qml").exists()


def test_the_summary_names_weak_thin_and_untested_classes():
    confusion = [[900, 0, 0, 0], [30, 20, 0, 0], [0, 0, 5, 0], [0, 0, 0, 0]]
    found = verdict(facts_of([], 4, confusion, novel_share=0.3))
    assert "96.9" in found.quality[0] and "everything class 0 would score 94.2" in found.quality[1]
    weak = dict(found.weaknesses)
    assert [*weak] == ["class 1", "Only roughly known", "Not tested"]
    assert "finds 40.0" in weak["class 1"] and "confused with class 0" in weak["class 1"]
    assert weak["Only roughly known"].startswith("class 2") and weak["Not tested"] == "class 3."
    assert "novelty" in found.advice[0] and "labels of class 1" in found.advice[1]


def test_every_method_has_words_and_every_citation_a_reference():
    for name in (name for family in FAMILIES for name in family.names if name != "auto"):
        words = method_in_words(name)
        assert not words.startswith("a model")
        assert set(re.findall(r"\(([^()]+, \d{4})\)", words)) <= REFERENCES.keys()


def test_auto_is_described_by_what_it_chose():
    def words(predictor, *notes):
        card = SimpleNamespace(training=SimpleNamespace(method="auto", notes=notes))
        return model_in_words(SimpleNamespace(card=card, predictor=predictor))

    def network(**options):
        return NetworkPredictor(SimpleNamespace(network=SimpleNamespace(options=options)), {})

    assert words(SimpleNamespace(kind="pixels-with-gaps")) == "a random forest (Breiman, 2001)"
    assert words(network(linear=False, side=None)) == method_in_words("compact")
    assert words(network(linear=True, side=None)).endswith("logistic regression on the layers")
    assert "Oquab et al., 2024" in words(network(linear=True, side=224))
    taught = _with_dinov2(Help(), None, "teach", "As asked").notes  # the words that a model keeps
    assert "Oquab et al., 2024" in words(network(linear=False, side=None), *taught)


def test_the_summary_names_classes_that_the_test_labels_flatter():
    facts = facts_of([], 4, np.diag([5, 5, 80, 10]))
    assert "Expect lower scores across the site for class 2:" in " ".join(verdict(facts).quality)
    assert "Expect" not in " ".join(verdict(facts_of([], 4, np.diag([20, 30, 25, 25]))).quality)


def test_a_satellites_raw_counts_are_not_shown_in_the_blue_of_the_haze(strip, tmp_path, write):
    image = strip.image[:, :60, ::20] // 8 + np.array([12, 20, 55], np.uint8)[:, None, None]
    labels = write(tmp_path / "labels.tif", np.indices((60, 128), np.uint8)[1] // 32 + 1)
    inputs = f"red,green,blue,nir={write(tmp_path / 'scene.tif', image[[0, 1, 2, 0]])}"
    result = tussock.map(inputs, labels=labels, output=tmp_path / "out", method="lr", holdout=0)
    red, _, blue = np.asarray(pictures(result.report, "Imagery")[0])[:, :30].mean(axis=(0, 1))
    assert red > 1.5 * blue


def test_many_compared_maps_share_one_allowance(monkeypatch):
    noise, page = np.random.default_rng(0).integers(0, 255, (640, 640)), {}
    monkeypatch.setattr(comparison_page, "write_page", lambda *_, **values: page.update(values))
    views, classes = {str(n): noise for n in range(50)}, facts_of([], 255).classes
    comparison_page.write_comparison_page(
        None, SimpleNamespace(methods=[]), classes, views=views, curves={}
    )
    assert len(page["pictures"]) == 50 and sum(map(len, page["pictures"].values())) < 9e6


def test_curves_run_by_wavelength_or_season_and_numbered_bands_are_not_months():
    bands = [
        *(Band(f"ms.{name}", "ms", "reflectance") for name in ("nir", "green", "red")),
        *(Band(f"ndvi.ndvi_{month:02}", "ndvi", "index") for month in (4, 7)),
        *(Band(f"cube.band_{number:02}", "cube", "counts") for number in (1, 2)),
        *(Band(f"hyper.b{nm}", "hyper", "reflectance", nm) for nm in (700, 500)),
        Band("height.chm", "height", "metres"),
    ]
    found = [names or [band.wavelength for band in own] for _, _, own, names in _axes(bands)]
    assert found == [["green", "red", "nir"], ["Apr", "Jul"], ["band_01", "band_02"], [500, 700]]


def noisy_facts(tmp_path, write, side, scenes):
    """Nothing compresses worse than noise in every layer."""
    random = np.random.default_rng(0)
    noise = random.integers(0, 255, (side, side), np.uint8)
    one = ClassMap.open(write(tmp_path / "map.tif", noise))
    percent = write(tmp_path / "percent.tif", noise % 101)
    preview = SimpleNamespace(
        shape=(shape := picture_shape(one.grid, scenes)),
        kind="True colour",
        balanced=True,
        layers=(),
        whole=lambda: random.random((3, *shape), np.float32),
        read=lambda window: random.random((3, *window.shape), np.float32),
    )
    return facts_of(
        [replace(one, id=str(number) if scenes > 1 else None) for number in range(scenes)],
        255,
        random.integers(1e6, 1e9, (255, 255)),
        previews=[preview] * scenes,
        rasters=[{"confidence": percent, "novelty": percent}] * scenes,
    )


@pytest.mark.parametrize(("side", "scenes"), [(2500, 1), (600, 5000)])
def test_the_page_stays_under_15_megabytes(tmp_path, write, side, scenes):
    facts = noisy_facts(tmp_path, write, side, scenes)
    write_map_pages(tmp_path, replace(facts, notes=["A long note. " * 500] * 5000))
    assert (tmp_path / "report.html").stat().st_size < 15e6
    assert len(pictures(tmp_path / "report.html", "Map")) == (3 if scenes == 1 else 12)


@pytest.mark.slow
def test_a_map_of_4000_megapixels_is_never_held_whole(tmp_path):
    path, profile = tmp_path / "map.tif", {"tiled": True, "sparse_ok": True, "nodata": 255}
    with rasterio.open(path, "w", "GTiff", 80_000, 50_000, 1, dtype="uint8", **profile) as file:
        file.write(np.ones((1, 4000, 4000), np.uint8), window=((8000, 12_000), (0, 4000)))
    write_map_pages(tmp_path, facts_of([ClassMap.open(path)], 2))
    whole, *close = pictures(tmp_path / "report.html", "Map")
    assert whole.size == (1600, 1000) and (np.asarray(whole) == 1).sum() == 80 * 80
    assert len(close) == 2 and all((np.asarray(each) == 1).all() for each in close)
