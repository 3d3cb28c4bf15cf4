"""Run rows of the speed table beside their peers, and print each figure against its target.

    python -m benchmarks --prepare          # makes the inputs, once
    python -m benchmarks                    # every row
    python -m benchmarks mapping stack      # some rows

Python peers are installed in .peers/ on first use. `texture` needs Debian's otb-bin, `stack` its
gdal-bin, and `cloud` PDAL, as point_cloud.py says. A row that fails does not stop the others.
"""

import runpy
import sys
import time
import traceback
from pathlib import Path

from benchmarks.inputs import parser_with_folder
from benchmarks.measure import SCORES, report

ROWS = {
    "mapping": ("mapping",),
    "reserve": ("reserve",),
    "unetpp": ("unetpp", "mapping"),
    "training": ("unetpp", "training"),
    "texture": ("texture",),
    "svm": ("classifiers", "--only", "svm"),
    "forest": ("classifiers", "--only", "forest"),
    "relieff": ("selection", "--only", "relieff"),
    "study": ("selection", "--only", "study", "--prefixes", "6"),
    "cloud": ("point_cloud",),
    "stack": ("stack",),
    "inspect": ("inspect_mosaic",),
}


def run_script(module: str, *arguments: object) -> None:
    sys.argv = [module, *map(str, arguments)]
    runpy.run_module(f"benchmarks.{module}", run_name="__main__")


def run_row(name: str, folder: Path, prepare: bool) -> None:
    if name == "unetpp" and not (folder / name / "model.onnx").exists():
        run_script(name, "prepare", folder / name)
    if ROWS[name][0] != "unetpp":
        run_script(*ROWS[name], "--folder", folder, *["--prepare"] * prepare)
    elif not prepare:
        run_script(*ROWS[name], *[folder / name] * (name == "unetpp"))


def main() -> None:
    parser = parser_with_folder(__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}")
    failed = []
    for name in options.rows or ROWS:
        start = time.perf_counter()
        try:
            run_row(name, options.folder, options.prepare)
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"{name} took {time.perf_counter() - start:.0f} s.", flush=True)
    if SCORES:
        rows = [
            (s.job, s.figure, s.unit, f"{s.target:g}", "met" if s.is_met else "MISSED", s.peak_gb)
            for s in SCORES
        ]
        report(("Job", "Measured", "", "Target", "", "Peak GB"), rows)
    if failed:
        sys.exit(f"Not measured: {', '.join(failed)}.")


main()
