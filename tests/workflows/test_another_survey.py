"""A model applied to a survey in another band order, resolution, unit or weather."""

import numpy as np
import pytest
import rasterio
from survey_files import noise, write

import tussock
from tussock.errors import InputError

WET = np.broadcast_to(np.arange(48) >= 24, (48, 48))
BANDS = np.float32(np.where(WET, [[[0.05]], [[0.5]]], [[[0.2]], [[0.25]]]))
BANDS += noise(2, 48, "float32", 0, 0.02)
HEAT = noise(1, 48, "float32", 1, 3)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    mask = np.full((48, 48), 255, "uint8")
    mask[4:44, 4:20], mask[4:44, 28:44] = 1, 2
    tussock.train(
        [f"red,nir={write(folder / 'a.tif', BANDS)}", f"thermal={write(folder / 'b.tif', HEAT)}"],
        labels=write(folder / "labels.tif", mask),
        output=folder / "model.tussock",
        method="forest",
        holdout=0,
    )
    return folder / "model.tussock"


def mapped(model, folder, bands=BANDS, names="red,nir", pixel=1.0, heat=HEAT):
    inputs = [
        f"thermal={write(folder / 'b.tif', heat)}",
        f"{names}={write(folder / 'a.tif', bands, pixel)}",
    ]
    with rasterio.open(tussock.predict(model, inputs, output=folder / "out").maps[0]) as file:
        return file.read(1)


@pytest.mark.parametrize(
    "change",
    [
        {"bands": BANDS[::-1], "names": "nir,red"},
        {"bands": BANDS.repeat(2, axis=1).repeat(2, axis=2), "pixel": 0.5},
        {"heat": HEAT + 273.15},
        {"heat": HEAT + 40},
    ],
    ids=["order", "resolution", "kelvin", "hotter"],
)
def test_the_same_ground_gives_the_same_map(model, tmp_path, change):
    np.testing.assert_array_equal(mapped(model, tmp_path, **change), 1 + WET)


@pytest.mark.parametrize(
    "change", [{"bands": (BANDS * 10_000).astype("uint16")}, {"heat": (HEAT + 7400).astype("u2")}]
)
def test_another_scale_is_refused(model, tmp_path, change):
    with pytest.raises(InputError, match="unit or scale"):
        mapped(model, tmp_path, **change)
