import json
from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from labels.fieldwork import NORTH, WEST, labelled, plot, utm_grid
from scipy import ndimage

import tussock
from tussock.assessment.confusion import Confusion
from tussock.assessment.intervals import Z
from tussock.assessment.stratified import StratifiedSample, points_for_margin
from tussock.labels.learned import LearnedLabels
from tussock.maps.legend import LEARNED_TAG
from tussock.maps.opening import open_maps
from tussock.maps.strata import Strata

NAMES = np.array(["<script>", "=1+1", "a&b", "羊草"])


def simulated(side, noise=0.35):
    """Class indices of the truth, and of a map that errs along edges and in blotches."""
    random = np.random.default_rng(0)
    field, error = (ndimage.gaussian_filter(random.normal(size=(side, side)), s) for s in (4, 2))
    seen = field / field.std() + noise * error / error.std()
    cuts = np.array([0.55, 0.85, 0.97])
    biased = cuts + noise / 0.35 * np.array([0.07, 0.03, 0.01])
    return np.digitize(field, np.quantile(field, cuts)), np.digitize(
        seen, np.quantile(seen, biased)
    )


TRUTH, MAPPED = simulated(150)


def pixels_of(points):
    return ((NORTH - points.y) // 2).astype(int), ((points.x - WEST) // 2).astype(int)


@dataclass
class Visit:
    map: Path
    points: geopandas.GeoDataFrame

    def assess(self, labels, **options):
        return tussock.assess(self.map, labels=labels, **options).metrics


def visited(path, **options):
    output = path.with_name("check.gpkg")
    tussock.sample(path, output=output, overwrite=True, **options)
    points = geopandas.read_file(output)
    points["class"] = NAMES[TRUTH[pixels_of(points)]]
    return Visit(path, points)


@pytest.fixture
def visit(write_map):
    return visited(write_map((MAPPED + 1).astype(np.uint8), names=NAMES))


def test_the_three_files_hold_the_same_blind_stratified_sample(visit, tmp_path):
    points = visit.points
    assert np.bincount(MAPPED[pixels_of(points)]).tolist() == [153, 64, 50, 50]
    assert not points.duplicated(["x", "y"]).any()
    table = pd.read_csv(tmp_path / "check.csv")
    assert list(table) == ["point", "class", "x", "y", "longitude", "latitude", "key"]
    assert table["class"].isna().all()
    waypoints = geopandas.read_file(tmp_path / "check.gpx", layer="waypoints")
    assert list(waypoints.cmt) == list(table.key) == list(points.key)
    assert waypoints.to_crs(points.crs).distance(points).max() < 0.001
    with pytest.raises(tussock.InputError, match="exists already"):
        tussock.sample(visit.map, output=tmp_path / "check.csv")
    assert list(visited(visit.map).points.key) == list(points.key)
    assert len(visited(visit.map, count=77).points) == 77


def test_scores_and_areas_are_weighted_by_the_design(visit, tmp_path):
    mapped, truth = MAPPED[pixels_of(visit.points)], TRUTH[pixels_of(visit.points)]
    weight = (np.bincount(MAPPED.ravel()) / MAPPED.size / np.bincount(mapped))[mapped]
    metrics = visit.assess(visit.points, output=tmp_path / "out")
    assert metrics.overall_accuracy == pytest.approx(weight[mapped == truth].sum(), 1e-6)
    rare, own = metrics.classes[3].producers_accuracy, truth == 3
    assert rare == pytest.approx(np.average(mapped[own] == 3, weights=weight[own]), 1e-6)
    assert rare < np.mean(mapped[own] == 3) - 0.1  # which the points alone would claim
    hectares = np.bincount(truth, weight) * 9 / 0.9996**2
    assert [area.hectares for area in metrics.adjusted_areas] == pytest.approx(hectares, 1e-5)
    stored = json.loads((tmp_path / "out/metrics.json").read_text(encoding="utf-8"))
    limits = stored["intervals"]["overall_accuracy"]
    assert limits["low"] < np.mean(MAPPED == TRUTH) < limits["high"]
    table = pd.read_csv(tmp_path / "out/adjusted_areas.csv")
    assert list(table["name"]) == ["<script>", "'=1+1", "a&b", "羊草"]


def test_the_sample_may_come_back_in_any_shape(visit, tmp_path, write_map):
    points, expected = visit.points, visit.assess(visit.points)
    table = pd.DataFrame(points.drop(columns="geometry")).sort_values("class")
    table["class"] = table["class"].replace({"=1+1": "'=1+1", "a&b": " A&B"})
    table.to_csv(tmp_path / "a.csv", sep=";", decimal=",", float_format="%.2f", index=False)
    table.drop(columns=["x", "y"]).round(6).to_excel(tmp_path / "b.xlsx", index=False)
    points.to_crs(3857).rename(columns={"key": "Schlüssel"}).to_file(tmp_path / "c.geojson")
    waypoints = geopandas.read_file(tmp_path / "check.gpx", layer="waypoints")
    waypoints.assign(type=points["class"]).to_file(tmp_path / "d.gpx")
    teams = [points[::2], points[1::2], points[:9]]
    for labels in (*(tmp_path / name for name in ("a.csv", "b.xlsx", "c.geojson", "d.gpx")), teams):
        assert visit.assess(labels) == expected
    copy = write_map((MAPPED + 1).astype(np.float32), nodata=-1, names=NAMES, name="copy.tif")
    assert tussock.assess(copy, labels=points).metrics == expected


def test_blanks_are_counted_and_a_sample_may_stop_early_or_be_topped_up(visit):
    points = visit.points
    metrics = visit.assess(points.assign(**{"class": points["class"].where(points.point % 10 > 0)}))
    assert "like the rest: 31 points" in metrics.split.sentence
    assert "last 217 " in visit.assess(points[:100]).split.sentence
    assert visit.assess([points, visited(visit.map, count=83).points]).split.test_regions == 400


def test_a_class_that_the_map_lacks_gets_an_area(visit):
    visit.points.loc[:9, "class"] = "road"
    road = visit.assess(visit.points).adjusted_areas[-1]
    assert (road.name, road.mapped_hectares) == ("road", 0)
    assert road.hectares > 0


def shifted(points, column, by):
    return points.assign(**{column: points[column] + by * (points.point == 7)})


def only(points, keep):
    return points.assign(**{"class": points["class"].where(keep)})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p.set_geometry([*p.geometry[:-1], plot(1, 1).centroid]), "not where they were"),
        (lambda p: shifted(p, "x", 3).drop(columns="geometry"), "were drawn: 7\\."),
        (lambda p: shifted(p, "latitude", 1e-4).drop(columns="geometry"), "were drawn: 7\\."),
        (lambda p: p.assign(key=np.roll(p.key, 1)), "not where they were"),
        (lambda p: pd.concat([p, p[:2].assign(key=None)]), "2 labelled points without a key"),
        (lambda p: pd.concat([p, p[:1].assign(**{"class": "mud"})]), "given twice"),
        (lambda p: [p, p[["class", "geometry"]]], "Assess the sample alone"),
        (lambda p: only(p, p.x < WEST + 120), "may not represent"),
        (lambda p: only(p, MAPPED[pixels_of(p)] < 3), "羊草 has 0"),
        (lambda p: only(p, p.point < 0), "is empty"),
    ],
)
def test_what_is_no_longer_a_probability_sample_is_refused(visit, spoil, message):
    with pytest.raises(tussock.InputError, match=message):
        visit.assess(spoil(visit.points))


