"""Heights from clouds whose terrain and vegetation are known."""

import struct

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from laspy.vlrs.known import GeoKeyEntryStruct
from rasterio.crs import CRS

from tussock.errors import InputError
from tussock.simulation.grassland import simulate_grassland
from tussock.survey.heights import clouds, points
from tussock.survey.heights.interpolation import interpolate
from tussock.survey.heights.per_point import add_points
from tussock.survey.heights.tiles import TILE
from tussock.survey.opening import open_survey

FOOT = 1200 / 3937


def scatter(width, height, density, seed=0):
    count = round(width * height * density)
    return np.random.default_rng(seed).uniform((0.01, 0.01), (width, height), (count, 2)).T


def hills(x, y):
    return 800 + 0.3 * x + 3 * np.sin(x / 14) * np.cos(y / 17)


def shrubbery(side=30):
    """Level ground at 100 m; a shrub of 2 m, with nothing seen under it, from 10 to 14 m."""
    x, y = scatter(side, side, 20)
    shrub = (np.abs(x - 12) < 2) & (np.abs(y - 12) < 2)
    return x, y, 100 + 2.0 * shrub, np.where(shrub, 4, 2)


def test_measured_cells_hold_their_highest_point_and_empty_ones_are_filled(write_cloud, heights_of):
    x, y = (values.round(2) + 0.003 for values in scatter(19.9, 19.9, 8))
    z = (100 + np.random.default_rng(1).uniform(0, 2, len(x))).round(3)
    ground = np.arange(len(x)) % 3 == 0
    z[ground] = 100
    found = heights_of(write_cloud(x, y, z, np.where(ground, 2, 15)), resolution=0.5)
    highest = np.zeros((40, 40))
    for east, north, up in zip(x, y, z, strict=True):
        cell = 39 - int(north * 2), int(east * 2)
        highest[cell] = max(highest[cell], up)
    measured = highest > 0
    assert 100 < (~measured).sum() < 400
    np.testing.assert_allclose(found.dsm[measured], highest[measured], atol=1e-4)
    np.testing.assert_allclose(found.dtm, 100, atol=1e-3)
    np.testing.assert_allclose(found.chm, found.dsm - found.dtm, atol=1e-3)
    assert found.chm[~measured].mean() == pytest.approx(highest[measured].mean() - 100, abs=0.1)


@given(st.floats(-1, 1), st.floats(-1, 1), st.integers(8, 200), st.integers(0, 99))
def test_a_slope_is_recovered_everywhere_from_any_scatter(across, down, count, seed):
    cols, rows = np.random.default_rng(seed).uniform(0, (37, 50), (count, 2)).T
    samples = np.zeros((4, 50, 37), np.float32)
    add_points(samples, cols, rows, 900 + across * cols + down * rows)
    surface = interpolate(samples)
    rows, cols = np.indices((50, 37)) + 0.5
    np.testing.assert_allclose(surface, 900 + across * cols + down * rows, atol=0.01)


def test_noise_goes_whether_flagged_or_not_but_a_lone_tree_stays(write_cloud, heights_of):
    x, y, z, classes = shrubbery()
    z[:5], classes[:5] = [99, 101, 101, 160, 60], [7, 18, 1, 1, 1]
    tree = np.hypot(x - 24, y - 24) < 1
    z[tree], classes[tree] = 112 - 8 * np.hypot(x - 24, y - 24)[tree], 1

    def withhold(cloud):
        cloud.withheld = np.arange(len(x)) == 2

    found = heights_of(write_cloud(x, y, z, classes, edit=withhold))
    open_ground = (np.hypot(found.x - 24, found.y - 24) > 2) & (
        np.hypot(found.x - 12, found.y - 12) > 4
    )
    assert found.chm[open_ground].max() < 0.01
    assert found.chm.max() == pytest.approx(z[tree].max() - 100, abs=0.01)
    assert "withheld were dropped: 3." in found.notes
    assert "dropped as noise: 2." in found.notes


