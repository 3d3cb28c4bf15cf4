import numpy as np
import pyogrio
import pytest
import rasterio
from scipy import ndimage

from tussock.simulation.forest import simulate_forest
from tussock.survey.opening import open_survey

EVERGREEN, DECIDUOUS = 2, 3


def read(path):
    with rasterio.open(path) as file:
        return file.read()


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    simulated = simulate_forest(tmp_path_factory.mktemp("forest"), size=(410, 500))
    survey = open_survey(simulated.inputs)
    scene, layers = survey.scenes[0], survey.layers()
    values = scene.read(scene.grid, layers).values
    return simulated, survey, dict(zip([layer.name for layer in layers], values, strict=True))


def test_it_opens_as_nineteen_complete_layers_on_two_grids(forest):
    _, survey, layers = forest
    assert sorted(survey.sensors) == ["ndvi", "radar", "rgb"]
    assert len(layers) == 19
    assert all(np.isfinite(values).all() for values in layers.values())
    assert survey.scenes[0].grid.resolution == pytest.approx(0.8)
    assert survey.scenes[0].sensor_grid("ndvi").resolution == pytest.approx(10)
    assert any("years before and after: February" in note for note in survey.notes)


def test_two_classes_differ_in_their_season_alone(forest):
    simulated, _, layers = forest
    truth = read(simulated.truth)[0]
    cores = [
        ndimage.binary_erosion(truth == kind, iterations=12) for kind in (EVERGREEN, DECIDUOUS)
    ]

    def gap(name):
        return layers[name][cores[0]].mean() - layers[name][cores[1]].mean()

    assert gap("ndvi.ndvi_01") > 0.3
    assert abs(gap("ndvi.ndvi_07")) < 0.05
    assert abs(gap("radar.vh_winter")) < 0.5
    assert abs(gap("rgb.green")) < 0.25 * layers["rgb.green"][cores[0]].std()
    assert layers["ndvi.ndvi_02"][cores[0]].min() > 0.5  # no cloud shows through


def test_plots_of_every_class_agree_with_the_truth(forest):
    simulated = forest[0]
    plots = pyogrio.read_dataframe(simulated.labels)
    rows = simulated.classes.read_text(encoding="utf-8-sig").splitlines()[1:]
    names = [row.split(",")[1] for row in rows]
    with rasterio.open(simulated.truth) as file:
        ids = [value[0] for value in file.sample(plots.centroid.get_coordinates().to_numpy())]
    assert [names[number - 1] for number in ids] == plots["class"].tolist()
    assert plots["class"].nunique() == 5


def test_the_seed_decides_the_scene(tmp_path):
    images = []
    for place, seed in enumerate((1, 1, 2)):
        simulate_forest(tmp_path / str(place), size=120, seed=seed)
        images.append(read(tmp_path / str(place) / "ndvi" / "2021-01-08.tif"))
    assert np.array_equal(images[0], images[1])
    assert not np.array_equal(images[0], images[2])
