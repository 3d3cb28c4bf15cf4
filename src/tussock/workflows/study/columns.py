"""Which columns of a user's table are features, and what source each belongs to."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.layers.indices import INDICES, ROLES
from tussock.layers.layer import STATISTICS
from tussock.phrases import listing
from tussock.selection.two_stage import source_of

_PLACES = (("x", "y"), ("easting", "northing"), ("lon", "lat"), ("longitude", "latitude"))
_IDENTIFIER = re.compile(r"(?i:region|scene|(.*[ ._])?(f|object|o)?id)|.*[a-z]I[Dd]")
_SMALLEST_SOURCE = 4
_MOST_SMALL_SOURCES = 4
_FEWEST_TELLING_ROWS = 5


def named(name: str, header: Sequence[str]) -> str | None:
    """The column of this name, in another case if that is unambiguous."""
    alike = [column for column in header if column.casefold() == name.strip().casefold()]
    return name if name in header else alike[0] if len(alike) == 1 else None


def find_column(name: str, header: Sequence[str], table: str, option: str) -> str:
    if (column := named(name, header)) is None:
        near = difflib.get_close_matches(name, header, n=5) or header
        raise InputError(f"{table} has no column {name!r}. Give {option} one of: {listing(near)}.")
    return column


def match_columns(patterns: Sequence[str], header: Sequence[str], table: str) -> list[str]:
    """Names, globs and ranges `FIRST:LAST`, less those that follow a `!`, in the table's order."""
    wanted: set[str] = set()
    unwanted: set[str] = set()
    for pattern in patterns:
        negative = pattern.startswith("!") and pattern not in header
        if not (matches := _matches(pattern[negative:], header)):
            raise InputError(
                f"--columns {pattern} matches no column of {table}. Give a name, a glob such as "
                f"'ms.*' or a range FIRST:LAST of: {listing(header)}."
            )
        (unwanted if negative else wanted).update(matches)
    return [column for column in header if column in (wanted or header) and column not in unwanted]


def _matches(pattern: str, header: Sequence[str]) -> Sequence[str]:
    if column := named(pattern, header):
        return [column]
    first, colon, last = pattern.partition(":")
    ends = named(first or header[0], header), named(last or header[-1], header)
    if colon and ends[0] and ends[1]:
        return header[header.index(ends[0]) : header.index(ends[1]) + 1]
    return [column for column in header if fnmatchcase(column.casefold(), pattern.casefold())]


def place_columns(header: Sequence[str]) -> tuple[str, ...]:
    """The columns that hold coordinates, in pairs, with the pair to use first."""
    pairs = ((named(x, header), named(y, header)) for x, y in _PLACES)
    return tuple(column for x, y in pairs if x and y for column in (x, y))


def is_identifier(name: str, values: Array) -> bool:
    """A row's number tells its class whenever the table is sorted, and nothing about new rows."""
    counts_rows = bool(np.all(values % 1 == 0) and np.all(np.diff(values) > 0))
    return counts_rows or bool(_IDENTIFIER.fullmatch(name))


def restates(values: Array, classes: Array) -> bool:
    """Whether a column is the target again: recoded, split finer, merged, or with a trace of noise.

    A measurement that merely separates the classes is not.
    """
    known = np.isfinite(values)
    values, classes = values[known], classes[known]
    counts = pd.crosstab(classes, values).to_numpy() if _few_values(values, classes) else None
    if counts is not None:
        return _determines(counts) or _determines(counts.T)
    within = values - pd.Series(values).groupby(classes).transform("mean").to_numpy()
    # Medians keep one outlying class from making the rest look constant.
    spread = np.median(np.abs(values - np.median(values)))
    return len(values) >= 4 * _FEWEST_TELLING_ROWS and bool(within.std() < 0.002 * spread)


def _few_values(values: Array, classes: Array) -> bool:
    return len(np.unique(values)) <= min(4 * len(np.unique(classes)), len(values) // 2)


def _determines(counts: Array) -> bool:
    """Whether knowing the row removes nearly all errors in guessing the column."""
    blind = counts.sum() - counts.sum(axis=0).max()
    informed = counts.sum() - counts.max(axis=1).sum()
    return bool(blind >= _FEWEST_TELLING_ROWS and informed <= 0.02 * blind)


def column_sources(names: Sequence[str]) -> tuple[str, ...]:
    """Dots are common in other names too, so many sources of a few columns count as one."""
    sizes = Counter(map(source_of, names))
    small = {source for source, size in sizes.items() if size < _SMALLEST_SOURCE}
    pooled = small if len(small) > _MOST_SMALL_SOURCES else set()
    rest = "other" if len(sizes.keys() - pooled - {""}) else "all"
    return tuple(rest if s in pooled or not s else s for s in map(source_of, names))


def feature_kind(name: str) -> str:
    stem = name.rpartition(".")[2].casefold().partition("_")[0]
    if stem in INDICES:
        return "index"
    if stem in STATISTICS or stem.startswith("glcm"):
        return "texture"
    return "band" if stem in ROLES.values() or re.fullmatch(r"b\d+", stem) else "other"
