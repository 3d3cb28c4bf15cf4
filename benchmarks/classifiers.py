"""An RBF SVM and a random forest over a simulated ten-band raster, beside scikit-learn.

    python -m benchmarks.classifiers

Both sides run one fitted estimator on every core. scikit-learn is timed on `predict` alone, for a
part of the pixels. Tussock is timed on those, and as a whole process from file to map.
"""

import argparse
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
from benchmarks.measure import TUSSOCK, measure, report
from benchmarks.texture import write_repeated
from tussock.models.classifiers.classifier import Classifier
from tussock.models.storing import load_model, save_model
from tussock.simulation.grassland import simulate_grassland
from tussock.survey.opening import open_survey
from tussock.tiling.threads import in_threads, thread_count

SIDE, TRAINING_PIXELS = 768, 10_000
PEERS = {
    "svm": (SVC(C=10), 64),
    "forest": (RandomForestClassifier(100, min_samples_leaf=3, random_state=0), SIDE),
}
"""Each estimator, with the number of rows that it has time for."""


def timed(classify: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> tuple:
    start = time.perf_counter()
    parts = list(in_threads(classify, np.array_split(values, thread_count(), axis=1)))
    return time.perf_counter() - start, np.concatenate(parts)


def compare(name: str, folder: Path, values: np.ndarray, truth: np.ndarray, side: int) -> list:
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
    whole = measure(*TUSSOCK, "predict", path, f"image={folder / 'large.tif'}", "-o", folder / name)
    with rasterio.open(folder / name / "map.tif") as file:
        mapped = file.read(1, window=((0, rows), (0, SIDE))) - 1
    results = [
        ("scikit-learn predict", expected.size, peer_seconds, expected),
        ("Tussock, same pixels", expected.size, seconds, found),
        ("tussock predict, file to map", side**2, whole.seconds, mapped),
    ]
    base = expected.size / peer_seconds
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=6400, help=f"at least {SIDE}")
    parser.add_argument("--only", choices=PEERS)
    options = parser.parse_args()
    side, peers = options.side, [options.only] if options.only else PEERS
    with tempfile.TemporaryDirectory() as name:
        folder, sensors = Path(name), ("rgb", "ms", "thermal", "chm")
        simulated = simulate_grassland(folder, size=SIDE, sensors=sensors, ragged=False)
        survey = open_survey(simulated.inputs)
        values = survey.scenes[0].read(survey.scenes[0].grid, survey.layers()).values
        values = np.nan_to_num(values)
        with rasterio.open(simulated.truth) as file:
            truth = file.read(1) - 1
        names = [f"b{band + 1}" for band in range(len(values))]
        write_repeated(folder / "small.tif", values, SIDE, names)
        write_repeated(folder / "large.tif", values, side, names)
        # The quickest method gives the layers, scaling and class table for both models.
        tussock.train(
            f"image={folder / 'small.tif'}",
            labels=simulated.truth,
            output=folder / "template.tussock",
            method="lr",
            settings={"pixels": 1000},
            holdout=0,
        )
        rows = [row for peer in peers for row in compare(peer, folder, values, truth, side)]
    report(("Model", "Run by", "Mpx", "Mpx/s", "Times", "Pixels that differ"), rows)


if __name__ == "__main__":
    main()