def test_the_filter_finds_hilly_ground_under_trees_a_barn_and_low_echoes(write_cloud, heights_of):
    x, y = scatter(120, 100, 6)
    random = np.random.default_rng(2)
    above = random.normal(0, 0.02, len(x))
    for east, north in random.uniform(0, 120, (40, 2)):
        crown = (np.hypot(x - east, y - north) < 4) & (random.random(len(x)) < 0.95)
        above[crown] = random.uniform(5, 15, crown.sum())
    z = hills(x, y) + above
    z[(np.abs(x - 60) < 10) & (np.abs(y - 50) < 7)] = hills(70, 50) + 6
    z[:200] = hills(x, y)[:200] - random.uniform(1, 4, 200)
    z[:200][above[:200] > 1] += 10  # under a crown, a false echo cannot be told from the ground
    found = heights_of(write_cloud(x, y, z))
    error = np.abs(found.dtm - hills(found.x, found.y))
    assert error.mean() < 0.08
    assert np.quantile(error, 0.99) < 0.6
    assert "a filter found the ground" in found.notes


@pytest.mark.parametrize(
    "bare",
    [
        lambda x, y: 25 * np.exp(-((x - 45) ** 2 + (y - 45) ** 2) / 600),
        lambda x, y: 2.5 * np.sin(x / 5) * np.sin(y / 6),
        lambda x, y: -4 * np.exp(-((x - 45 - 10 * np.sin(y / 20)) ** 2) / 18),
    ],
    ids=["knoll", "dunes", "gully"],
)
def test_bare_relief_is_not_taken_for_vegetation(write_cloud, heights_of, bare):
    x, y = scatter(90, 90, 8)
    assert heights_of(write_cloud(x, y, bare(x, y))).chm.max() < 0.6


@pytest.mark.parametrize("classified", [True, False])
def test_there_are_no_steps_at_tile_borders(write_cloud, heights_of, classified):
    """Two far points move the grid's corner, and so put a tile border through the same cloud."""
    x, y = scatter(64, 30, 30)
    crown = np.hypot(x - 32, y - 15) < 9
    z, classes = hills(x, y) + 8 * crown, np.where(crown, 5, 2) * classified
    far = (np.arange(len(x)) < 10) * (TILE * 0.2 - 32)
    whole = heights_of(write_cloud(x, y, z, classes), resolution=0.2)
    x = np.where(far, 0.05 - far, x)
    path = write_cloud(x, y, np.where(far, hills(x, y), z), classes, name="cut.las")
    cut = heights_of(path, resolution=0.2)
    assert cut.x[0, TILE] == pytest.approx(32.1)
    bend = np.abs(np.diff(cut.dtm[20:-20, TILE - 10 : TILE + 10], 2, axis=1)).max(axis=0)
    assert bend[8:10].max() < 1.5 * np.delete(bend, [8, 9]).max() + 0.002
    difference = cut.chm[:, TILE - 10 : TILE + 10] - whole.chm[:, 150:170]
    assert np.abs(difference).mean() < 0.05


def test_many_files_in_any_order_and_chunking_equal_one(write_cloud, heights_of, monkeypatch):
    x, y, z, classes = shrubbery()
    z += 0.1 * x
    whole = heights_of(write_cloud(x, y, z, classes))
    monkeypatch.setattr(points, "_PIECE", 300)
    parts = [
        write_cloud(x[part], y[part], z[part], classes[part], name=name, version=version)
        for part, name, version in (
            ((x >= 12) & (classes == 2), "é, 東.laz", "1.2"),
            ((x >= 12) & (classes != 2), "canopy only.las", "1.4"),
            (x < 12, "west.laz", "1.4"),
            (x < 0, "empty.las", "1.4"),
        )
    ]
    np.testing.assert_allclose(heights_of(*parts).chm, whole.chm, atol=1e-3)


def test_an_unclassified_file_among_classified_ones_is_filtered(write_cloud, heights_of):
    x, y, z, classes = shrubbery(40)
    z += np.sin(x / 6)
    west = x < 25
    found = heights_of(
        write_cloud(x[west], y[west], z[west], name="west.las"),
        write_cloud(x[~west], y[~west], z[~west], classes[~west]),
    )
    assert np.abs(found.dtm - 100 - np.sin(found.x / 6)).mean() < 0.03
    assert "1 of the 2 files" in found.notes


