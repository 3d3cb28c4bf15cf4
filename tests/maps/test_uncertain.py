import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from labels.fieldwork import NORTH, WEST, Field, frame, labelled, plot, utm_grid
from scipy.spatial.distance import pdist

import tussock
from tussock.labels.learned import LearnedLabels
from tussock.labels.opening import open_labels
from tussock.labels.splits import plan_split
from tussock.maps.legend import LEARNED_TAG
from tussock.simulation.grassland import simulate_grassland

GRID = utm_grid(400, 400, 0.25)
NAMES = ["<script>", "=1+1", "a&b 羊草"]


@pytest.fixture
def choose(tmp_path, write_map):
    """Three upright stripes of classes, in doubt along their edges and in the southern half."""
    ids = np.tile(np.digitize(np.arange(400), [250, 370]) + 1, (400, 1)).astype(np.uint8)
    confidence = np.full(ids.shape, 97, np.uint8)
    confidence[200:], confidence[:, 247:253], confidence[:, 367:373] = 60, 5, 5
    write_map(confidence, transform=GRID.transform, name="confidence.tif")
    path = write_map(ids, transform=GRID.transform, name="map.tif", names=NAMES)

    def choose(count=24, **options):
        output = tmp_path / "next.gpkg"
        tussock.sample(path, output=output, uncertain=True, count=count, overwrite=True, **options)
        points = geopandas.read_file(output)
        return points.assign(east=points.x - WEST, south=NORTH - points.y)

    return choose


def test_points_go_to_doubtful_uniform_ground_spread_over_classes_and_space(choose):
    points = choose()
    assert len(points) == 24
    assert (points.south > 50).all()
    assert (abs(points.east.to_numpy()[:, None] - [62.5, 92.5]) > 0.5).all()
    assert points.mapped_as.value_counts()[NAMES].min() >= 3
    assert pdist(points[["x", "y"]]).min() > 4  # of 24 at random, the closest lie 2 m apart


def test_novel_ground_draws_points_even_where_the_model_is_confident(choose, write_map):
    novelty = np.zeros(GRID.shape, np.uint8)
    novelty[:60, :60] = 100
    write_map(novelty, transform=GRID.transform, name="novelty.tif")
    first = choose().iloc[0]
    assert max(first.east, first.south) < 15
    assert first.novelty > 50


def test_points_keep_away_from_learned_and_given_labels(choose, tmp_path):
    learned = LearnedLabels.of(labelled(["a"], [plot(0, 50, 30, 50)], GRID))
    with rasterio.open(tmp_path / "map.tif", "r+") as file:
        file.update_tags(**{LEARNED_TAG: learned.to_text()})
    given = frame([NAMES[0]], [plot(30, 50, 20, 50)])
    assert choose(labels=given).distance(plot(0, 50, 50)).min() > 2


def test_the_points_train_but_never_test_in_any_format(choose, tmp_path):
    points = choose()
    points = points.assign(**{"class": points.mapped_as})
    table = pd.read_csv(tmp_path / "next.csv")
    assert set(table.mapped_as) == {"<script>", "'=1+1", "a&b 羊草"}
    table.assign(**{"class": table.mapped_as}).to_csv(tmp_path / "a.csv", sep=";", index=False)
    waypoints = geopandas.read_file(tmp_path / "next.gpx", layer="waypoints")
    assert [text.partition(" as ")[2] for text in waypoints.desc] == list(points.mapped_as)
    waypoints.assign(type=points.mapped_as).to_file(tmp_path / "b.gpx")
    for given in (points, tmp_path / "a.csv", tmp_path / "b.gpx"):
        labels = open_labels(given, [Field(GRID)], plot_size=1)
        plan = plan_split(labels, None, 0)
        assert (len(plan.final.regions), plan.splits) == (24, ())
        assert sorted(entry.name for entry in labels.classes) == NAMES
        with pytest.raises(tussock.InputError, match="--uncertain points"):
            tussock.assess(tmp_path / "map.tif", labels=given)


@pytest.mark.parametrize("suffix", ["gpkg", "csv", "gpx"])
def test_the_maps_own_guesses_are_never_read_as_labels(choose, tmp_path, suffix):
    choose()
    with pytest.raises(tussock.InputError):
        open_labels(tmp_path / f"next.{suffix}", [Field(GRID)])


def test_points_spread_over_the_scenes_of_a_collection(tmp_path, write_map):
    for name in "abc":
        for folder, value in (("maps", 1), ("confidence", 70)):
            ids = np.full((100, 100), value, np.uint8)
            write_map(ids, crs=None, transform=Affine.identity(), name=f"{folder}/{name}.tif")
    tussock.sample(tmp_path / "maps/{id}.tif", output=tmp_path / "p.csv", uncertain=True, count=3)
    assert sorted(pd.read_csv(tmp_path / "p.csv").image) == ["a.tif", "b.tif", "c.tif"]


def test_points_avoid_the_plots_that_map_held_out(tmp_path):
    site = simulate_grassland(tmp_path / "simulated", size=384, sensors=("rgb",))
    tussock.map(site.inputs, labels=site.labels, method="lr", holdout=0.5, output=tmp_path / "out")
    tussock.sample(tmp_path / "out", uncertain=True, plot_size=0.3, output=tmp_path / "p.gpkg")
    points, plots = (geopandas.read_file(path) for path in (tmp_path / "p.gpkg", site.labels))
    assert len(points) == 100
    assert points.distance(plots.union_all()).min() > 0.1
