"""`tussock --help`, and `inspect` on a large RGBA mosaic of noise, in tiles or one-row strips."""

import math
import os
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine

from benchmarks.inputs import parser_with_folder
from benchmarks.measure import SCORES, TUSSOCK, Score, measure, report
from tussock.storage.files import whole_file

LAYOUTS = {"tiles": {"tiled": True}, "strips": {"blockysize": 1}}
_ROWS = 256


def write_mosaic(path: Path, side: int, layout: str) -> None:
    """A round flight, transparent outside."""
    colours = np.random.default_rng(0).integers(1, 255, (4, _ROWS, side), np.uint8)
    colours[3] = 255
    place = {"crs": "EPSG:32633", "transform": Affine(0.02, 0, 500_000, 0, -0.02, 5_200_000)}
    profile = {"dtype": "uint8", "bigtiff": "yes", **place, **LAYOUTS[layout]}
    with (
        rasterio.Env(GDAL_CACHEMAX=256 * 2**20),
        whole_file(path) as partial,
        rasterio.open(partial, "w", "GTiff", side, side, 4, **profile) as file,
    ):
        for row in range(0, side, _ROWS):
            flown = np.hypot(np.arange(side) - side / 2, row - side / 2) < side / 2
            file.write(colours * flown, window=((row, row + _ROWS), (0, side)))


def forget(path: Path) -> None:
    """Drop the file from the system's cache, so that it is read from the disk."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main() -> None:
    parser = parser_with_folder(__doc__)
    parser.add_argument("--gigabytes", type=float, default=10)
    parser.add_argument("--layouts", nargs="+", choices=LAYOUTS, default=["tiles"])
    options = parser.parse_args()
    side = math.ceil(math.sqrt(options.gigabytes * 1e9 / 4) / _ROWS) * _ROWS
    paths = {layout: options.folder / f"{layout}-{side}.tif" for layout in options.layouts}
    for layout, path in paths.items():
        if not path.exists():
            write_mosaic(path, side, layout)
    if options.prepare:
        return
    done = measure(*TUSSOCK, "--help")
    rows: list[list[object]] = [["--help", None, done.seconds, done.peak_gb]]
    SCORES.append(Score("tussock --help", done.seconds, "s", 0.3, done.peak_gb))
    for layout, path in paths.items():
        forget(path)
        done = measure(*TUSSOCK, "inspect", path)
        rows.append([f"inspect, {layout}", path.stat().st_size / 1e9, done.seconds, done.peak_gb])
        job = f"inspect, {options.gigabytes:g} GB in {layout}"
        SCORES.append(Score(job, done.seconds, "s", 3, done.peak_gb))
    report([f"{side} × {side} px", "GB on disk", "Seconds", "Peak GB"], rows)


if __name__ == "__main__":
    main()
