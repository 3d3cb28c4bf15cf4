"""File to map with the default method, beside geoai's default U-Net, and peak memory by size.

The images are simulated, fully valid RGB mosaics with five classes, kept in FOLDER. geoai runs on
a part; its time for the whole is its start-up plus its rate on that part.
"""

import argparse
import json
import math
import os
import tempfile
from pathlib import Path

import tussock
from benchmarks.measure import TUSSOCK, geoai_seconds, measure, report
from tussock.simulation.grassland import simulate_grassland

PEER_SIDE = 1984  # a whole number of geoai's tiles, so that it wastes none


def mosaic(folder: Path, side: int) -> Path:
    place = folder / str(side)
    if not (place / "classes.csv").exists():
        simulate_grassland(place, size=side, sensors=("rgb",), ragged=False)
    return place / "rgb.tif"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megapixels", type=float, nargs="+", default=[17, 42, 170])
    parser.add_argument("--prepare", action="store_true", help="only write the images and model")
    arguments = parser.parse_args()
    folder = arguments.folder
    part, model = mosaic(folder, PEER_SIDE), folder / "model.tussock"
    if not model.exists():
        tussock.train(part, labels=part.with_name("plots.gpkg"), output=model, steps=300, holdout=0)
    images = {n: mosaic(folder, math.ceil(math.sqrt(n * 1e6))) for n in arguments.megapixels}
    if arguments.prepare:
        return

    start_up, seconds, peer_gb = geoai_seconds(part, "unet", 5)
    rows: list[tuple[object, ...]] = [
        ("geoai", PEER_SIDE**2 / 1e6, "float32", start_up + seconds, peer_gb, 1.0)
    ]
    for megapixels, image in images.items():
        peer = start_up + seconds * megapixels * 1e6 / PEER_SIDE**2
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TUSSOCK_CACHE"] = f"{scratch}/cache"
            for run in ("first", "later"):
                done = measure(
                    *TUSSOCK, "predict", model, image, "-o", f"{scratch}/{run}", "--json"
                )
                precision = json.loads(done.output)["precision"]
                figures = done.seconds, done.peak_gb, peer / done.seconds
                rows.append((f"Tussock, {run} use of the model", megapixels, precision, *figures))
    report(("Run", "Mpx", "Precision", "Seconds", "Peak GB", "× geoai"), rows)


if __name__ == "__main__":
    main()
