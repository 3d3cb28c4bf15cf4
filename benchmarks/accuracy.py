"""The accuracy table: each method trains on `train` within a budget, and `test` is scored.

The two satellite sets have no test part, and are scored in five spatial folds.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio

from benchmarks.measure import TUSSOCK, measure, report

_BINS = 10


@dataclass(frozen=True)
class Case:
    """Paths under the data folder, with PART for `train` or `test`."""

    inputs: tuple[str, ...]
    labels: str
    options: tuple[str, ...] = ()
    training_labels: str | None = None


_DUNES = ("{data}/dunes/PART/images/{id}.jpg",), "{data}/dunes/PART/labels/{id}.png"
_DUNE_CLASSES = ("--classes", "{data}/dunes/classes.csv")
_CROWNS = "{data}/forest/PART/crowns.gpkg", ("--class-field", "species")
_FOREST = {
    name: f"{{data}}/forest/PART/{name}/{{id}}.tif" for name in ("rgb", "ms", "hyper", "chm")
}
_TREES = _FOREST["rgb"], f"ms={_FOREST['ms']}", f"chm={_FOREST['chm']}"
_LANDSAT = "ms.blue", "ms.green", "ms.red", "ms.nir", "ms.swir1", "thermal", "ms.swir2"
CASES = {
    "beet": Case(
        ("{data}/beet/PART.tif",),
        "{data}/beet/PART_labels.tif",
        ("--classes", "{data}/beet/classes.csv"),
    ),
    "dunes": Case(*_DUNES, _DUNE_CLASSES),
    "quadrats": Case(*_DUNES, _DUNE_CLASSES, "{data}/dunes/PART/quadrats/{id}.png"),
    "forest-hyper": Case((*_TREES, f"hyper={_FOREST['hyper']}"), *_CROWNS),
    "landsat": Case(
        tuple(
            f"{band}={{data}}/landsat/LT52240631988227CUB02_B{number}.TIF"
            for number, band in enumerate(_LANDSAT, 1)
        ),
        "{data}/landsat/training_polygons.gpkg",
    ),
    "slovenia": Case(
        ("ndvi={data}/slovenia/ndvi_timeseries.tif", "cloud={data}/slovenia/cloud_mask.tif"),
        "{data}/slovenia/labels.tif",
    ),
    "forest": Case(_TREES, *_CROWNS),
}


def run_case(case: Case, data: Path, folder: Path, training: list[str]) -> list[float]:
    """Seconds, steps, mean IoU, pixels right, regions right and calibration error."""

    def of(part: str, *words: str) -> list[str]:
        return [word.replace("{data}", str(data)).replace("PART", part) for word in words]

    model, maps, has_test = folder / "model.tussock", folder / "maps", "PART" in case.labels
    labels = ("--labels", case.training_labels or case.labels, *case.options)
    trained = measure(
        *TUSSOCK, "train", *of("train", *case.inputs, *labels), *training,
        "--holdout", 0 if has_test else "5fold", "-o", model, "--overwrite", "--json",
    )  # fmt: skip
    result, error = json.loads(trained.output), np.nan
    metrics = result["metrics"]
    if has_test:
        measure(*TUSSOCK, "predict", model, *of("test", *case.inputs), "-o", maps, "--overwrite")
        labels = ("--labels", case.labels, *case.options)
        scored = measure(*TUSSOCK, "assess", maps, *of("test", *labels), "--json")
        metrics = json.loads(scored.output)["metrics"]
        if not case.labels.endswith(".gpkg"):
            error = calibration_error(maps, *of("test", case.labels))
    scores = metrics["mean_iou"], metrics["overall_accuracy"]
    regions = metrics["by_region"]["overall_accuracy"]
    return [trained.seconds, result["training"]["steps"] or np.nan, *scores, regions, error]


def calibration_error(folder: Path, masks: str) -> float:
    """The mean over mapped classes of |confidence - share right|, in ten bins of confidence."""
    triples = [
        (path, folder / "confidence" / path.name, masks.replace("{id}", path.stem))
        for path in folder.glob("maps/*.tif")
    ] or [(folder / "map.tif", folder / "confidence.tif", masks)]
    excess, pixels = np.zeros((2, 256 * _BINS))
    for paths in triples:
        mapped, percent, truth = map(_first_band, paths)
        scored = (mapped != 255) & (truth != 255)
        mapped, percent, truth = (each[scored].astype(int) for each in (mapped, percent, truth))
        bins = mapped * _BINS + np.minimum(percent * _BINS // 100, _BINS - 1)
        excess += np.bincount(bins, percent / 100 - (mapped == truth), len(excess))
        pixels += np.bincount(bins, minlength=len(excess))
    gaps, totals = (np.abs(each).reshape(-1, _BINS).sum(1) for each in (excess, pixels))
    return float(np.mean(gaps[totals > 0] / totals[totals > 0]))


def _first_band(path: Path | str) -> np.ndarray:
    with rasterio.open(path) as file:
        return file.read(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `train`.")
    parser.add_argument("data", type=Path, help="the folder that holds the public sets")
    parser.add_argument("--sets", nargs="+", choices=CASES, default=list(CASES)[:-1])
    parser.add_argument("--methods", nargs="+", default=["auto", "forest", "unetpp-se"])
    parser.add_argument("--seeds", nargs="+", default=["0", "1", "2"])
    parser.add_argument("--budget", default="120s")
    parser.add_argument("--keep", type=Path, help="a folder for the models and maps")
    arguments, others = parser.parse_known_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sets:
            for method in arguments.methods:
                runs = []
                for seed in arguments.seeds:
                    folder = (arguments.keep or Path(scratch)) / f"{name}-{method}-{seed}"
                    training = ["--method", method, "--seed", seed, "--budget", arguments.budget]
                    runs.append(run_case(CASES[name], arguments.data, folder, training + others))
                    print(folder.name, *(f"{value:.3f}" for value in runs[-1]), file=sys.stderr)
                rows.append((name, method, *np.median(runs, axis=0).tolist()))
    scores = "Mean IoU", "Pixels right", "Regions right", "Calibration error"
    report(("Set", "Method", "Training, s", "Steps", *scores), rows)


if __name__ == "__main__":
    main()
