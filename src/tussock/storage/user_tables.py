"""Tables as spreadsheets and field instruments save them."""

import csv
import io
import re
import statistics
import zipfile
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd

from tussock.errors import InputError
from tussock.limits import CELLS, LABEL_BYTES
from tussock.storage.files import FilePath
from tussock.storage.remote import refuse_url

_WORKBOOKS = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xls", *_WORKBOOKS)

_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 200
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
# `write_csv` puts an apostrophe before text that a spreadsheet would run as a formula.
_TEXT_MARK = re.compile(r"\A'(?=[=+\-@])")
_SPACES = " \u00a0\u202f'’"
_NUMBERS = {
    decimal: re.compile(
        rf"[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+)(?:[{decimal}]\d*)?"
        rf"|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}


def read_table(
    path: FilePath, *, encoding: str | None = None, sheet: str | int | None = None
) -> pd.DataFrame:
    """Read a CSV or xlsx file, indexed by the row numbers that a spreadsheet shows.

    Titles above the header, empty rows and spaces around cells are dropped. Columns that hold only
    numbers are numeric, with either decimal mark, and empty cells are missing values.
    """
    refuse_url(path)
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} was not found. Check the path.")
    if path.suffix.lower() == ".xls":
        raise InputError(f"{path} is in Excel's old format. Save it as xlsx or CSV.")
    if path.suffix.lower() in _WORKBOOKS:
        rows, separator = _workbook_rows(path, sheet), ""
    else:
        rows, separator = _text_rows(path, encoding)
    filled = {
        number: cells
        for number, row in enumerate(rows, 1)
        if any(cells := [_TEXT_MARK.sub("", cell.strip()) for cell in row])
    }
    if len(filled) < 2:
        raise InputError(f"{path} holds no rows of data. It needs a header and a row below it.")
    width = max(map(len, filled.values()))
    CELLS.check(len(filled) * width, path)
    first = _header_row(filled)
    header = filled[first]
    body = {number: row for number, row in filled.items() if number > first and row != header}
    padded = [row + [""] * (width - len(row)) for row in body.values()]
    cells = pd.DataFrame(padded, index=list(body), dtype=object)
    cells = cells.mask(cells.isin(_MISSING))
    names = _column_names(header, cells)
    cells = cells.reindex(columns=list(names)).set_axis(list(names.values()), axis=1)
    return _with_numbers(cells, path, separator)


def read_text(path: Path, encoding: str | None) -> str:
    try:
        LABEL_BYTES.check(path.stat().st_size, path)
        return path.read_text(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"{path}: there is no encoding called {encoding}. Try cp1252.") from None
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding or 'UTF-8'} text. Save it as UTF-8 (in Excel, 'CSV UTF-8'), "
            'or for labels state its encoding in survey.toml, such as encoding = "cp1252".'
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the file.") from None


def _text_rows(path: Path, encoding: str | None) -> tuple[list[list[str]], str]:
    text = re.sub(r'\A"?sep=.*', "", read_text(path, encoding))  # a hint that Excel reads

    def rows(separator: str, limit: int | None = None) -> list[list[str]]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        return list(islice(reader, limit))

    def evenness(separator: str) -> int:
        widths = Counter(len(row) for row in rows(separator, _SAMPLE_ROWS) if len(row) > 1)
        # Decimal commas can divide rows evenly too, so a near tie goes to the other separator.
        return max(widths.values(), default=0) * (2 if separator == "," else 3)

    try:
        separator = max(_SEPARATORS, key=evenness)
        return rows(separator), separator
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}). Save it as CSV or xlsx.") from None


def _workbook_rows(path: Path, sheet: str | int | None) -> list[list[str]]:
    try:
        with zipfile.ZipFile(path) as archive:
            LABEL_BYTES.check(sum(part.file_size for part in archive.infolist()), path)
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False)
    except InputError:
        raise
    except Exception as error:  # those of zipfile, zlib and the XML parser all come through
        raise InputError(f"{path} is not a whole xlsx file ({error}). Save it again.") from None
    if sheet is None:
        chosen = [table for table in sheets.values() if min(table.shape) > 1]
    else:
        wanted = str(sheet).casefold()
        chosen = [table for name, table in sheets.items() if name.casefold() == wanted]
    if len(chosen) > 1 or (sheet is not None and not chosen):
        raise InputError(
            f"{path} has the sheets {', '.join(sheets)}. Save the one to use as its own file, "
            'or for labels name it in survey.toml, as sheet = "…".'
        )
    return chosen[0].to_numpy().tolist() if chosen else []


def _header_row(rows: dict[int, list[str]]) -> int:
    """The widest row above the first numbers, or else the first row of the usual width."""
    sample = dict(islice(rows.items(), _SAMPLE_ROWS))
    widths = {number: sum(cell not in _MISSING for cell in row) for number, row in sample.items()}
    usual = statistics.median_high(list(widths.values())[len(widths) // 2 :])
    usual = max(usual, min(2, max(widths.values())))
    # The header of a table with row names may leave its first cell empty.
    wide = [n for n, row in sample.items() if widths[n] + (row[0] == "" and usual > 2) >= usual]
    numeric = [any(form.fullmatch(c) for c in rows[n] for form in _NUMBERS.values()) for n in wide]
    above = numeric.index(True) if any(numeric) else 0
    if above and all(numeric[above:]) and above <= sum(numeric):
        return max(reversed(wide[:above]), key=widths.__getitem__)
    return wide[0]


def _column_names(header: list[str], cells: pd.DataFrame) -> dict[int, str]:
    """Distinct names by position, for the columns that have a name or a value."""
    names: dict[int, str] = {}
    seen: Counter[str] = Counter()
    for position in range(max(len(header), cells.shape[1])):
        name = header[position] if position < len(header) else ""
        if name or (position in cells and cells[position].notna().any()):
            name = name or f"column {position + 1}"
            seen[name] += 1
            names[position] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def _with_numbers(cells: pd.DataFrame, path: Path, separator: str) -> pd.DataFrame:
    marks = {}
    for name, column in cells.items():
        texts = column.dropna().tolist()
        marks[name] = "".join(m for m, form in _NUMBERS.items() if all(map(form.fullmatch, texts)))
    certain = {mark for mark in marks.values() if len(mark) == 1}
    columns = {}
    for name, column in cells.items():
        mark = marks[name]
        if len(mark) > 1:
            mark = _settle_mark(column, certain, separator, path)
        if mark:
            spelling = {**dict.fromkeys(_SPACES + ".,"), mark: ".", "−": "-"}
            plain = column.astype("string").str.translate(str.maketrans(spelling))
            whole = not plain.hasnans and plain.str.fullmatch(r"[-+]?\d{1,18}").all()
            columns[name] = plain.fillna("nan").astype(object).astype("int64" if whole else float)
        else:
            columns[name] = column
    return pd.DataFrame(columns, index=cells.index)


def _settle_mark(column: pd.Series, certain: set[str], separator: str, path: Path) -> str:
    """The decimal mark of a column such as 1,234, which reads either way."""
    texts = column.dropna()
    marked = texts[[("," in text or "." in text) for text in texts]]
    if len(certain) == 1:
        return next(iter(certain))
    if marked.empty or not any("," in text for text in marked):
        return "."
    if separator == ";":
        return ","
    raise InputError(
        f"{path}, row {marked.index[0]}: in {marked.iloc[0]!r} of column {column.name}, the comma "
        "could mark decimals or thousands. Save the numbers with a decimal point and no grouping."
    )
