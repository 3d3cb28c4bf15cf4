import csv
from unittest.mock import patch

import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from labels.fieldwork import UTM, plot
from scipy import ndimage

import tussock
from tussock.grid import Window
from tussock.maps.class_map import ClassMap
from tussock.maps.zones import open_zones

GROUND = 1 / 0.9996**2  # square metres in one of UTM's, on its central meridian


def zones(geometries, **columns):
    return geopandas.GeoDataFrame(columns, geometry=list(geometries), crs=UTM)


@pytest.mark.parametrize("side", [3, 7, 1024])
def test_patches_and_edges_are_those_of_the_whole_array_in_windows_of_any_size(write_map, side):
    ids = np.random.default_rng(side).choice(np.uint8([1, 2, 255]), (23, 30), p=[0.6, 0.3, 0.1])
    path = write_map(ids, transform=Affine(2, 0, 500_000, 0, -3, 5_200_000))
    ring = plot(4, 3, 50, 60).difference(plot(14, 15, 30, 33))
    rows, cols = np.indices(ids.shape)
    in_ring = shapely.contains_xy(ring, 500_001 + 2 * cols, 5_199_998.5 - 3 * rows)
    with patch("tussock.maps.zones.WINDOW", side):
        result = tussock.assess(path, zones=zones([ring]))
    for found, own in ((result.patches, ids), (result.zones, np.where(in_ring, ids, 255))):
        pairs = own.astype(int)
        edge = (
            3 * (pairs[:, 1:] + pairs[:, :-1] == 3).sum() + 2 * (pairs[1:] + pairs[:-1] == 3).sum()
        )
        for row in found:
            patches, pixels = ndimage.label(own == row.id)[1], (own == row.id).sum()
            assert (row.patches, row.pixels) == (patches, pixels)
            assert row.mean_patch_hectares == pytest.approx(6e-4 * GROUND * pixels / patches, 1e-5)
            assert row.edge_density == pytest.approx(
                edge / (6e-4 * GROUND * (own < 255).sum()), 1e-5
            )


@pytest.mark.parametrize(
    ("name", "epsg"), [("z.gpkg", 3857), ("z.shp", 32633), ("z.geojson", 4326)]
)
def test_cover_by_zone_from_any_format_and_crs(tmp_path, write_map, name, epsg):
    ids = np.ones((50, 50), np.uint8)
    ids[:, 20:] = 2
    path = write_map(ids, names=["=1+1", "羊草"])
    shapes = [plot(0, 0, 60), plot(30, 0, 20), plot(90, 90, 20), plot(0, 80, 10), plot(900, 0)]
    names = ["<script>", "a&b", "=SUM(1)", "=SUM(1)", "far"]
    zones(shapes, owner=list("vwxyz"), Paddock=names).to_crs(epsg).to_file(tmp_path / name)
    result = tussock.assess(path, zones=tmp_path / name, output=tmp_path / "out")
    assert [row.pixels for row in result.zones] == [600, 300, 50, 50, 25, 25, 0, 0]
    assert result.zones[0].share == pytest.approx(2 / 3, 1e-5)
    assert [word in " ".join(result.notes) for word in ("overlap", "(far)")] == [True, True]
    with (tmp_path / "out/zones.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["zone"] for row in rows[::2]] == ["<script>", "a&b", "'=SUM(1)", "far"]
    assert [row["name"] for row in rows[:2]] == ["'=1+1", "羊草"]


@pytest.mark.parametrize(
    ("columns", "field", "names"),
    [
        ({"soil": ["clay", "clay"], "Koppel": ["N", "S"]}, None, ("N", "S")),
        ({"area": [1.5, 2.5], "id": [7, 9]}, None, ("7", "9")),
        ({"name": [None, " "]}, None, ("1", "2")),
        ({"plot": [3, None]}, None, ("3", "unnamed 2")),
        ({"name": ["N", "S"], "Soil": ["clay", "clay"]}, "soil", ("clay",)),
    ],
)
def test_zones_get_sensible_names(write_map, columns, field, names):
    maps = [ClassMap.open(write_map(np.ones((9, 9), np.uint8)))]
    found = open_zones(zones([plot(0, 0), plot(8, 8)], **columns), maps, field)
    assert found.names == names
    assert found.inside(0, Window(-1, -1, 4, 3)).tolist() == [
        [0] * 3,
        [0, 1, 1],
        [0, 1, 1],
        [0] * 3,
    ]


def test_a_zone_may_span_scenes(tmp_path, write_map):
    for name, east in (("a", 0), ("b", 20)):
        transform = Affine(2, 0, 500_000 + east, 0, -2, 5_200_000)
        write_map(np.ones((10, 10), np.uint8), transform=transform, name=f"maps/{name}.tif")
    (row,) = tussock.assess(tmp_path, zones=zones([plot(10, 0, 20, 10)])).zones
    assert row.pixels == 50


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (zones([plot(5000, 0)]), "miss the map"),
        (zones([plot(0, 0).centroid]), "must all be polygons"),
        (zones([]), "must all be polygons"),
        ("absent.gpkg", "was not found"),
        (__file__, "cannot be read as zones"),
    ],
)
def test_unusable_zones_are_refused(write_map, given, message):
    with pytest.raises(tussock.InputError, match=message):
        tussock.assess(write_map(np.ones((9, 9), np.uint8)), zones=given)
