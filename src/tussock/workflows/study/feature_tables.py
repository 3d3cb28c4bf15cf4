"""The exploratory part of the study: importance, separability and correlation of the features."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from tussock.arrays import Array
from tussock.assessment.separability import separability
from tussock.phrases import listing
from tussock.selection.scaling import Scaling
from tussock.selection.tree_shap import forest_shap
from tussock.selection.tuning import MOST_ROWS
from tussock.tiling.threads import in_threads, thread_count

TOP = 10
_TREES = 500
_MOST_EXPLAINED_ROWS = 1000


def importance(
    features: pd.DataFrame, classes: Array, sources: Sequence[str], seed: int
) -> pd.DataFrame:
    """Mean |SHAP| of a forest on each source, as a percentage of that source's total."""
    rows = np.random.default_rng(seed).permutation(len(classes))[:MOST_ROWS]
    tables = []
    for source in dict.fromkeys(sources):
        part = features.loc[:, np.array(sources) == source]
        values = Scaling.of(part.to_numpy()).apply(part.to_numpy())[rows]
        forest = RandomForestClassifier(_TREES, random_state=seed, n_jobs=thread_count())
        sizes = _mean_shap(forest.fit(values, classes[rows]), values[:_MOST_EXPLAINED_ROWS])
        order = np.argsort(-sizes, kind="stable")
        table = {
            "source": source,
            "rank": np.arange(len(order)) + 1,
            "feature": part.columns[order],
        }
        tables.append(pd.DataFrame({**table, "percent": 100 * sizes[order] / (sizes.sum() or 1)}))
    return pd.concat(tables, ignore_index=True)


def _mean_shap(forest: RandomForestClassifier, rows: Array) -> Array:
    parts = np.array_split(rows, thread_count() if len(rows) > 200 else 1)
    sums = in_threads(lambda part: np.abs(forest_shap(forest, part)).sum(axis=(0, 2)), parts)
    return np.sum(list(sums), axis=0) / len(rows)


def separation(features: pd.DataFrame, names: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each feature and class, and a row for each feature and pair of classes."""
    by_class, by_pair = [], []
    for feature, cells in features.items():
        test = separability(cells.to_numpy(), names)
        for name, letters in zip(test.classes, test.letters, strict=True):
            own = cells[names == name].dropna()
            by_class.append((feature, name, len(own), own.mean(), letters, test.h, test.p))
        by_pair += [
            (feature, test.classes[one], test.classes[other], test.dunn[one, other])
            for one, other in combinations(range(len(test.classes)), 2)
        ]
    header = ["feature", "class", "rows", "mean", "letters", "kruskal_h", "kruskal_p"]
    return (
        pd.DataFrame(by_class, columns=header),
        pd.DataFrame(by_pair, columns=["feature", "first", "second", "holm_p"]),
    )


def duplicate_notes(rho: pd.DataFrame) -> list[str]:
    same = np.triu(rho.abs().to_numpy() > 1 - 1e-9, 1)
    pairs = [
        f"{rho.index[same[:, column].argmax()]} = {rho.columns[column]}"
        for column in np.flatnonzero(same.any(axis=0))
    ]
    return [f"Features that rank the rows alike (|ρ| = 1): {listing(pairs)}."] if pairs else []
