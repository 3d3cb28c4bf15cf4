"""Dated rasters and Sentinel-2 products, made by code."""

import json

import numpy as np
import rasterio
from affine import Affine

from tussock.survey.series.inputs import SeriesInput
from tussock.survey.series.opening import open_series


def write(path, values, *, pixel=10, crs="EPSG:32633", left=500_000, names=(), **profile):
    values = np.asarray(values)
    values = values.astype("float32") if values.dtype == float else values
    values = values.reshape(-1, *values.shape[-2:])
    path.parent.mkdir(parents=True, exist_ok=True)
    transform = Affine(pixel, 0, left, 0, -pixel, 5_200_000)
    count, height, width = values.shape
    profile = {"driver": "GTiff", "crs": crs, "transform": transform, **profile}
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=values.dtype, **profile
    ) as file:
        file.write(values)
        if names:
            file.descriptions = names
    return path


def flat(value, dtype="float32", size=4):
    return np.full((size, size), value, dtype)


def season(month):
    """A yearly curve that two harmonics fit exactly."""
    angle = 2 * np.pi * (np.asarray(month) - 0.5) / 12
    return 0.5 - 0.25 * np.cos(angle) + 0.05 * np.sin(2 * angle)


def entry(path, names="", **settings):
    return SeriesInput(path, tuple(filter(None, names.split(","))), **settings)


def composite(*entries, **settings):
    """The only series of these inputs, and its values."""
    (series,) = open_series(entries, **settings)
    with rasterio.open(series.composite()) as file:
        return series, file.read()


def write_safe(folder, day, red, nir, classes, offset=-1000):
    """An L2A product of 4 × 4 pixels with these reflectances, and 2 × 2 scene classes."""
    stamp = day.replace("-", "") + "T100031"
    product = folder / f"S2A_MSIL2A_{stamp}_N0509_R122_T33TWN_20240101T000000.SAFE"
    images = product / "GRANULE" / "L2A_T33TWN" / "IMG_DATA"
    lossless = {"driver": "JP2OpenJPEG", "reversible": "yes", "quality": 100}
    for code, reflectance in (("B04", red), ("B08", nir)):
        counts = flat(round(reflectance * 10000) - offset, "uint16")
        write(images / "R10m" / f"T33TWN_{stamp}_{code}_10m.jp2", counts, **lossless)
    coarse = {"B04": flat(9000, "uint16", 2), "SCL": np.array(classes, "uint8")}
    for code, values in coarse.items():
        write(images / "R20m" / f"T33TWN_{stamp}_{code}_20m.jp2", values, pixel=20, **lossless)
    offsets = "".join(f'<BOA_ADD_OFFSET band_id="{i}">{offset}</BOA_ADD_OFFSET>' for i in range(13))
    (product / "MTD_MSIL2A.xml").write_text(
        f"<Product><PRODUCT_START_TIME>{day}T10:00:31.024Z</PRODUCT_START_TIME>"
        f"<BOA_QUANTIFICATION_VALUE>10000</BOA_QUANTIFICATION_VALUE>{offsets * bool(offset)}"
        "</Product>"
    )
    return product


def write_item(folder, day, red, nir, *, keys=("red", "nir", "scl"), band=None, **properties):
    """A STAC item whose files hold these counts."""
    assets = {}
    for key, value in zip(keys, (red, nir, 4), strict=True):
        write(folder / day / f"{key}.tif", flat(value, "uint16"))
        assets[key] = {"href": f"./{key}.tif", **(band or {})}
    properties["datetime"] = f"{day}T10:00:31Z"
    item = {"stac_version": "1.0.0", "type": "Feature", "properties": properties, "assets": assets}
    (folder / day / "item.json").write_text(json.dumps(item))
    return folder / day / "item.json"
