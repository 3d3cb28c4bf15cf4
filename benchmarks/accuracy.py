"""A method's accuracy on the public sets: train on `train` within a budget, then score `test`."""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import TUSSOCK, measure, report


@dataclass(frozen=True)
class Case:
    """Paths under the data folder, with PART for `train` or `test`."""

    inputs: tuple[str, ...]
    labels: str
    options: tuple[str, ...]
    training_labels: str | None = None


_DUNES = ("{data}/dunes/PART/images/{id}.jpg",), "{data}/dunes/PART/labels/{id}.png"
_DUNE_CLASSES = ("--classes", "{data}/dunes/classes.csv")
_CROWNS = "{data}/forest/PART/crowns.gpkg", ("--class-field", "species")
_FOREST = {
    name: f"{{data}}/forest/PART/{name}/{{id}}.tif" for name in ("rgb", "ms", "hyper", "chm")
}
_TREES = _FOREST["rgb"], f"ms={_FOREST['ms']}", f"chm={_FOREST['chm']}"
CASES = {
    "beet": Case(
        ("{data}/beet/PART.tif",),
        "{data}/beet/PART_labels.tif",
        ("--classes", "{data}/beet/classes.csv"),
    ),
    "dunes": Case(*_DUNES, _DUNE_CLASSES),
    "quadrats": Case(*_DUNES, _DUNE_CLASSES, "{data}/dunes/PART/quadrats/{id}.png"),
    "forest": Case(_TREES, *_CROWNS),
    "forest-hyper": Case((*_TREES, f"hyper={_FOREST['hyper']}"), *_CROWNS),
}


def run_case(case: Case, data: Path, folder: Path, training: list[str]) -> tuple[object, ...]:
    def of(part: str, *words: str) -> list[str]:
        return [word.replace("{data}", str(data)).replace("PART", part) for word in words]

    model, maps = folder / "model.tussock", folder / "maps"
    labels = ("--labels", case.training_labels or case.labels, *case.options)
    trained = measure(
        *TUSSOCK, "train", *of("train", *case.inputs, *labels), *training,
        "--holdout", 0, "-o", model, "--overwrite", "--json",
    )  # fmt: skip
    measure(*TUSSOCK, "predict", model, *of("test", *case.inputs), "-o", maps, "--overwrite")
    labels = ("--labels", case.labels, *case.options)
    scored = measure(*TUSSOCK, "assess", maps, *of("test", *labels), "--json")
    metrics = json.loads(scored.output)["metrics"]
    steps = json.loads(trained.output)["training"]["steps"]
    scores = metrics["mean_iou"], metrics["overall_accuracy"]
    return trained.seconds, steps, *scores, metrics["by_region"]["overall_accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `train`.")
    parser.add_argument("data", type=Path, help="the folder that holds beet, dunes and forest")
    parser.add_argument("--sets", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--keep", type=Path, help="a folder for the models and maps")
    arguments, training = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        rows = [
            (name, *run_case(CASES[name], arguments.data, folder / name, training))
            for name in arguments.sets
        ]
    report(("Set", "Training, s", "Steps", "Mean IoU", "Pixels right", "Regions right"), rows)


if __name__ == "__main__":
    main()
