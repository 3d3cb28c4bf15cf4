"""Dividing a table's rows between training and test: by group, by place, or at random."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.labels.holdout import Holdout
from tussock.selection.folds import Fold, deal, make_folds
from tussock.workflows.study.samples import Samples

_MOST_BLOCKS = 30
_BUFFER_SHARE = 0.1
_FEWEST_TEST_ROWS = 30


@dataclass(frozen=True)
class TableSplit:
    kind: str
    """`none`, `given`, `folds`, `groups`, `blocks` or `random`."""
    spatial: bool
    folds: int
    train_rows: int
    test_rows: int
    minimum_distance: float | None
    """Between a training row and a test row, in the units of the table's coordinates."""
    untested_classes: tuple[str, ...]
    sentence: str


@dataclass(frozen=True, eq=False)
class Plan:
    rule: Holdout
    units: Array | None
    """The group or spatial block of each row. Every split and resample keeps each whole."""
    folds: list[Fold]
    """Empty for `--holdout 0`, one for a holdout."""
    final: Array
    """The rows that the reported features and settings are chosen on."""


def plan_rows(samples: Samples, rule: Holdout | None, seed: int) -> Plan:
    units, buffer = samples.groups, 0.0
    if units is None and samples.places is not None and (rule is None or rule.kind != "random"):
        units, buffer = _blocks(samples.places, samples.given_test, seed)
    if rule is None:
        rule = Holdout("random", 0.25) if units is None else Holdout("blocks", 0.2)
        if len(_divide(samples, rule, units, seed)[0][1]) < _FEWEST_TEST_ROWS:
            rule = Holdout("folds", folds=5)
    folds = _divide(samples, rule, units, seed)
    if buffer and rule.kind != "given":
        folds = [(train[_gaps(samples, train, test) > buffer], test) for train, test in folds]
    if any(not len(test) or len(np.unique(samples.classes[train])) < 2 for train, test in folds):
        what = "rows" if units is None else samples.group_name or "places"
        raise InputError(
            f"{samples.table} has too few distinct {what} to hold some out and still learn two "
            "classes. Add rows, or give --holdout 0 to select without claiming an accuracy."
        )
    everything = np.arange(len(samples.classes))
    return Plan(rule, units, folds, folds[0][0] if len(folds) == 1 else everything)


def _divide(samples: Samples, rule: Holdout, units: Array | None, seed: int) -> list[Fold]:
    if rule.kind == "none":
        return []
    if rule.kind == "folds":
        return make_folds(samples.classes, units, rule.folds, seed)
    test = samples.given_test
    if rule.kind != "given":
        test = deal(samples.classes, units, [1 - rule.fraction, rule.fraction], seed) == 1
    return [(np.flatnonzero(~test), np.flatnonzero(test))]


def _blocks(places: Array, given_test: Array, seed: int) -> tuple[Array, float]:
    """Clusters of nearby rows, and a buffer to suit them. Neither needs a unit of length.

    Training rows with no place are one more block, and given test rows with none are one each.
    """
    located = np.isfinite(places).all(axis=1)
    blocks = np.where(given_test, 2 * _MOST_BLOCKS + np.arange(len(places)), -1)
    buffer = 0.0
    for side, rows in enumerate((located & given_test, located & ~given_test)):
        if not rows.any():
            continue
        count = min(_MOST_BLOCKS, max(5, rows.sum() // 4), len(np.unique(places[rows], axis=0)))
        clusters = KMeans(count, n_init=1, random_state=seed).fit(places[rows])
        apart = cdist(clusters.cluster_centers_, clusters.cluster_centers_)
        # With fewer plots than clusters, a cluster's nearest few are pieces of its own plot.
        buffer = _BUFFER_SHARE * float(np.median(np.sort(apart)[:, min(4, count - 1)]))
        merged = connected_components(apart <= buffer)[1]
        blocks[rows] = side * _MOST_BLOCKS + merged[clusters.labels_]
    return blocks, buffer


def _gaps(samples: Samples, train: Array, test: Array) -> Array:
    """From each training row to the nearest test row; infinite where that is not known."""
    gaps = np.full(len(train), np.inf)
    if (places := samples.places) is not None:
        located = np.isfinite(places.sum(axis=1))
        tree = KDTree(places[test[located[test]]])
        gaps[located[train]] = tree.query(places[train[located[train]]])[0]
    return gaps


def describe(samples: Samples, plan: Plan) -> TableSplit:
    if not plan.folds:
        sentence = "No rows were held out, so no accuracy is claimed."
        return TableSplit("none", False, 0, len(plan.final), 0, None, (), sentence)
    tested = np.concatenate([test for _, test in plan.folds])
    if plan.rule.kind == "given":
        kind, how = "given", "from the table given to --holdout"
    elif plan.units is None:
        kind, how = "random", "drawn at random"
    elif samples.group_name:
        kind, how = "groups", f"held out by {samples.group_name}"
    else:
        kind, how = "blocks", f"held out in spatial blocks of {' and '.join(samples.place_names)}"
    sentence = f"Tested on {len(tested):,} rows {how}"
    if len(plan.folds) > 1:
        sentence += f" in {len(plan.folds)} folds, with every choice made afresh in each"
    sentence += "."
    if kind == "random":
        sentence += " The split is not spatial, so the accuracy may be higher than on new ground."
    distance = float(min(_gaps(samples, *fold).min() for fold in plan.folds))
    if np.isfinite(distance):
        sentence += (
            f" The closest training and test rows are {distance:.4g} apart, in the units of "
            f"{samples.place_names[0]}."
        )
    seen = set(samples.classes[tested])
    return TableSplit(
        kind="folds" if len(plan.folds) > 1 else kind,
        spatial=kind == "blocks",
        folds=len(plan.folds),
        train_rows=len(plan.final),
        test_rows=len(tested),
        minimum_distance=distance if np.isfinite(distance) else None,
        untested_classes=tuple(n for i, n in enumerate(samples.class_names) if i not in seen),
        sentence=sentence,
    )
