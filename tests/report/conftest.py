from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from affine import Affine

import tussock

NAMES = ["<script>alert(1)</script>", "=1+1", "a&b $x$", "羊草"]
COLOURS = np.array([[200, 60, 60], [60, 200, 60], [60, 60, 200], [200, 200, 60]])
UTM = {"crs": "EPSG:32633", "transform": Affine(0.5, 0, 500_000, 0, -0.5, 5_200_000)}


@pytest.fixture(scope="session")
def write():
    def write(path, values, **profile):
        values = values.reshape(-1, *values.shape[-2:])
        count, height, width = values.shape
        with rasterio.open(
            path, "w", "GTiff", width, height, count, dtype=values.dtype, **(UTM | profile)
        ) as file:
            file.write(values)
        return path

    return write


@pytest.fixture(scope="session")
def strip(tmp_path_factory, write):
    """Four classes side by side, in a strip long enough to be reduced and to span chunks."""
    folder = tmp_path_factory.mktemp("strip")
    truth = np.broadcast_to(np.arange(2560) // 640, (480, 2560))
    noise = np.random.default_rng(0).integers(-20, 20, (3, *truth.shape))
    image = (COLOURS[truth].transpose(2, 0, 1) + noise).astype(np.uint8)
    rows, cols = np.indices(truth.shape)
    quadrats = np.where((rows % 120 // 6 == 9) & (cols % 128 // 6 == 9), truth + 1, 255)
    lines = [f"{number},{name}" for number, name in enumerate(NAMES, 1)]
    (folder / "classes.csv").write_text("\n".join(["id,name", *lines]), "utf-8")
    result = tussock.map(
        write(folder / "a&b it's $x 羊草.tif", image),
        labels=write(folder / "labels.tif", quadrats.astype(np.uint8)),
        classes=folder / "classes.csv",
        output=folder / "out",
        method="lr",
        holdout=0.4,
    )
    return SimpleNamespace(result=result, names=NAMES, image=image, folder=result.folder)
