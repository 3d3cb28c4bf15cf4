"""Ten layers from four simulated sensors, beside gdalwarp and gdal_calc (Debian's gdal-bin)."""

import tempfile
from pathlib import Path

import numpy as np
import rasterio

from benchmarks.inputs import parser_with_folder
from benchmarks.measure import SCORES, Measurement, Score, measure, measure_tussock, report
from tussock.simulation.grassland import simulate_grassland

SENSORS = ("rgb", "ms", "thermal", "chm")
# Each layer for gdal_calc. All are free of fitted constants, so that the two can be compared.
LAYERS = {
    "rgb.red": "A",
    "rgb.green": "B",
    "rgb.blue": "C",
    "thermal": "T",
    "ndvi": "(N-R)/(N+R)",
    "gndvi": "(N-G)/(N+G)",
    "ndre": "(N-E)/(N+E)",
    "rvi": "N/R",
    "osavi": "(N-R)/(N+R+0.16)",
    "chm": "H",
}


def run_tussock(folder: Path, work: Path) -> Measurement:
    """Whole, with its check of the offsets between sensors, which the peer does not make."""
    inputs = [folder / f"{sensor}.tif" for sensor in SENSORS]
    options = "--layers", ",".join(LAYERS), "-o", work / "ours.tif"
    return measure_tussock(work / "cache", "stack", *inputs, *options)


def run_gdal(folder: Path, work: Path) -> list[Measurement]:
    """Three warps, one pass of gdal_calc for all ten layers, and the same overviews."""
    with rasterio.open(folder / "rgb.tif") as rgb:
        grid = "-te", *rgb.bounds, "-ts", rgb.width, rgb.height
    threads = "-multi", "-wo", "NUM_THREADS=ALL_CPUS"
    layout = "-co", "TILED=YES", "-co", "INTERLEAVE=BAND", "-co", "BIGTIFF=IF_SAFER"
    warp = "gdalwarp", "-r", "bilinear", *grid, *threads, *layout
    steps = [measure(*warp, folder / f"{s}.tif", work / f"{s}.tif") for s in SENSORS[1:]]

    letters = {letter: (folder / "rgb.tif", band) for band, letter in enumerate("ABC", 1)}
    letters |= {letter: (work / "ms.tif", band) for band, letter in enumerate("GREN", 2)}
    letters |= {"T": (work / "thermal.tif", 1), "H": (work / "chm.tif", 1)}
    arguments: list[object] = [f"--calc={formula}" for formula in LAYERS.values()]
    for letter, (path, band) in letters.items():
        arguments += [f"-{letter}", path, f"--{letter}_band={band}"]
    arguments += [f"--co={option}" for option in layout[1::2]]
    theirs = work / "theirs.tif"
    steps.append(measure("gdal_calc.py", *arguments, "--type=Float32", f"--outfile={theirs}"))
    with rasterio.open(work / "ours.tif") as ours:
        return [*steps, measure("gdaladdo", "-r", "nearest", theirs, *ours.overviews(1))]


def largest_difference(work: Path) -> float:
    with rasterio.open(work / "ours.tif") as ours, rasterio.open(work / "theirs.tif") as theirs:
        window = ((0, min(ours.height, 1500)), (0, min(ours.width, 1500)))
        return float(np.abs(ours.read(window=window) - theirs.read(window=window)).max())


def main() -> None:
    parser = parser_with_folder(__doc__)
    parser.add_argument("--size", type=int, default=4096, help="side of the RGB image in pixels")
    options = parser.parse_args()
    folder = options.folder / f"survey-{options.size}"
    if not (folder / "classes.csv").exists():
        simulate_grassland(folder, size=options.size, sensors=SENSORS, ragged=False)
    if options.prepare:
        return
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        ours, steps = run_tussock(folder, work), run_gdal(folder, work)
        print(f"Largest difference between the two stacks: {largest_difference(work):.2g}")
    rows = [["tussock stack", ours.seconds, ours.peak_gb, 1.0]]
    for name, part in (("GDAL, same output", steps), ("GDAL, no overviews", steps[:-1])):
        seconds = sum(step.seconds for step in part)
        rows.append([name, seconds, max(step.peak_gb for step in part), seconds / ours.seconds])
    SCORES.append(Score("Ten-layer stack", rows[1][3], "× GDAL", 2, ours.peak_gb))
    report([f"{options.size} × {options.size} px", "Seconds", "Peak GB", "Tussock ×"], rows)


if __name__ == "__main__":
    main()
