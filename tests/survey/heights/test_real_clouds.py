"""Public point clouds, as their owners saved them."""

import laspy
import numpy as np
import pytest
import rasterio
from rasterio.crs import CRS

from tussock.survey.heights.clouds import cloud_grid


@pytest.fixture
def lidar(real_data):
    return real_data / "samples" / "lidar"


def without_classes(path, folder):
    cloud = laspy.read(path)
    cloud.classification[:] = 0
    cloud.write(folder / "erased.las")
    return folder / "erased.las"


@pytest.mark.parametrize(("erased", "limit"), [(False, 0.25), (True, 0.6)])
def test_chablais_matches_its_reference(lidar, heights_of, tmp_path, erased, limit):
    path = lidar / "las_chablais3.laz"
    found = heights_of(without_classes(path, tmp_path) if erased else path, resolution=0.5)
    with rasterio.open(lidar / "chm_chablais3.tif") as reference, rasterio.open(found.path) as ours:
        chm = ours.read(3, window=ours.window(*reference.bounds))
        assert np.nanmean(np.abs(chm - reference.read(1))) < limit
    assert np.isfinite(chm).all()


def test_a_photogrammetric_cloud_gets_its_ground_from_the_filter(lidar, heights_of):
    found = heights_of(lidar / "brighton_odm_model.laz")
    assert "940,393 points" in found.notes
    assert "a filter found the ground" in found.notes
    assert np.nanmedian(found.chm) < 0.2  # mostly lawn and road, on a slope of several metres
    assert np.nanmax(found.dtm) - np.nanmin(found.dtm) > 5
    assert 3 < np.nanmax(found.chm) < 13


def test_a_cloud_without_a_crs_lies_on_its_image(lidar, heights_of):
    path = lidar / "TEAK_043.laz"
    assert cloud_grid([path]).crs is None
    with rasterio.open(lidar.parent / "drone" / "TEAK_043.tif") as image:
        found = heights_of(path, crs=image.crs)
        assert found.crs == image.crs
        assert found.bounds == pytest.approx(image.bounds, abs=1)
    assert 30 < found.chm.max() < 42


def test_heights_above_ground_are_kept(lidar, heights_of, tmp_path):
    found = heights_of(lidar / "Megaplot.laz")
    assert np.abs(found.dtm).max() == 0
    assert found.chm.max() == pytest.approx(29.97)
    assert "already above ground" in found.notes
    erased = heights_of(without_classes(lidar / "Megaplot.laz", tmp_path))
    assert np.abs(erased.chm - found.chm).mean() < 0.15


def test_survey_feet_and_flagged_noise(lidar, heights_of):
    found = heights_of(lidar / "file_with_both_wkt_and_geotiff_vlrs.las")
    assert found.dsm.max() == pytest.approx(1403.96 * 1200 / 3937, abs=0.001)
    assert found.chm.max() == pytest.approx(15.1, abs=0.2)
    assert "withheld were dropped: 25." in found.notes


def test_copc_with_a_compound_crs(lidar, heights_of):
    found = heights_of(lidar / "simple.copc.laz")
    assert found.crs == CRS.from_epsg(2991)
    assert np.nanmax(found.dsm) == pytest.approx(586.38 * 1200 / 3937, abs=0.001)


@pytest.mark.parametrize("step", [12, pytest.param(1, marks=pytest.mark.slow)])
def test_forest_plots_are_covered_to_their_corners(real_data, heights_of, step):
    paths = sorted(real_data.glob("forest/*/lidar/*.laz"))
    assert len(paths) == 83
    for path in paths[::step]:
        found = heights_of(path)
        with rasterio.open(path.parents[1] / "chm" / f"{path.stem}.tif") as published:
            assert found.bounds == published.bounds
            assert np.isfinite(found.chm).all()
            assert np.quantile(found.chm, 0.95) == pytest.approx(
                np.quantile(published.read(1), 0.95), abs=3
            )
