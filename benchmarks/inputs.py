"""Inputs of any size, made quickly by repeating one simulated survey, and kept between runs."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import rasterio
import shapely
from affine import Affine

from tussock.arrays import Array
from tussock.simulation.grassland import simulate_grassland
from tussock.storage.cache import cache_folder
from tussock.storage.files import whole_file
from tussock.storage.gdal import configure_gdal

PIXEL, LEFT, TOP = 0.05, 500_000, 5_200_000
SEED_SIDE = 1024
PACKED = {"compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}


def parser_with_folder(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    default = cache_folder() / "benchmarks"
    parser.add_argument("--folder", type=Path, default=default, help="keeps the inputs")
    parser.add_argument("--prepare", action="store_true", help="only make the inputs")
    return parser


def seed_survey(folder: Path) -> Path:
    """The folder of the simulated survey that the others repeat. Every pixel has data."""
    place = folder / "seed"
    if not (place / "classes.csv").exists():
        simulate_grassland(place, size=SEED_SIDE, ragged=False)
    return place


def write_repeated(
    path: Path, values: Array, shape: tuple[int, int], names: Sequence[str], **profile: Any
) -> Path:
    """An image covered with copies of `values`, unless it exists. `profile` goes to GDAL."""
    if path.exists():
        return path
    configure_gdal()
    (height, width), step = shape, values.shape[1]
    place = {"crs": "EPSG:32633", "transform": Affine(PIXEL, 0, LEFT, 0, -PIXEL, TOP)}
    profile = {"dtype": values.dtype, "tiled": True, "bigtiff": "if_safer", **place, **profile}
    strip = np.tile(values, (1, 1, math.ceil(width / values.shape[2])))[:, :, :width]
    with (
        whole_file(path) as partial,
        rasterio.open(partial, "w", "GTiff", width, height, len(values), **profile) as file,
    ):
        file.descriptions = names
        for row in range(0, height, step):
            rows = min(step, height - row)
            file.write(strip[:, :rows], window=((row, row + rows), (0, width)))
    return path


def mosaic(
    folder: Path, shape: tuple[int, int], sensor: str = "rgb", kind: str = "tiled", **profile: Any
) -> Path:
    """One sensor's image of the ground that `shape` RGB pixels cover. `kind` names `profile`."""
    with rasterio.open(seed_survey(folder) / f"{sensor}.tif") as seed:
        values, names, ratio = seed.read(), seed.descriptions, SEED_SIDE // seed.width
        profile = {"transform": seed.transform, "nodata": seed.nodata, **PACKED, **profile}
    path = folder / f"{kind}-{shape[1]}x{shape[0]}" / f"{sensor}.tif"
    return write_repeated(path, values, (shape[0] // ratio, shape[1] // ratio), names, **profile)


def plots(folder: Path, shape: tuple[int, int], count: int) -> Path:
    """Up to `count` of the seed's plots, from copies of it all over a mosaic."""
    path = folder / f"plots-{shape[1]}x{shape[0]}-{count}.gpkg"
    if not path.exists():
        seed = geopandas.read_file(seed_survey(folder) / "plots.gpkg")
        down, across = (side // SEED_SIDE for side in shape)
        chosen = np.random.default_rng(0).permutation(down * across * len(seed))[:count]
        copy, plot = np.divmod(chosen, len(seed))
        shifts = np.column_stack([copy % across, -(copy // across)]) * SEED_SIDE * PIXEL
        frame = seed.iloc[plot].reset_index(drop=True)
        boxes = frame.bounds.to_numpy() + np.tile(shifts, 2)
        with whole_file(path) as partial:
            frame.set_geometry(shapely.box(*boxes.T), crs=seed.crs).to_file(partial, layer="plots")
    return path
