import geopandas
import numpy as np
import pandas
import pytest
import rasterio
from affine import Affine
from shapely import Point, box
from skimage.feature import graycomatrix, graycoprops
from typer.testing import CliRunner

import tussock
from tussock.cli.app import app
from tussock.learning.classical import table
from tussock.models.feeding import read_groups
from tussock.models.storing import load_model
from tussock.survey.opening import open_survey

CRS, WEST, NORTH = "EPSG:32633", 500_000, 5_000_000
RANDOM = np.random.default_rng(0)
RGB = RANDOM.integers(1, 255, (3, 180, 180), np.uint8)
MS = RANDOM.uniform(0.02, 0.6, (5, 60, 60)).astype(np.float32)
MS_BANDS = "blue,green,red,rededge,nir"


def write(path, values):
    count, height, width = values.shape
    transform = Affine(18 / width, 0, WEST, 0, -18 / height, NORTH)
    with rasterio.open(path, "w", "GTiff", width, height, count, CRS, transform, values.dtype) as f:
        f.write(values)
    return path


def square(row, col, side):
    """In pixels of the RGB image."""
    left, top = WEST + col / 10, NORTH - row / 10
    return box(left, top - side / 10, left + side / 10, top)


def plots(*shapes):
    names = ["sedge", "=turf"] * len(shapes)
    return geopandas.GeoDataFrame({"class": names[: len(shapes)]}, geometry=list(shapes), crs=CRS)


PLOTS = plots(*(square(row, col, 33) for row in (30, 120) for col in (60, 9, 120)))


@pytest.fixture
def inputs(tmp_path):
    return [str(write(tmp_path / "rgb.tif", RGB)), f"{MS_BANDS}={write(tmp_path / 'ms.tif', MS)}"]


@pytest.fixture
def describe(tmp_path):
    def run(inputs, labels=PLOTS, **options):
        output = tmp_path / "table.csv"
        tussock.features(inputs, labels=labels, output=output, overwrite=True, **options)
        return pandas.read_csv(output)

    return run


def contrast(grey, distance):
    matrix = graycomatrix(grey.astype(np.uint8), [distance], np.arange(4) * np.pi / 4, 32, True)
    return graycoprops(matrix, "contrast").mean()


def test_rgb_and_multispectral_give_the_46_features_each_on_its_own_grid(inputs, describe):
    found = describe(inputs)
    assert list(found.columns[:4]) == ["region", "class", "x", "y"]
    sources = [column.rpartition(".")[0] for column in found.columns[4:]]
    assert sources == ["rgb"] * 22 + ["ms"] * 24
    assert found["class"][:2].tolist() == ["sedge", "'=turf"]
    first = found.iloc[0]
    assert (first["x"], first["y"]) == pytest.approx((WEST + 7.65, NORTH - 4.65), abs=1e-6)

    red, green, blue = RGB[:, 30:63, 60:93].astype(int)
    assert first["rgb.exg"] == pytest.approx((2 * green - red - blue).mean(), abs=1e-4)
    grey = (299 * red + 587 * green + 114 * blue) // 8000
    assert first["rgb.cont"] == pytest.approx(contrast(grey, 5), rel=1e-6)
    _, _, red, _, nir = MS[:, 10:21, 20:31].mean(axis=(1, 2), dtype=float)
    assert first["ms.nir"] == pytest.approx(nir, rel=1e-6)
    assert first["ms.ndvi"] == pytest.approx((nir - red) / (nir + red), abs=1e-6)


def test_a_window_on_a_region_has_that_regions_features(inputs, describe, tmp_path):
    found, path = describe(inputs), tmp_path / "model.tussock"
    tussock.train(inputs, labels=PLOTS, output=path, method="direct-lr", holdout=0)
    predictor, scene = load_model(path).predictor, open_survey(inputs).scenes[0]
    tile, _ = read_groups(scene, scene.grid.window, predictor.inputs)
    expected = found.loc[0, [feature.name for feature in predictor.features]].to_numpy(float)
    assert len(expected) == 46
    np.testing.assert_allclose(predictor.window_features(tile)[:, 46, 76], expected, 1e-4, 1e-4)


