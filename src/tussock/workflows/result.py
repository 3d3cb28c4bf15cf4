"""What every command's result offers in Python: DataFrames, and a view for notebooks."""

import base64
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

if TYPE_CHECKING:
    from pandas import DataFrame

_ROWS_SHOWN = 200


class Result:
    """Both are made from what `--json` prints, so a new field shows without further code.

    A field `figure` that names a PNG file is the result's picture.
    """

    @property
    def tables(self) -> "dict[str, DataFrame]":
        """Every list of records and confusion matrix, by its path, such as `metrics.classes`."""
        tables = (
            (path, _table(path, value, parent)) for path, value, parent in self._named_values()
        )
        return {path: table for path, table in tables if table is not None}

    def _named_values(self) -> Iterator[tuple[str, Any, dict[str, Any]]]:
        fields = to_jsonable_python(self)
        if isinstance(fields, list):
            fields = {type(self).__name__.lower(): fields}
        return _leaves(fields, "")

    def _repr_html_(self) -> str:
        import pandas as pd

        parts, figure = [], getattr(self, "figure", None)
        if figure and Path(figure).is_file():
            picture = base64.b64encode(Path(figure).read_bytes()).decode()
            parts.append(f'<img src="data:image/png;base64,{picture}" alt="Map" width="720">')
        facts = {
            path: f"{value:.4g}" if isinstance(value, float) else value
            for path, value, _ in self._named_values()
            if isinstance(value, str | int | float)
        }
        tables = self.tables | ({"facts": pd.DataFrame({"value": facts})} if facts else {})
        for number, (path, table) in enumerate(tables.items()):
            body = table.to_html(max_rows=_ROWS_SHOWN, na_rep="–", float_format="{:.4g}".format)
            state = "" if number else " open"
            parts.append(f"<details{state}><summary>{escape(path)}</summary>{body}</details>")
        notes = "".join(f"<li>{escape(note)}</li>" for note in getattr(self, "notes", ()))
        return f"{''.join(parts)}<ul>{notes}</ul>"


def _leaves(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value, fields


def _table(path: str, value: Any, parent: dict[str, Any]) -> "DataFrame | None":
    import pandas as pd

    if not (isinstance(value, list) and value):
        return None
    if path.endswith("confusion"):
        names = [entry["name"] for entry in parent["classes"]]
        return pd.DataFrame(value, pd.Index(names, name="label"), pd.Index(names, name="map"))
    if not isinstance(value[0], dict):
        return None
    rows = ({key: cell for key, cell, _ in _leaves(row, "") if _fits(cell)} for row in value)
    return pd.DataFrame(list(rows))


def _fits(cell: Any) -> bool:
    """A table inside a table's cell cannot be read. The result's own fields still have it."""
    return not (isinstance(cell, list) and cell and isinstance(cell[0], list | dict))
