"""A user's table, and any table of test rows, as arrays that are safe to learn from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from tussock.arrays import Array, Mask
from tussock.errors import InputError
from tussock.phrases import listing
from tussock.storage.files import FilePath
from tussock.storage.user_tables import read_table
from tussock.workflows.study import columns as rules

Table: TypeAlias = FilePath | pd.DataFrame

_FEW_ROWS = 5
_NO_DATA = (-32768, -32767, -9999)
# These may be measurements too, such as NDVI × 10000 or a saturated band.
_DOUBTFUL = (-10000, -999, 65535)
# Rows that agree in fewer features than this may well be different samples.
_FEATURES_TO_IDENTIFY = 5
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|median|min|max|count|sd|stdev):?")


@dataclass(frozen=True, eq=False)
class Samples:
    table: str
    names: tuple[str, ...]
    sources: tuple[str, ...]
    features: Array
    """(rows, names), with NaN for a missing value."""
    class_names: tuple[str, ...]
    classes: Array
    given_test: Mask
    """The rows that came from the table of test rows."""
    group_name: str | None
    groups: Array | None
    place_names: tuple[str, ...]
    places: Array | None
    notes: tuple[str, ...]


def read_samples(
    table: Table,
    test: Table | None,
    *,
    target: str,
    group: str | None,
    patterns: Sequence[str],
    nodata: Sequence[float],
) -> Samples:
    notes: list[str] = []
    nodata = (*nodata, *_NO_DATA)
    title, frame = _open(table, "The table")
    header = list(frame.columns)
    target = rules.find_column(target, header, title, "--target")
    group = rules.find_column(group, header, title, "--group") if group else None
    frame = _labelled(frame, target, title, nodata, notes)
    asked = {rules.named(pattern, header) for pattern in patterns}
    places = rules.place_columns([column for column in header if column not in {*asked, target}])
    candidates = rules.match_columns(patterns, header, title)
    candidates = [column for column in candidates if column not in (target, group, *places)]
    names = _usable(frame[candidates], asked, nodata, notes)
    if not names:
        raise InputError(
            f"{title} has no column of varying numbers to select from. Name some with --columns."
        )
    _check_target(frame, names, target, title, nodata)
    given_test = np.zeros(len(frame), dtype=bool)
    if test is not None:
        frame = pd.concat([frame, _test_rows(test, frame, names, target, nodata, notes)])
        given_test = np.arange(len(frame)) >= len(given_test)
    features = _numbers(frame[names], nodata)
    # Spelling is not what tells one class from another: the first form seen names them all.
    classes, _ = pd.factorize(frame[target].str.casefold(), sort=True)
    class_names = tuple(frame[target].groupby(classes).first())
    groups = None if group is None else _groups(_text(frame[group]), given_test)
    keep = _distinct(features, classes, groups, given_test, notes)
    if test is not None and not given_test[keep].any():
        raise InputError(
            f"Every row given to --holdout repeats a row or a group of {title}. "
            "Give a table of other samples, or a fraction such as 0.2."
        )
    notes += _class_notes(classes[keep & ~given_test], class_names)
    notes += _value_notes(features[keep], names)
    points = _numbers(frame[list(places[:2])], nodata)[keep]
    unplaced = np.isnan(points).any(axis=1)
    located = bool(places) and not unplaced.all()
    if located and unplaced.any():
        notes.append(
            f"{unplaced.sum()} of the rows lack {' or '.join(places[:2])}, so their distance "
            "from the other rows is not known, and no buffer applies to them."
        )
    return Samples(
        table=title,
        names=tuple(names),
        sources=rules.column_sources(names),
        features=features[keep],
        class_names=class_names,
        classes=classes[keep],
        given_test=given_test[keep],
        group_name=group,
        groups=None if groups is None else groups[keep],
        place_names=places[:2],
        places=points if located else None,
        notes=tuple(notes),
    )


def _open(table: Table, title: str) -> tuple[str, pd.DataFrame]:
    if not isinstance(table, pd.DataFrame):
        return str(table), read_table(Path(table))
    frame = pd.DataFrame(table).rename(columns=lambda name: str(name).strip())
    if repeated := list(frame.columns[frame.columns.duplicated()]):
        raise InputError(f"{title} has two columns named {listing(repeated)}. Rename one.")
    return title, frame


def _text(cells: pd.Series) -> pd.Series:
    """Spaces become plain and single. Whole numbers lose the `.0` that a blank cell gives them."""
    text = (
        cells.astype("string").fillna("").str.replace("[\\s\u00a0]+", " ", regex=True).str.strip()
    )
    return text.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)


def _numbers(frame: pd.DataFrame, nodata: Sequence[float]) -> Array:
    values = np.full(frame.shape, np.nan)
    for index, (_, cells) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(cells):
            cells = pd.to_numeric(_text(cells), errors="coerce")
        values[:, index] = cells.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isinf(values) | np.isin(values, nodata), np.nan, values)


def _labelled(
    frame: pd.DataFrame, target: str, title: str, nodata: Sequence[float], notes: list[str]
) -> pd.DataFrame:
    frame = frame.assign(**{target: _text(frame[target])})
    blank = frame[target].isin(["", "NA", *(f"{value:.15g}" for value in nodata)])
    if blank.all():
        raise InputError(f"{title} has no values in {target}. Give --target the column of classes.")
    if blank.any():
        notes.append(f"Left out {blank.sum()} of the rows of {title}, which have no {target}.")
    frame = frame[~blank]
    while len(frame) > 1 and _ends_in_summary(frame, target):
        notes.append(f"Left out the row {frame[target].iloc[-1]!r} at the foot of {title}.")
        frame = frame.iloc[:-1]
    return frame


def _ends_in_summary(frame: pd.DataFrame, target: str) -> bool:
    """Whether the last row is alone in its class, and is called a summary or sums the others."""
    names = frame[target].str.casefold()
    if (names == names.iloc[-1]).sum() > 1:
        return False
    values = _numbers(frame.drop(columns=target), ())
    last, sums = values[-1], np.nansum(values[:-1], axis=0)
    given = np.isfinite(last) & (last != 0)
    summed = np.isclose(last, sums, rtol=0.01)[given].sum() > given.sum() / 2
    return bool(summed or _SUMMARY.fullmatch(names.iloc[-1]))


def _usable(
    frame: pd.DataFrame, asked: set[str | None], nodata: Sequence[float], notes: list[str]
) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for name, values in zip(frame.columns, _numbers(frame, ()).T, strict=True):
        words = set(_text(frame[name][np.isnan(values)])) - {""}
        known = values[np.isfinite(values) & ~np.isin(values, nodata)]
        # A few spellings of "missing", such as NA and #DIV/0!, do not make a column text.
        if len(words) > 3 or (words and np.isnan(values).all()):
            reason = "text"
        elif len(np.unique(known)) < 2:
            reason = "constant or empty"
        elif name not in asked and rules.is_identifier(name, values):
            reason = "identifiers"
        else:
            reason = ""
        reasons.setdefault(reason, []).append(name)
    names = reasons.pop("", [])
    notes += [f"Columns left out as {why}: {listing(which, 40)}." for why, which in reasons.items()]
    return names


def _check_target(
    frame: pd.DataFrame, names: list[str], target: str, title: str, nodata: Sequence[float]
) -> None:
    classes, kinds = pd.factorize(frame[target].str.casefold())
    if len(kinds) < 2 or len(kinds) > len(frame) / 2:
        raise InputError(
            f"{title}: {target} has {len(kinds)} distinct values in {len(frame)} rows. Give "
            "--target a column of two or more classes, with several rows of each."
        )
    columns = zip(names, _numbers(frame[names], nodata).T, strict=True)
    if leaks := [name for name, values in columns if rules.restates(values, classes)]:
        remedy = " ".join(f"'!{name}'" for name in leaks)
        raise InputError(
            f"{title}: {listing(leaks)} only restates {target}, so any accuracy would be false. "
            f"Name the features with --columns, or leave it out with --columns {remedy}."
        )


def _test_rows(
    test: Table,
    train: pd.DataFrame,
    names: list[str],
    target: str,
    nodata: Sequence[float],
    notes: list[str],
) -> pd.DataFrame:
    title, frame = _open(test, "The table of test rows")
    header = list(frame.columns)
    frame = frame.rename(columns={rules.named(name, header): name for name in train.columns})
    absent = [name for name in (target, *names) if name not in frame]
    if not absent:
        absent = list(np.array(names)[np.isnan(_numbers(frame[names], ())).all(axis=0)])
    if absent:
        raise InputError(
            f"{title} has no values for {listing(absent)}. Give --holdout a table with the same "
            "columns as the training table, or leave these out with --columns."
        )
    frame = _labelled(frame, target, title, nodata, notes)
    if not frame[target].str.casefold().isin(train[target].str.casefold()).any():
        raise InputError(
            f"{title} has none of the training classes ({listing(list(train[target].unique()))}) "
            f"in {target}. Spell the classes alike in both tables."
        )
    return frame.reindex(columns=train.columns)


def _groups(cells: pd.Series, given_test: Mask) -> Array:
    """Training rows with no group stay together, in case they belong together."""
    groups = pd.factorize(cells.str.casefold())[0]
    unknown = given_test & (cells == "").to_numpy(dtype=bool)
    return np.where(unknown, len(groups) + np.arange(len(groups)), groups)


def _distinct(
    features: Array, classes: Array, groups: Array | None, given_test: Mask, notes: list[str]
) -> Mask:
    """The rows that have values, and that cannot be tested on a copy or a sibling of themselves."""
    empty = np.isnan(features).all(axis=1)
    rows = pd.DataFrame(np.c_[features, classes])
    kinds = rows.groupby(list(rows), dropna=False).ngroup()
    copies = (kinds.duplicated() & kinds.isin(kinds[~given_test])).to_numpy()
    continuous = (features % 1 > 0).any()
    copies = copies & ~empty & (continuous or features.shape[1] >= _FEATURES_TO_IDENTIFY)
    dropped = {"have no feature value": empty, "repeat an earlier row": copies}
    if groups is not None:
        shared = given_test & np.isin(groups, groups[~given_test])
        dropped["are test rows in a training group"] = shared
    notes += [
        f"Left out {some.sum()} of the rows, which {why}."
        for why, some in dropped.items()
        if some.any()
    ]
    return ~np.any(list(dropped.values()), axis=0)


def _class_notes(classes: Array, names: Sequence[str]) -> list[str]:
    sizes = np.bincount(classes, minlength=len(names))
    tiny = [f"{name} ({size})" for name, size in zip(names, sizes, strict=True) if size < _FEW_ROWS]
    if not tiny:
        return []
    return [
        f"Classes with under {_FEW_ROWS} rows to learn from: {listing(tiny, 40)}. They stay in "
        "every score, but their own scores mean little."
    ]


def _value_notes(features: Array, names: Sequence[str]) -> list[str]:
    notes = []
    if (missing := np.isnan(features)).any():
        notes.append(
            f"Missing values ({missing.sum():,}) take the median of the training rows, in: "
            f"{listing(list(np.array(names)[missing.any(axis=0)]))}."
        )
    notes += [
        f"The value {value} occurs {count:,} times. If it means no data, add --nodata {value}."
        for value in _DOUBTFUL
        if (count := np.count_nonzero(features == value)) > 1
    ]
    return notes