def test_other_maps_and_ordinary_labels_give_no_adjusted_areas(visit, write_map):
    other = write_map((TRUTH + 1).astype(np.uint8), names=NAMES, name="other.tif")
    with pytest.raises(tussock.InputError, match="another map"):
        tussock.assess(other, labels=visit.points)
    assert visit.assess(visit.points[["class", "geometry"]]).adjusted_areas is None
    surveyed = visit.points.drop(columns="key").assign(x=visit.points.x + 0.5)
    assert visit.assess(surveyed).adjusted_areas is None


def test_a_sample_is_never_scored_without_its_weights(visit, tmp_path, write_map):
    keyless = visit.points.drop(columns=["key", "geometry"])
    keyless.round(2).to_csv(tmp_path / "tidied.csv", sep=";", decimal=",", index=False)
    with pytest.raises(tussock.InputError, match="without their column key"):
        visit.assess(tmp_path / "tidied.csv")
    image = write_map(MAPPED.astype(np.float32), name="image.tif")
    labels = visit.points[["class", "geometry"]][:40]
    for holdout, message in ((visit.points, "stratified sample"), (keyless, "their column key")):
        with pytest.raises(tussock.InputError, match=message):
            tussock.train(image, labels=labels, holdout=holdout, output=tmp_path / "m", method="lr")


