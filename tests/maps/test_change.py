import geopandas
import numpy as np
import pytest
from affine import Affine
from labels.fieldwork import UTM, degree_grid, plot
from pyproj import Transformer

import tussock


def halves(side, cut, first=1, second=2):
    return np.tile(np.where(np.arange(side) < cut, first, second), (side, 1)).astype(np.uint8)


def test_classes_are_matched_by_name_and_counted_where_both_maps_have_data(tmp_path, write_map):
    then = halves(100, 30, 2, 1)
    then[:10, 90:], then[90:] = 3, 255
    earlier = write_map(then, names=["=1+1", "Reed", "mud"], name="may.tif")
    later = write_map(halves(100, 50), names=["reed", "=1+1"])
    zones = geopandas.GeoDataFrame({"name": ["west"]}, geometry=[plot(0, 0, 80, 20)], crs=UTM)
    change = tussock.assess(later, against=earlier, zones=zones, output=tmp_path / "out").change
    assert [entry.name for entry in change.classes] == ["reed", "=1+1", "mud"]
    assert change.pixels == [[2700, 0, 0], [1800, 4400, 0], [0, 100, 0]]
    assert change.hectares[1][0] == pytest.approx(0.72 / 0.9996**2, 1e-5)
    assert change.changed_share == pytest.approx(1900 / 9000, 1e-5)
    assert [(z.earlier, z.later, z.pixels) for z in change.zones] == [
        ("reed", "reed", 300),
        ("=1+1", "reed", 100),
    ]
    assert "90.0% of" in " ".join(change.notes)
    lines = (tmp_path / "out/change.csv").read_text().splitlines()
    assert lines[0].endswith(",reed,'=1+1,mud")
    assert lines[2].startswith("'=1+1,0.7205")


def test_another_grid_and_crs_gives_the_same_hectares_either_way_round(write_map):
    grid = degree_grid()
    rows, cols = np.indices(grid.shape) + 0.5
    x, _ = Transformer.from_crs(4326, UTM, always_xy=True).transform(*grid.to_map(cols, rows))
    ids = np.where(x < 500_060, 1, 2).astype(np.uint8)
    fine = write_map(ids, crs=grid.crs, transform=grid.transform, name="fine.tif")
    coarse = write_map(halves(100, 50))
    forward, back = (
        tussock.assess(a, against=b).change for a, b in ((coarse, fine), (fine, coarse))
    )
    np.testing.assert_allclose(forward.hectares, [[1.2, 0], [0.8, 2]], atol=0.02)
    assert np.transpose(back.hectares).tolist() == forward.hectares


def test_scenes_are_paired_by_place_or_without_georeferencing_by_id(tmp_path, write_map):
    for name, east, value in (("a", 0, 1), ("b", 10, 2)):
        ids, transform = (
            np.full((10, 5), value, np.uint8),
            Affine(2, 0, 500_000 + east, 0, -2, 5.2e6),
        )
        write_map(ids, transform=transform, name=f"tiles/{name}.tif")
        for folder, scene in (("then", ids), ("now", 0 * ids + 2)):
            write_map(scene, crs=None, transform=Affine.identity(), name=f"{folder}/{name}.tif")
    whole = write_map(halves(10, 3))
    assert tussock.assess(whole, against=tmp_path / "tiles").change.pixels == [[30, 20], [0, 50]]
    change = tussock.assess(tmp_path / "now", against=tmp_path / "then").change
    assert (change.pixels, change.hectares) == ([[50, 0], [50, 0]], None)


def test_maps_that_share_no_ground_or_no_class_are_refused(write_map):
    later = write_map(halves(10, 5), names=["reed", "mud"])
    far = write_map(halves(10, 5), transform=Affine(2, 0, 600_000, 0, -2, 5.2e6), name="far.tif")
    with pytest.raises(tussock.InputError, match="no mapped ground in common"):
        tussock.assess(later, against=far)
    with pytest.raises(tussock.InputError, match="match none"):
        tussock.assess(later, against=write_map(halves(10, 5), names="ab", name="other.tif"))
