import numpy as np
import pyproj
import pytest
from affine import Affine

import tussock


def geodesic_hectares(epsg, left, bottom, right, top):
    along = np.linspace(0, 1, 400)
    xs = np.concatenate([along, along * 0 + 1, along[::-1], along * 0]) * (right - left) + left
    ys = np.concatenate([along * 0, along, along * 0 + 1, along[::-1]]) * (top - bottom) + bottom
    lon, lat = pyproj.Transformer.from_crs(epsg, 4326, always_xy=True).transform(xs, ys)
    return abs(pyproj.Geod(ellps="WGS84").polygon_area_perimeter(lon, lat)[0]) / 1e4


@pytest.mark.parametrize(
    ("epsg", "x", "y", "size"),
    [(4326, 15, 62, 0.01), (3857, 1.6e6, 8.4e6, 500), (32633, 300_000, 5.2e6, 1)],
)
def test_hectares_are_true_ground_areas(write_map, epsg, x, y, size):
    ids = np.ones((200, 100), np.uint8)
    ids[50:], ids[150:] = 2, 255
    path = write_map(ids, crs=f"EPSG:{epsg}", transform=Affine(size, 0, x, 0, -size, y))
    first, second = tussock.assess(path).areas
    for area, top, bottom in ((first, 0, 50), (second, 50, 150)):
        expected = geodesic_hectares(epsg, x, y - bottom * size, x + 100 * size, y - top * size)
        assert area.hectares == pytest.approx(expected, rel=6e-6)
    assert (first.pixels, second.pixels) == (5000, 10_000)
    assert first.share == pytest.approx(first.hectares / (first.hectares + second.hectares), 1e-5)


def test_a_map_of_floats_without_a_crs_has_pixels_but_no_hectares(write_map):
    ids = np.array([[3, 3, np.nan], [70_000, 3, -9999]], np.float32)
    areas = tussock.assess(write_map(ids, crs=None, nodata=-9999)).areas
    assert [(a.id, a.pixels, a.hectares, a.share) for a in areas] == [
        (3, 3, None, 0.75),
        (70_000, 1, None, 0.25),
    ]


def test_a_table_names_merges_and_drops_the_ids_of_a_foreign_map(tmp_path, write_map):
    (tmp_path / "c.csv").write_text("id,name\n0,\n1,reed\n2,water\n3,reed\n")
    path = write_map(np.array([[0, 1, 2, 3, 3]], np.uint8))
    areas = tussock.assess(path, classes=tmp_path / "c.csv").areas
    assert [(area.name, area.pixels) for area in areas] == [("reed", 3), ("water", 1)]


def test_measurements_are_not_taken_for_classes(write_map):
    with pytest.raises(tussock.InputError, match="no class map"):
        tussock.assess(write_map(np.array([[0.25, 0.5]], np.float32)))


@pytest.mark.parametrize(("dtype", "fill"), [("uint8", 255), ("int16", -9999), ("float32", -3e38)])
def test_an_undeclared_fill_value_is_no_class(write_map, dtype, fill):
    areas = tussock.assess(write_map(np.array([[0, 4, fill]], dtype), nodata=None)).areas
    assert [area.id for area in areas] == [0, 4]