def test_points_beyond_the_ground_are_extrapolated_and_counted(write_cloud, heights_of):
    x, y = scatter(40, 20, 10)
    beyond = x > 25
    found = heights_of(write_cloud(x, y, 50 + 0.2 * y + 3 * beyond, np.where(beyond, 5, 2)))
    assert found.chm[found.x > 26].mean() == pytest.approx(3, abs=0.05)
    counted = int(found.notes.rpartition("ground point: ")[2].strip(".").replace(",", ""))
    assert counted == pytest.approx((x > 30).sum(), rel=0.05)


def test_small_gaps_are_filled_and_ground_never_flown_is_no_data(write_cloud, heights_of):
    x, y = scatter(60, 60, 12)
    flown = (x + y < 80) & (np.hypot(x - 15, y - 15) > 4)
    found = heights_of(write_cloud(x[flown], y[flown], 10 + 0.5 * x[flown], 2))
    assert found.chm[np.hypot(found.x - 15, found.y - 15) < 3].max() < 0.15
    for plane in (found.dtm, found.dsm, found.chm):
        assert np.isfinite(plane[found.x + found.y < 79]).all()
        assert np.isnan(plane[found.x + found.y > 83]).all()


def keys(**values):
    def edit(cloud):
        record = cloud.header.vlrs.get("GeoKeyDirectoryVlr")[0]
        record.geo_keys += [GeoKeyEntryStruct(int(k[1:]), 0, 1, v) for k, v in values.items()]
        record.geo_keys_header.number_of_keys = len(record.geo_keys)

    return {"edit": edit, "version": "1.2"}


@pytest.mark.parametrize(
    ("crs", "origin", "across", "up", "extra"),
    [
        ("EPSG:6880", (2_445_000, 604_000), FOOT, FOOT, {}),
        ("EPSG:6880+5703", (2_445_000, 604_000), FOOT, 1, {}),
        ("EPSG:26914+6360", (500_000, 4_500_000), 1, FOOT, {}),
        ("EPSG:26914", (500_000, 4_500_000), 1, FOOT, keys(k4099=9003)),
        ("EPSG:26914", (500_000, 4_500_000), 1, FOOT, keys(k4096=6360)),
        ("EPSG:32104", (2_445_000, 604_000), FOOT, FOOT, keys(k3076=9003)),
        ("EPSG:4326", (15, 0), 111_000, 1, {"scale": 1e-8}),
    ],
)
def test_heights_and_cells_are_metres(write_cloud, heights_of, crs, origin, across, up, extra):
    x, y, z, classes = shrubbery()
    path = write_cloud(x / across, y / across, z / up, classes, crs=crs, origin=origin, **extra)
    found = heights_of(path)
    assert found.chm.max() == pytest.approx(2, abs=0.005)
    np.testing.assert_allclose(found.dtm, 100, atol=0.005)
    assert found.cell * across == pytest.approx(0.5, rel=0.01)
    assert "VERT" not in found.crs.to_wkt()
    assert ("feet" in found.notes) == (up != 1)


def test_a_stated_crs_replaces_the_files_own(write_cloud, heights_of):
    x, y, z, classes = shrubbery()
    path = write_cloud(x / FOOT, y / FOOT, z / FOOT, classes, origin=(2_445_000, 604_000), crs=None)
    assert "no CRS" in heights_of(path).notes
    found = heights_of(path, crs=CRS.from_epsg(6880))
    assert found.crs.to_epsg() == 6880
    assert found.chm.max() == pytest.approx(2, abs=0.005)


@pytest.mark.parametrize(("density", "cell"), [(1, 2), (16, 0.5), (367, 0.1)])
def test_the_default_cell_follows_the_density(write_cloud, heights_of, density, cell):
    x, y = scatter(20, 10, density)
    path = write_cloud(x, y, 0 * x, 2)
    grid, found = clouds.cloud_grid([path]), heights_of(path)
    assert grid.resolution == pytest.approx(cell)
    assert (grid.shape, grid.transform) == (found.chm.shape, found.transform)
    assert "already above ground" in found.notes


