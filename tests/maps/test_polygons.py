import geopandas
import numpy as np
import pytest
import rasterio.features
from scipy import ndimage

from tussock.maps import polygons
from tussock.maps.opening import open_maps


@pytest.mark.parametrize("side", [7, 16, 100])
def test_each_patch_is_one_polygon_at_any_chunk_size(tmp_path, write_map, monkeypatch, side):
    noise = np.random.default_rng(side).normal(size=(3, 48, 53))
    ids = np.array([4, 9, 20], np.uint8)[ndimage.gaussian_filter(noise, (0, 1, 1)).argmax(0)]
    ids[:9, :20] = 255
    found = open_maps(write_map(ids))
    monkeypatch.setattr(polygons, "CHUNK_SIDE", side)
    polygons.write_polygons(tmp_path / "p.gpkg", found.maps[0], found.classes)

    frame = geopandas.read_file(tmp_path / "p.gpkg")
    assert frame.crs.to_epsg() == 32633
    assert frame.is_valid.all() and frame["draft"].all()
    patches = {value: ndimage.label(ids == value)[1] for value in (4, 9, 20)}
    assert frame["id"].value_counts().to_dict() == patches
    assert frame.area.sum() == 4 * np.count_nonzero(ids != 255)
    pairs, transform = zip(frame.geometry, frame["id"], strict=True), found.maps[0].grid.transform
    burned = rasterio.features.rasterize(pairs, ids.shape, 255, transform=transform)
    np.testing.assert_array_equal(burned, ids)
