"""Canopy height from surface models."""

import pickle

import numpy as np
import pytest
import rasterio
from affine import Affine

from tussock.errors import InputError
from tussock.survey.heights.surfaces import canopy_from_surfaces
from tussock.survey.rasters.source import open_raster


def terrain(x, y):
    return 300 + 0.2 * x + 1.5 * np.sin(y / 12)


def shrubs(x, y):
    return 3.0 * (np.hypot(x % 15 - 7, y % 15 - 7) < 3)


def model(path, height, cell, crs="EPSG:32633"):
    """A raster of 60 m a side, and the centres of its cells from the top left corner."""
    y, x = (np.indices((round(60 / cell),) * 2) + 0.5) * cell
    transform = Affine(cell, 0, 500_000, 0, -cell, 5_200_000)
    with rasterio.open(path, "w", "GTiff", *x.shape, 1, crs, transform, "float32", -32767) as file:
        file.write(np.where(x + y < 10, -32767, height(x, y)), 1)
    return open_raster(path), x, y


@pytest.mark.parametrize("with_terrain", [True, False])
def test_canopy_is_the_surface_less_the_ground(tmp_path, with_terrain):
    dsm, x, y = model(tmp_path / "dsm.tif", lambda x, y: terrain(x, y) + shrubs(x, y), 0.1)
    dtm = model(tmp_path / "dtm.tif", terrain, 0.5)[0] if with_terrain else None
    canopy = pickle.loads(pickle.dumps(canopy_from_surfaces(dsm, dtm, str(tmp_path))))
    chm = canopy.read(canopy.grid, [0])[0]
    assert np.isnan(chm[x + y < 10]).all()
    error = np.abs(chm - shrubs(x, y))[x + y > 11]
    assert error.mean() < 0.02
    assert error.max() < 0.2
    assert np.nanmin(chm) == 0


def test_a_surface_alone_needs_a_scale_and_some_data(tmp_path):
    unplaced = model(tmp_path / "a.tif", terrain, 1, crs=None)[0]
    with pytest.raises(InputError, match="no coordinate system"):
        canopy_from_surfaces(unplaced, None, "unplaced")
    empty = model(tmp_path / "b.tif", lambda x, y: -32767, 1)[0]
    with pytest.raises(InputError, match="holds no heights"):
        canopy_from_surfaces(empty, None, "empty")
