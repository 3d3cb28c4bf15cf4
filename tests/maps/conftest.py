import pytest
import rasterio
from affine import Affine

from tussock.labels.classes import MapClass
from tussock.maps.legend import write_names


@pytest.fixture
def write_map(tmp_path):
    def write(ids, *, crs="EPSG:32633", transform=None, nodata=255, name="classes.tif", names=()):
        """`names` are those of the ids from 1 up."""
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        transform = transform or Affine(2, 0, 500_000, 0, -2, 5_200_000)
        with rasterio.open(
            path, "w", "GTiff", *ids.shape[::-1], 1, crs, transform, ids.dtype, nodata
        ) as file:
            file.write(ids, 1)
        if len(names):
            table = (MapClass(id=i, name=n, colour="#336699") for i, n in enumerate(names, 1))
            write_names(path, tuple(table))
        return path

    return write
