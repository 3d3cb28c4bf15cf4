"""Dividing a table's rows between training and test: by group, by place, or at random."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import KMeans

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.labels.holdout import Holdout
from tussock.selection.folds import Fold, deal, make_folds
from tussock.workflows.study.samples import Samples

_MOST_BLOCKS = 30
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
    """None for `--holdout 0`, one for a holdout."""
    final: Array
    """The rows that the reported features and settings are chosen on."""


def plan_rows(samples: Samples, rule: Holdout | None, seed: int) -> Plan:
    units = samples.groups
    if units is None and samples.places is not None and (rule is None or rule.kind != "random"):
        units = _blocks(samples.places, samples.given_test, seed)
    if rule is not None:
        return _follow(samples, rule, units, seed)
    default = Holdout("random", 0.25) if units is None else Holdout("blocks", 0.2)
    if len(samples.classes) * default.fraction >= _FEWEST_TEST_ROWS:
        folds = _divide(samples, default, units, seed)
        if len(folds[0][1]) >= _FEWEST_TEST_ROWS:
            return _follow(samples, default, units, seed)
    return _follow(samples, Holdout("folds", folds=5), units, seed)


def _follow(samples: Samples, rule: Holdout, units: Array | None, seed: int) -> Plan:
    folds = _divide(samples, rule, units, seed)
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


def _blocks(places: Array, given_test: Array, seed: int) -> Array:
    """Clusters of nearby rows, which need no unit of length. Rows with no place are one more."""
    located = np.isfinite(places).all(axis=1)
    blocks = np.where(given_test, len(places) + np.arange(len(places)), -1)
    for side, rows in enumerate((located & ~given_test, located & given_test)):
        if rows.any():
            count = min(_MOST_BLOCKS, max(5, rows.sum() // 4), len(np.unique(places[rows], axis=0)))
            clusters = KMeans(count, n_init=1, random_state=seed).fit_predict(places[rows])
            blocks[rows] = side * _MOST_BLOCKS + clusters
    return blocks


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
    if (distance := _minimum_distance(samples, plan)) is not None:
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
        minimum_distance=distance,
        untested_classes=tuple(n for i, n in enumerate(samples.class_names) if i not in seen),
        sentence=sentence,
    )


def _minimum_distance(samples: Samples, plan: Plan) -> float | None:
    if (places := samples.places) is None:
        return None
    located = np.isfinite(places).all(axis=1)
    sides = ([places[rows[located[rows]]] for rows in fold] for fold in plan.folds)
    gaps = [KDTree(train).query(test)[0].min() for train, test in sides if train.size and test.size]
    return float(min(gaps)) if gaps else None
