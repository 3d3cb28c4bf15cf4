import pytest
import rasterio
from affine import Affine


@pytest.fixture
def write_map(tmp_path):
    def write(ids, *, crs="EPSG:32633", transform=None, nodata=255):
        path = tmp_path / "classes.tif"
        transform = transform or Affine(2, 0, 500_000, 0, -2, 5_200_000)
        with rasterio.open(
            path, "w", "GTiff", *ids.shape[::-1], 1, crs, transform, ids.dtype, nodata
        ) as file:
            file.write(ids, 1)
        return path

    return write