@pytest.mark.parametrize("fault", ["stale extent", "far point", "far flagged point"])
def test_misleading_headers_change_nothing(write_cloud, heights_of, fault):
    x, y, z, classes = shrubbery()
    if fault != "stale extent":
        x[0], y[0], classes[0] = -400_000, -900_000, 7 if "flagged" in fault else 1
    path = write_cloud(x, y, z, classes)
    if fault == "stale extent":
        with path.open("r+b") as file:
            file.seek(179)  # the greatest x
            file.write(struct.pack("<d", 500_011))
    found = heights_of(path)
    assert found.cell == 0.5
    assert np.isfinite(found.chm[(found.x > 0) & (found.y > 0)]).sum() == 60 * 60
    assert (found.chm > 1).sum() == pytest.approx(64, abs=2)


def test_the_scenes_of_a_collection_share_one_cell(write_cloud, tmp_path):
    for name, density in (("dense", 90), ("middling", 16), ("sparse", 1)):
        x, y = scatter(12, 12, density)
        write_cloud(x, y, 0 * x, 2, name=f"{name}.las")
    scenes = open_survey(tmp_path / "{id}.las").scenes
    assert [scene.grid.resolution for scene in scenes] == pytest.approx([0.5] * 3, rel=1e-3)


def test_heights_are_computed_once_for_each_state_of_the_files(write_cloud, heights_of):
    x, y, z, classes = shrubbery()
    path = write_cloud(x, y, z, classes)
    first = heights_of(path)
    made = first.path.stat().st_mtime_ns
    again = heights_of(path)
    assert (again.path.stat().st_mtime_ns, again.notes) == (made, first.notes)
    assert heights_of(write_cloud(x, y, 2 * z, classes)).chm.max() == pytest.approx(4, abs=0.01)


@pytest.mark.parametrize("name", ["cloud.las", "cloud.laz"])
@pytest.mark.parametrize("kept", [0, 100, 0.5, -30_000])
def test_a_cut_file_is_refused(write_cloud, heights_of, monkeypatch, tmp_path, name, kept):
    monkeypatch.setenv("TUSSOCK_CACHE", str(tmp_path / "cache"))
    path = write_cloud(*shrubbery(), name=name)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2 if kept == 0.5 else kept])
    with pytest.raises(InputError, match=f"{name} is cut short"):
        heights_of(path)
    assert {left.suffix for left in tmp_path.glob("cache/heights/*")} <= {".lock", ".used"}


def test_clouds_that_cannot_give_heights_are_refused(write_cloud, heights_of, tmp_path):
    x, y, z, classes = shrubbery()
    here = write_cloud(x, y, z, classes, name="here.las")
    elsewhere = write_cloud(x, y, z, classes, name="far.las", origin=(700_000, 5_600_000))
    for paths, cause in (
        ([tmp_path / "absent.laz"], "does not exist"),
        ([write_cloud(x[:0], y[:0], z[:0], name="none.las")], "holds no points"),
        ([write_cloud(x, y, z, 7, name="noise.las")], "nothing but noise"),
        ([here, write_cloud(x, y, z, crs="EPSG:32634")], "different coordinate systems"),
        ([here, elsewhere], "too far"),
    ):
        with pytest.raises(InputError, match=cause):
            heights_of(*paths)


def test_the_simulated_cloud_gives_the_simulated_heights(heights_of, tmp_path):
    simulate_grassland(tmp_path, size=256, sensors=["chm", "lidar"])
    found = heights_of(tmp_path / "cloud.laz", resolution=0.2)
    with rasterio.open(tmp_path / "chm.tif") as file:
        truth = file.read(1, window=file.window(*found.bounds), masked=True)
    assert np.isfinite(found.chm[~truth.mask]).all()
    assert np.abs(found.chm - truth).mean() < 0.08
    assert np.nanmax(found.chm) < 2
