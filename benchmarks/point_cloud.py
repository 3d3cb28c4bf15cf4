"""Point cloud to canopy height, beside PDAL, on a simulated LAZ file.

    micromamba create --prefix .peers/pdal --channel conda-forge pdal
    python -m benchmarks.point_cloud [--millions 30] [--folder KEEP_DATA_HERE]

PDAL runs three ways. `stream` is its fastest: two rasters in one streaming pass, which the user
must still subtract, with no search for isolated points. `hag_nn` is its own height above ground,
and `smrf` adds its ground filter. Those two hold the whole cloud in memory, so they run on a
smaller one of the same density. All are compared by points a second, whole process.
"""

import argparse
import json
import math
import os
import sys
import tempfile
from pathlib import Path

import laspy

from benchmarks.measure import PEERS, Measurement, measure, report
from tussock.simulation.grassland import simulate_grassland

CELL = 0.2
PIXELS_FOR_A_POINT = 4
OURS = f"""
import pathlib, sys
from tussock.survey.heights.clouds import cloud_heights
cloud_heights([pathlib.Path(sys.argv[1])], resolution={CELL})
"""


def cloud(folder: Path, millions: float, *, classified: bool) -> Path:
    path = folder / f"{millions:g}" / "cloud.laz"
    if not path.exists():
        size = math.ceil(math.sqrt(millions * 1e6 * PIXELS_FOR_A_POINT))
        simulate_grassland(path.parent, size=size, sensors=["lidar"], ragged=False)
    if classified:
        return path
    erased = path.with_name("unclassified.laz")
    if not erased.exists():
        with laspy.open(path) as reader, laspy.open(erased, "w", header=reader.header) as writer:
            for chunk in reader.chunk_iterator(1_000_000):
                chunk.classification[chunk.classification < 7] = 1
                writer.write_points(chunk)
    return erased


def run_tussock(path: Path, work: Path) -> Measurement:
    os.environ["TUSSOCK_CACHE"] = tempfile.mkdtemp(dir=work)
    return measure(sys.executable, "-c", OURS, path)


def run_pdal(path: Path, work: Path, way: str) -> Measurement:
    with laspy.open(path) as reader:
        (left, bottom, _), (right, top, _) = reader.header.mins, reader.header.maxs
    # Without bounds, a streaming writer copies its raster each time the cloud outgrows it.
    bounds = f"([{left}, {right}], [{bottom}, {top}])"

    def raster(name: str, statistic: str, **options: str) -> dict[str, object]:
        return {
            "type": "writers.gdal", "filename": str(work / name), "resolution": CELL,
            "output_type": statistic, "binmode": True, "window_size": 3, "data_type": "float32",
            "bounds": bounds, **options,
        }  # fmt: skip

    height = [{"type": "filters.hag_nn"}, raster("chm.tif", "max", dimension="HeightAboveGround")]
    stages = {
        "stream": [
            raster("dsm.tif", "max"),
            raster("dtm.tif", "mean", where="Classification == 2"),
        ],
        "hag_nn": height,
        "smrf": [{"type": "filters.smrf"}, *height],
    }[way]
    clean = {"type": "filters.expression", "expression": "Classification!=7 && Classification!=18"}
    pipeline = work / "pipeline.json"
    pipeline.write_text(json.dumps([str(path), clean, *stages]))
    prefix = PEERS / "pdal"
    command = prefix / "bin" / "pdal", "pipeline", pipeline
    return measure("env", f"PROJ_DATA={prefix / 'share' / 'proj'}", *command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, default=30)
    parser.add_argument("--folder", type=Path, help="keeps the simulated clouds for the next run")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        folder = options.folder or work
        for classified, ways in ((True, {"stream": 1, "hag_nn": 0.1}), (False, {"smrf": 0.1})):
            rates = []
            for way, share in {"Tussock": 1, **ways}.items():
                path = cloud(folder, options.millions * share, classified=classified)
                done = run_pdal(path, work, way) if way in ways else run_tussock(path, work)
                with laspy.open(path) as reader:
                    millions = reader.header.point_count / 1e6
                rates.append(millions / done.seconds)
                figures = millions, done.seconds, rates[-1], done.peak_gb, rates[0] / rates[-1]
                name = f"PDAL {way}" if way in ways else way
                rows.append([path.stem, name, *(f"{figure:.2f}" for figure in figures)])
                print(*rows[-1], file=sys.stderr)
    report(["Cloud", "Tool", "M points", "Seconds", "M points/s", "Peak GB", "Tussock ×"], rows)


if __name__ == "__main__":
    main()
