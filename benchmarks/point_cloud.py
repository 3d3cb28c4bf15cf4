"""Point cloud to canopy height, beside PDAL, on a simulated LAZ file.

    micromamba create --prefix .peers/pdal --channel conda-forge pdal
    python -m benchmarks.point_cloud

PDAL runs three ways. `stream` is its fastest: two rasters in one streaming pass, which the user
must still subtract, with no search for isolated points. `hag_nn` is its own height above ground,
and `smrf` adds its ground filter. Those two hold the whole cloud in memory, so they run on a
smaller one of the same density. All are compared by points a second, whole process.
"""

import json
import math
import sys
import tempfile
from pathlib import Path

import laspy

from benchmarks.inputs import parser_with_folder
from benchmarks.measure import PEERS, SCORES, Measurement, Score, measure, report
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
    return measure("env", f"TUSSOCK_CACHE={work}", sys.executable, "-c", OURS, path)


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
    parser = parser_with_folder(__doc__)
    parser.add_argument("--millions", type=float, default=30)
    options = parser.parse_args()
    rows = []
    for classified, ways in ((True, {"stream": 1, "hag_nn": 0.1}), (False, {"smrf": 0.1})):
        runs = []
        for way, share in {"Tussock": 1, **ways}.items():
            path = cloud(options.folder / "clouds", options.millions * share, classified=classified)
            if options.prepare:
                continue
            with tempfile.TemporaryDirectory() as name, laspy.open(path) as reader:
                work, millions = Path(name), reader.header.point_count / 1e6
                done = run_pdal(path, work, way) if way in ways else run_tussock(path, work)
            runs.append((millions / done.seconds, done.peak_gb))
            ratio = runs[0][0] / runs[-1][0]
            rows.append([path.stem, way, millions, done.seconds, *runs[-1], ratio])
            if way in ways:
                job = f"Canopy height, {'' if classified else 'un'}classified points"
                SCORES.append(Score(job, ratio, f"× PDAL {way}", 3, runs[0][1]))
    if rows:
        report(["Cloud", "Tool", "M points", "Seconds", "M points/s", "Peak GB", "Tussock ×"], rows)


if __name__ == "__main__":
    main()
