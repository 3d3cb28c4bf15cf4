"""Finding the classes, their ids and colours, and the drafts among a table's columns."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tussock.arrays import Mask
from tussock.errors import InputError
from tussock.labels.classes import hex_colour, name_key
from tussock.labels.legend import COLOUR_COLUMNS, heading_key, parse_colour
from tussock.labels.naming import Tag

# Headings that settle the question, and then those that do where only one of them is present.
_CERTAIN = {"class", "classname"}
_LIKELY = {
    "label", "species", "category", "type", "code", "community", "habitat", "vegetation",
    "landcover", "classid", "classvalue", "mcname", "cname", "mcid", "cid",
}  # fmt: skip
_CHANNELS = ("red", "green", "blue")
_NEVER = {
    "draft", "fid", "objectid", "count", "date", "time", "solution", "solutionstatus", "fix",
    "mappedas", *_CHANNELS, *COLOUR_COLUMNS,
}  # fmt: skip
_BARE_IDS = ("id", "value", "code")
TRAIN_ONLY = "train only"
"""The mark of the points of `sample --uncertain`: in the column `use`, or in GPX's `src`."""
_TRUE = ("true", "t", "yes", "y", "1", "1.0")


def find_column(table: pd.DataFrame, keys: Iterable[str]) -> str | None:
    """The column of the first of these heading keys that the table has."""
    headings = {heading_key(name): name for name in reversed(table.columns)}
    return next((headings[key] for key in keys if key in headings), None)


def named_column(table: pd.DataFrame, name: str, source: str, remedy: str) -> str:
    """The column that the user named, in any letter case."""
    column = name if name in table.columns else find_column(table, [heading_key(name)])
    if column is None:
        listed = ", ".join(map(str, table.columns)) or "none"
        raise InputError(f"{source} has no column {name}. Its columns are: {listed}. {remedy}")
    return column


def read_drafts(table: pd.DataFrame) -> Mask:
    """The rows that may train a model but never test one."""
    drafts = np.zeros(len(table), bool)
    for key, marks in (("draft", _TRUE), ("use", [TRAIN_ONLY]), ("src", [TRAIN_ONLY])):
        if column := find_column(table, [key]):
            drafts |= np.array([str(cell).strip().lower() in marks for cell in table[column]], bool)
    return drafts


def read_tags(
    table: pd.DataFrame, class_field: str | None, source: str
) -> tuple[list[Tag | None], tuple[str, ...]]:
    """The class of each row, and a note if the column was a guess."""
    table = table.astype(object).mask(table.map(lambda cell: str(cell).strip() == ""))
    meant = find_column(table, [heading_key(class_field)] if class_field else sorted(_CERTAIN))
    if meant is not None and table[meant].isna().all():
        raise InputError(f"The column {meant} of {source} is empty. Fill in each label's class.")
    table = table.dropna(axis=1, how="all").infer_objects()
    notes: tuple[str, ...] = ()
    if class_field:
        column = named_column(table, class_field, source, "Give one of those to --class-field.")
    else:
        column = _guess(table, source)
        if heading_key(column) not in _CERTAIN:
            notes = (f"The classes of {source} were read from its column {column}.",)
    name_column = next((name for name in table if _id_column(table, name) == column), column)
    id_column = _id_column(table, column) or column
    names, ids, colours = (
        _commonest(values, table[column])
        for values in (table[name_column], table[id_column], _colours(table))
    )
    if len(set(names.values())) < len(names):  # ids that share a name are still classes apart
        names = {}
    tags = {}
    for value in table[column].dropna().unique():
        name = names.get(value, value)
        class_id = Tag.of(ids.get(value, value)).id
        tags[value] = Tag(Tag.of(name).name and str(name), class_id, colours.get(value))
    return [tags.get(value) for value in table[column]], notes


def _commonest(values: pd.Series, classes: pd.Series) -> dict[Any, Any]:
    """Whoever corrects a label retypes one cell and leaves the rest, so the majority decides."""
    pairs = Counter(zip(classes, values, strict=True)).most_common()
    return {key: value for (key, value), _ in reversed(pairs) if pd.notna(key) and pd.notna(value)}


def _guess(table: pd.DataFrame, source: str) -> str:
    paired = {_id_column(table, name) for name in table}
    columns = [
        name
        for name in table
        if name not in paired and heading_key(name) not in _NEVER and _is_nominal(table[name])
    ]
    choices = (
        [name for name in columns if heading_key(name) in _CERTAIN]
        or [name for name in columns if heading_key(name) in _LIKELY and table[name].nunique() > 1]
        or [name for name in columns if 1 < table[name].nunique() < table[name].count()]
        or [name for name in columns if heading_key(name) in _LIKELY]
        or [name for name in columns if not pd.api.types.is_numeric_dtype(table[name])]
        or columns
    )
    if len(choices) == 1:
        return choices[0]
    if not choices:
        raise InputError(f"{source} has no column of classes. Add one called class, and fill it.")
    shown = "; ".join(
        f"{name} ({', '.join(Tag.of(value).text for value in table[name].dropna().unique()[:3])})"
        for name in choices
    )
    raise InputError(
        f"{source} has several columns that could hold the classes: {shown}. "
        "Name one with --class-field."
    )


def _id_column(table: pd.DataFrame, names: str) -> str | None:
    """The column of ids that goes with a column of names, as Classvalue does with Classname."""
    if pd.api.types.is_numeric_dtype(table[names]):
        return None
    stem = re.sub("(name|info)$", "", heading_key(names))
    for key in (*(stem + ending for ending in ("value", "id", "code") if stem), *_BARE_IDS):
        column = find_column(table, [key])
        if column is None or not all(
            Tag.of(v).id is not None for v in table[column].dropna().unique()
        ):
            continue
        if key not in _BARE_IDS or _numbers_classes(table, names, column):
            return column
    return None


def _numbers_classes(table: pd.DataFrame, names: str, ids: str) -> bool:
    """Whether a plain `id` column numbers the classes, rather than the rows."""
    pairs = pd.DataFrame(
        {"name": table[names].dropna().astype(str).map(name_key), "id": table[ids]}
    )
    pairs = pairs.dropna()
    distinct = len(pairs.drop_duplicates())
    if find_column(table, ["draft"]):  # drafts are corrected by name, which leaves ids stale
        return heading_key(names) == "class" and not pairs["id"].is_unique
    return distinct == pairs["name"].nunique() == pairs["id"].nunique() < len(pairs)


def _is_nominal(column: pd.Series) -> bool:
    if pd.api.types.is_float_dtype(column):
        return bool((column.dropna() % 1 == 0).all())
    return not pd.api.types.is_datetime64_any_dtype(column)


def _colours(table: pd.DataFrame) -> pd.Series:
    channels = [find_column(table, [name]) for name in _CHANNELS]
    # Under other headings than ArcGIS's, such columns are more likely to be measurements.
    if all(channels) and find_column(table, ["classvalue"]):
        levels = table[channels].apply(pd.to_numeric, errors="coerce").fillna(-1).astype(int)
        texts = [
            hex_colour(*row) if 0 <= min(row) <= max(row) < 256 else None
            for row in levels.to_numpy()
        ]
        return pd.Series(texts, dtype=object)
    if column := find_column(table, COLOUR_COLUMNS):
        return table[column].map({value: parse_colour(value) for value in table[column].unique()})
    return pd.Series([None] * len(table), dtype=object)
