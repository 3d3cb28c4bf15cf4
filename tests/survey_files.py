"""Small rasters made by code, for the tests of surveys."""

import numpy as np
import rasterio
from affine import Affine

from tussock.survey.opening import open_survey

LEFT, TOP, UTM = 500_000, 5_200_000, "EPSG:32633"


def write(path, values, pixel=1.0, left=LEFT, top=TOP, crs=UTM, names=(), tags=None, **profile):
    """`pixel=None` leaves it without georeferencing. Other keywords go to GDAL or to the file."""
    values = np.asarray(values)
    values = values[None] if values.ndim == 2 else values
    attributes = {k: profile.pop(k) for k in ("scales", "offsets", "units") if k in profile}
    mask = profile.pop("mask", None)
    if pixel:
        profile = {"transform": Affine(pixel, 0, left, 0, -pixel, top), "crs": crs, **profile}
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    driver = profile.pop("driver", "GTiff")
    with rasterio.open(path, "w", driver, width, height, count, dtype=values.dtype, **profile) as f:
        f.write(values)
        for number, name in enumerate(names, 1):
            f.set_band_description(number, name)
        for key, value in attributes.items():
            setattr(f, key, value)
        if tags:
            f.update_tags(**tags)
        if mask is not None:
            f.write_mask(mask)
    return path


def noise(count=3, size=16, dtype="uint8", low=20, high=230, seed=0):
    shape = (count, size, size) if isinstance(size, int) else (count, *size)
    return np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)


def reflectance(count=1, size=16, seed=0):
    return noise(count, size, "float32", 0.05, 0.6, seed)


def pixels_of(inputs, layers=None, **options):
    survey = open_survey(inputs, **options)
    scene = survey.scenes[0]
    return scene.read(scene.grid, survey.layers(layers))


def band_names(inputs):
    return [band.name for band in open_survey(inputs).bands]


def settings_file(folder, text):
    (folder / "survey.toml").write_text(text, encoding="utf-8")
    return folder / "survey.toml"
