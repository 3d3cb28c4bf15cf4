"""An RBF SVM and a random forest over a simulated ten-band raster, beside scikit-learn.

    python -m benchmarks.classifiers

Both sides run one fitted estimator on every core. scikit-learn is timed on `predict` alone, for a
part of the pixels. Tussock is timed on those, and as a whole process from file to map.
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

import tussock
from benchmarks.inputs import SEED_SIDE, parser_with_folder, seed_survey, write_repeated
from benchmarks.measure import SCORES, TUSSOCK, Score, measure, report
from tussock.models.classifiers.classifier import Classifier
from tussock.models.storing import load_model, save_model
from tussock.simulation.grassland import ALL
from tussock.survey.opening import open_survey
from tussock.tiling.threads import in_threads, thread_count

TRAINING_PIXELS = 10_000
SIDES = {"svm": 2560, "forest": 6400}
TARGETS = {"svm": 10, "forest": 3}
PEERS = {
    "svm": (SVC(C=10), 48),
    "forest": (RandomForestClassifier(100, min_samples_leaf=3, random_state=0), 576),
}
"""Each estimator, with the number of rows that it has time for."""


def timed(classify: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> tuple:
    start = time.perf_counter()
    parts = list(in_threads(classify, np.array_split(values, thread_count(), axis=1)))
    return time.perf_counter() - start, np.concatenate(parts)


def compare(name: str, folder: Path, values: np.ndarray, truth: np.ndarray, image: Path) -> list:
    (estimator, rows), model = PEERS[name], load_model(folder / "template.tussock")
    scaling = model.predictor.classifier.scaling
    chosen = np.random.default_rng(0).choice(truth.size, TRAINING_PIXELS, replace=False)
    estimator.fit(scaling.apply(values.reshape(len(values), -1)[:, chosen].T), truth.flat[chosen])
    classifier = Classifier.of(name, estimator, scaling, len(model.card.classes))
    path = folder / f"{name}.tussock"
    save_model(replace(model, predictor=replace(model.predictor, classifier=classifier)), path)

    def theirs(part: np.ndarray) -> np.ndarray:
        scaled = scaling.apply(part.reshape(len(part), -1).T)
        return estimator.predict(np.ascontiguousarray(scaled)).reshape(part.shape[1:])

    def ours(part: np.ndarray) -> np.ndarray:
        return classifier.probabilities(part, np.ones(part.shape[1:], bool)).argmax(axis=0)

    ours(values[:, :1])  # compiles, as a user's first run does once
    peer_seconds, expected = timed(theirs, values[:, :rows])
    seconds, found = timed(ours, values[:, :rows])
    whole = measure(*TUSSOCK, "predict", path, f"image={image}", "-o", folder / name)
    with rasterio.open(folder / name / "map.tif") as file:
        mapped = file.read(1, window=((0, rows), (0, SEED_SIDE))) - 1
    results = [
        ("scikit-learn predict", expected.size, peer_seconds, expected),
        ("Tussock, same pixels", expected.size, seconds, found),
        ("tussock predict, file to map", SIDES[name] ** 2, whole.seconds, mapped),
    ]
    base = expected.size / peer_seconds
    ratio = SIDES[name] ** 2 / whole.seconds / base
    job = f"{name} over a raster"
    SCORES.append(Score(job, ratio, "× scikit-learn", TARGETS[name], whole.peak_gb))
    return [
        (
            name,
            what,
            size / 1e6,
            size / took / 1e6,
            size / took / base,
            int((got != expected).sum()),
        )
        for what, size, took, got in results
    ]


def main() -> None:
    parser = parser_with_folder(__doc__)
    parser.add_argument("--only", choices=PEERS)
    options = parser.parse_args()
    seed, folder = seed_survey(options.folder), options.folder / "classifiers"
    survey = open_survey([seed / f"{sensor}.tif" for sensor in ALL])
    values = np.nan_to_num(survey.scenes[0].read(survey.scenes[0].grid, survey.layers()).values)
    with rasterio.open(seed / "truth.tif") as file:
        truth = file.read(1) - 1
    names = [f"b{band + 1}" for band in range(len(values))]
    small = write_repeated(folder / "small.tif", values, truth.shape, names)
    images = {
        name: write_repeated(folder / f"{side}.tif", values, (side, side), names)
        for name, side in SIDES.items()
        if options.only in (None, name)
    }
    if options.prepare:
        return
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        # The quickest method gives the layers, scaling and class table for both models.
        tussock.train(
            f"image={small}",
            labels=seed / "plots.gpkg",
            classes=seed / "classes.csv",
            output=work / "template.tussock",
            method="lr",
            settings={"pixels": 1000},
            holdout=0,
        )
        rows = [row for peer in images for row in compare(peer, work, values, truth, images[peer])]
    report(("Model", "Run by", "Mpx", "Mpx/s", "Times", "Pixels that differ"), rows)


if __name__ == "__main__":
    main()
