"""ReliefF beside skrebate, and the selection study beside GridSearchCV for each prefix.

The table is simulated, at the size of the staged-selection paper's. Both sides are timed once
their libraries are loaded and compiled. GridSearchCV would take hours over the whole study, so
both sides tune the first `--prefixes` prefixes of ts-spa.
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.inputs import parser_with_folder
from benchmarks.measure import SCORES, TUSSOCK, Score, measure, peer_python, report
from tussock.arrays import Array
from tussock.selection.names import CLASSIFIERS
from tussock.selection.relieff import ReliefF
from tussock.selection.search import Choice, Ranking, Search
from tussock.selection.tuning import GRIDS, Tuned

SOURCES = ["rgb"] * 22 + ["ms"] * 24

_SKREBATE = """
import json, sys, time, numpy, skrebate
table = numpy.load(sys.argv[1])
start = time.perf_counter()
fitted = skrebate.ReliefF(n_neighbors=10).fit(table["features"], table["classes"])
print(json.dumps([time.perf_counter() - start, fitted.feature_importances_.tolist()]))
"""


def simulate(rows: int) -> tuple[Array, Array]:
    """Four classes that can be told apart about nine times in ten, from redundant features."""
    features, classes = make_classification(
        rows, 46, n_informative=8, n_redundant=30, n_classes=4, n_clusters_per_class=1,
        class_sep=1.2, flip_y=0, random_state=0,
    )  # fmt: skip
    return features + np.random.default_rng(0).normal(0, 0.3, features.shape), classes


def relieff(rows: int, folder: Path) -> None:
    """One core each. skrebate ignores the classes' priors, so the classes are of equal size."""
    features, classes = simulate(rows)
    np.savez(folder / "table.npz", features=features, classes=classes)
    python = peer_python("skrebate", "skrebate")
    peer, weights = json.loads(measure(python, "-c", _SKREBATE, folder / "table.npz").output)
    start = time.perf_counter()
    fitted = ReliefF(threshold=-np.inf).fit(features, classes)
    ours = time.perf_counter() - start
    same = int(np.sum(fitted.order_ == np.argsort(weights)[::-1]))
    gap = np.abs(fitted.scores_ - np.array(weights)[fitted.order_]).max()
    SCORES.append(Score("ReliefF", peer / ours, "× skrebate", 20))
    report(
        ["ReliefF", "skrebate s", "Tussock s", "Ratio", "Same rank", "Largest weight difference"],
        [[f"{rows} × 46", peer, ours, peer / ours, f"{same} of 46", f"{gap:.1e}"]],
    )


def grid_search(search: Search, columns: tuple[int, ...], classifier: str) -> Array:
    # The paper's SAGA reaches the same optimum, more slowly.
    models = SVC(), KNeighborsClassifier(), LogisticRegression(solver="newton-cg", tol=1e-6)
    steps = [("scale", StandardScaler()), ("model", models[CLASSIFIERS.index(classifier)])]
    grid = [{f"model__{key}": [value] for key, value in one.items()} for one in GRIDS[classifier]]
    found = GridSearchCV(Pipeline(steps), grid, cv=search.folds, n_jobs=-1, refit=False)
    return found.fit(search.features[:, columns], search.classes).cv_results_["mean_test_score"]


def study(rows: int, prefixes: int) -> None:
    features, classes = simulate(rows * 2561 // 3353)
    warm = Search(features[:60], classes[:60], SOURCES)
    warm.choose(Ranking((0, 1)))
    grid_search(warm, (0, 1), "lr")

    start = time.perf_counter()
    search = Search(features, classes, SOURCES)
    ranking = search.rank("ts-spa", prefixes)
    choice = search.choose(ranking)
    ours = time.perf_counter() - start

    sets = [ranking.columns[:count] for count in choice.curve]
    start = time.perf_counter()
    grids = [{name: grid_search(search, one, name) for name in CLASSIFIERS} for one in sets]
    peer = time.perf_counter() - start

    curve = {
        count: {name: Tuned(GRIDS[name][s.round(10).argmax()], s.max()) for name, s in grid.items()}
        for count, grid in enumerate(grids, 1)
    }
    theirs = Choice(ranking, curve)
    same = [theirs.tuned[name].settings == choice.tuned[name].settings for name in CLASSIFIERS]
    pairs = zip(grids, search.tuner.accuracies(sets, CLASSIFIERS), strict=True)
    gaps = np.abs(np.concatenate([one[n] - other[n] for one, other in pairs for n in CLASSIFIERS]))
    facts = {
        "Study": f"{len(classes)} rows, {len(sets)} prefixes",
        "GridSearchCV s": peer,
        "Tussock s": ours,
        "Ratio": peer / ours,
        "Same count and settings": str(theirs.count == choice.count and all(same)),
        "Equal scores": f"{np.sum(gaps < 1e-9)} of {len(gaps)}",
        "Largest difference": f"{gaps.max():.4f}",
    }
    SCORES.append(Score(f"Selection study, {facts['Study']}", peer / ours, "× GridSearchCV", 5))
    report(list(facts), [list(facts.values())])


def whole(rows: int, repeats: int, folder: Path) -> None:
    features, classes = simulate(rows)
    names = [f"{source}.f{number}" for number, source in enumerate(SOURCES)]
    pd.DataFrame(features, columns=names).assign(cover=classes).to_csv(folder / "table.csv")
    options = "--target", "cover", "--repeats", repeats, "-o", folder / "study"
    done = measure(*TUSSOCK, "select", folder / "table.csv", *options)
    report(["tussock select", "Seconds", "Peak GB"], [[f"{rows} × 46", done.seconds, done.peak_gb]])


def main() -> None:
    parser = parser_with_folder(__doc__)
    parser.add_argument("--only", choices=["relieff", "study", "whole"])
    parser.add_argument("--rows", type=int, default=3353)
    parser.add_argument("--prefixes", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=4, help="of the whole study")
    options = parser.parse_args()
    if options.prepare:  # its tables take no time to make
        return
    with tempfile.TemporaryDirectory() as folder:
        if options.only in (None, "relieff"):
            relieff(options.rows, Path(folder))
        if options.only in (None, "study"):
            study(options.rows, options.prefixes)
        if options.only in (None, "whole"):
            whole(options.rows, options.repeats, Path(folder))


if __name__ == "__main__":
    main()