def test_learned_ground_counts_in_areas_only_and_never_if_it_was_learned_later(visit):
    learned = LearnedLabels.of(labelled(["a"], [plot(0, 0, 100)], utm_grid(150, 150, 2)))
    before = visit.assess(visit.points)
    with rasterio.open(visit.map, "r+") as file:
        file.update_tags(**{LEARNED_TAG: learned.to_text()})
    with pytest.raises(tussock.InputError, match="has since learned"):
        visit.assess(visit.points)
    points = visited(visit.map).points
    metrics = visit.assess(points)
    assert metrics.adjusted_areas == before.adjusted_areas
    assert np.sum(metrics.confusion) == (np.maximum(*pixels_of(points)) >= 50).sum() < len(points)


def test_scenes_without_georeferencing_are_sampled_and_labelled_in_one_file(tmp_path, write_map):
    for name, value in (("007", 1), ("b", 2)):
        ids = np.full((20, 20), value, np.uint8)
        write_map(ids, crs=None, transform=Affine.identity(), name=f"maps/{name}.tif")
    result = tussock.sample(tmp_path / "maps/{id}.tif", output=tmp_path / "p.csv", count=20)
    assert [path.suffix for path in result.files] == [".gpkg", ".csv"]
    table = pd.read_csv(tmp_path / "p.csv")
    table["class"] = np.where(table.image == "007.tif", 1, 2)
    metrics = tussock.assess(tmp_path, labels=table).metrics
    assert [(a.share, a.hectares) for a in metrics.adjusted_areas] == [(0.5, None)] * 2
    plain = tussock.assess(tmp_path, labels=table.drop(columns="key")).metrics
    assert plain.confusion == [[10, 0], [0, 10]]


def test_points_fall_by_true_area_and_a_tiny_class_is_taken_whole(tmp_path, write_map):
    ids = np.ones((100, 100), np.uint8)
    ids[0, :3] = 2
    write_map(ids, name="maps/coarse.tif")
    write_map(0 * ids + 1, transform=Affine(1, 0, 501_000, 0, -1, NORTH), name="maps/fine.tif")
    result = tussock.sample(tmp_path, output=tmp_path / "p.gpkg", count=1003)
    assert [entry.points for entry in result.classes] == [1000, 3]
    assert (pd.read_csv(tmp_path / "p.csv").image == "fine.tif").sum() == pytest.approx(200, abs=40)


@pytest.mark.parametrize(
    "options",
    [{"count": 0}, {"count": 5}, {"margin": 5}, {"margin": 0.1, "count": 90}, {"seed": -1},
     {"expected_accuracy": 80}, {"plot_size": 1}, {"uncertain": True}],
)  # fmt: skip
def test_impossible_requests_write_nothing(tmp_path, write_map, options):
    path = write_map((MAPPED + 1).astype(np.uint8))
    with pytest.raises(tussock.InputError, match="--" + next(iter(options)).replace("_", "-")):
        tussock.sample(path, output=tmp_path / "p.gpkg", **options)
    assert list(tmp_path.iterdir()) == [path]


# On the best map a sample meets so few errors that one class is covered just over 97 %.
@pytest.mark.parametrize(
    ("noise", "accuracy", "most"), [(0.35, 0.8, 0.97), (0.145, 0.91, 0.97), (0.047, 0.97, 0.975)]
)
def test_intervals_cover_the_true_areas(write_map, monkeypatch, noise, accuracy, most):
    truth, mapped = simulated(300, noise)
    assert np.mean(truth == mapped) == pytest.approx(accuracy, abs=0.005)
    strata = Strata.of(open_maps(write_map((mapped + 1).astype(np.uint8))))
    # The same draws, without reading the file 2,000 times.
    monkeypatch.setattr("tussock.maps.class_map.ClassMap.indices", lambda *_: mapped)
    monkeypatch.setattr("tussock.maps.strata.in_threads", map)
    shares, random = np.bincount(truth.ravel()) / truth.size, np.random.default_rng(0)
    counts, covered = points_for_margin(strata.weights, 0.8, 0.05), []
    for _ in range(2000):
        points = strata.draw(counts, random)
        found = Confusion.of(truth[points.row, points.col], mapped[points.row, points.col], 4)
        sample = StratifiedSample(found.counts, strata.weights)
        low, high = sample.share_limits
        papers = abs(sample.shares - shares) <= Z * sample.share_errors
        covered.append([(low <= shares) & (shares <= high), papers])
    rates, papers = np.mean(covered, axis=0)
    print(f"At {accuracy}, shares {shares} are covered at {rates}, and by the paper's at {papers}")
    assert rates[shares > 0.05].max() <= most
    assert rates.min() >= 0.93