def test_a_round_region_read_in_pieces_is_the_same(inputs, describe, monkeypatch):
    labels = plots(Point(WEST + 6, NORTH - 6).buffer(4), square(120, 120, 40))
    whole = describe(inputs, labels)
    monkeypatch.setattr(table, "_PIECE", 25)
    pandas.testing.assert_frame_equal(describe(inputs, labels), whole, rtol=1e-6)


def test_pixels_outside_a_region_do_not_count(describe, tmp_path):
    lines, cols = np.indices((180, 180)) + 0.5
    image = np.where(np.hypot(lines - 60, cols - 60) < 41, np.uint8(100), RGB)
    labels = plots(Point(WEST + 6, NORTH - 6).buffer(4), square(120, 120, 40))
    first = describe(write(tmp_path / "disc.tif", image), labels).iloc[0]
    assert first[["rgb.red", "rgb.entr", "rgb.cont", "rgb.savg"]].tolist() == [100, 0, 0, 24]


def test_tiny_regions_take_the_pixel_under_them_and_a_shorter_distance(inputs, describe):
    found = describe(inputs, plots(square(30, 60, 1), square(9, 9, 6), square(90, 90, 6)))
    assert found.loc[0, "ms.nir"] == pytest.approx(MS[4, 10, 20])
    assert found.loc[0, ["rgb.entr", "ms.entr"]].isna().all()
    grey = np.tensordot([299, 587, 114], RGB[:, 9:15, 9:15], 1) // 8000
    assert found.loc[1, "rgb.cont"] == pytest.approx(contrast(grey, 3), rel=1e-6)


def test_other_sensors_give_what_their_bands_and_units_allow(describe, tmp_path):
    counts = write(tmp_path / "counts.tif", (MS[[2, 4]] * 3000).astype(np.uint16))
    heights = write(tmp_path / "heights.tif", MS[:1] * 9)
    columns = set(describe([f"red,nir={counts}", f"chm={heights}"]).columns[4:])
    textures = {
        f"{s}.{t}" for s in ("ms", "height") for t in ["harcor", "entr", "savg", "cshade", "cont"]
    }
    assert columns == {"ms.red", "ms.nir", "ms.ndvi", "height.chm", *textures}


def test_formulas_in_survey_toml_join_the_table(inputs, describe, tmp_path):
    settings = tmp_path / "survey.toml"
    settings.write_text(
        f'[[inputs]]\npath = "ms.tif"\nbands = {MS_BANDS.split(",")}\n'
        '[formulas]\ngap = "nir - red"\nendi = "green / red"\n'
    )
    found = describe(settings)
    np.testing.assert_allclose(found["ms.gap"], found["ms.nir"] - found["ms.red"], atol=1e-6)
    np.testing.assert_allclose(found["ms.endi"], found["ms.green"] / found["ms.red"], rtol=1e-6)


def test_the_command_names_columns_by_sensor_and_keeps_an_earlier_table(inputs, tmp_path):
    labels, output = tmp_path / "plots.gpkg", tmp_path / "таблица 1.csv"
    PLOTS.to_file(labels)
    arguments = ["features", *inputs, "--labels", str(labels), "-o", str(output)]
    arguments += ["--layers", "ndvi,nir,entr_rgb,cont_ms.red", "--set", "grey_levels=8"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    found = pandas.read_csv(output)
    assert list(found.columns[4:]) == ["ms.ndvi", "ms.nir", "rgb.entr", "ms.cont_red"]
    assert found["rgb.entr"].max() <= 6
    assert CliRunner().invoke(app, arguments).exit_code == 2


def test_the_labels_are_never_overwritten_by_the_table(inputs, tmp_path):
    points = tmp_path / "points.csv"
    points.write_text(f"x,y,class\n{WEST + 1},{NORTH - 1},sedge\n")
    with pytest.raises(tussock.InputError, match="would be replaced"):
        tussock.features(inputs, labels=points, output=points, overwrite=True)


@pytest.mark.slow
def test_the_forest_plots_give_46_features(real_data, describe):
    folder = real_data / "forest" / "train"
    inputs = [f"{folder}/rgb/{{id}}.tif", f"{folder}/ms/{{id}}.tif"]
    assert describe(inputs, folder / "crowns.gpkg", class_field="species").shape[1] == 4 + 46
