"""Point clouds made by code, and their heights read back."""

from types import SimpleNamespace

import laspy
import numpy as np
import pyproj
import pytest
import rasterio

from tussock.survey.heights.clouds import cloud_heights

EAST, NORTH = 500_000, 5_200_000


@pytest.fixture
def write_cloud(tmp_path):
    """x and y count from `origin`. `edit` may change the cloud before it is saved."""

    def write(
        x, y, z, classes=0, *, name="cloud.las", crs="EPSG:32633", origin=(EAST, NORTH),
        version="1.4", scale=0.001, edit=None,
    ):  # fmt: skip
        header = laspy.LasHeader(version=version, point_format=6 if version == "1.4" else 1)
        header.scales, header.offsets = np.array([scale, scale, 0.001]), np.array([*origin, 0])
        if crs:
            header.add_crs(pyproj.CRS.from_user_input(crs))
        cloud = laspy.LasData(header)
        cloud.x, cloud.y, cloud.z = x + origin[0], y + origin[1], z
        cloud.classification = np.broadcast_to(classes, len(x)).astype(np.uint8)
        if edit:
            edit(cloud)
        cloud.write(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def heights_of():
    """The three planes, the notes as one text, and each cell's centre from the usual origin."""

    def read(*paths, **options):
        heights = cloud_heights(paths, **options)
        with rasterio.open(heights.path) as file:
            rows, cols = np.indices(file.shape) + 0.5
            a, _, left, _, e, top = file.transform[:6]
            return SimpleNamespace(
                **dict(zip(file.descriptions, file.read(), strict=True)),
                x=left + a * cols - EAST, y=top + e * rows - NORTH,
                notes=" ".join(heights.notes), path=heights.path,
                crs=file.crs, cell=a, bounds=file.bounds, transform=file.transform,
            )  # fmt: skip

    return read
