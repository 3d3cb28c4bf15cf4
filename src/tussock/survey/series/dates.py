"""Dates as people spell them in file names and band descriptions."""

import calendar
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from tussock.errors import InputError
from tussock.survey.arguments import matching_files

PLACEHOLDER = "{date}"

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PARTS = {
    "Y": r"(?P<year>(?:19[7-9]|20\d)\d)",
    "y": r"(?P<year>\d\d)",
    "M": r"(?P<month>\d\d)",
    "m": r"(?P<month>\d\d?)",
    "D": r"(?P<day>\d\d)",
    "d": r"(?P<day>\d\d?)",
    "J": r"(?P<ordinal>\d{3})",
    "N": r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)",
    "-": r"[-_./\\ ]",
    ",": r"[-_., ]{1,2}",
    "~": r"[-_./\\, ]{0,2}",
    "t": r"(?:[T_ -](?P<hour>[01]\d|2[0-3])[-:_]?(?P<minute>[0-5]\d)"
    r"(?:[-:_]?(?P<second>[0-5]\d)(?:\.\d+)?)?Z?)?",
}
# Longer spellings come first, so that a search finds the whole of a date.
_SPELLINGS = {
    "ymd": ("Y-m-dt", "YMDt", "Y~N~d"),
    "dmy": ("d-m-Y", "DMY"),
    "mdy": ("m-d-Y", "MDY"),
    "named": ("d~N~Y", "N~d,Y", "N~DY", "Y~N", "N~Y"),
    "ordinal": ("Y~J",),
    "monthly": ("Y-m", "YM", "m-Y"),
    "short ymd": ("y~M~D",),
    "short dmy": ("D~M~y",),
    "short mdy": ("M~D~y",),
}
_PATTERNS = [
    (order, "".join(_PARTS[part] for part in spelling))
    for order, spellings in _SPELLINGS.items()
    for spelling in spellings
]


def _shape(patterns: Sequence[tuple[str, str]]) -> str:
    anonymous = (re.sub(r"\?P<\w+>", "?:", pattern) for _, pattern in patterns)
    return rf"(?<!\d)(?:{'|'.join(anonymous)})(?!\d)"


def date_in(description: str) -> str | None:
    """The date within a band's description, as it is spelled there."""
    if not re.search(r"\d{4}", description):  # which spares most runs compiling the patterns
        return None
    # Without a full year, any six digits would pass for a date.
    shape = _shape([entry for entry in _PATTERNS if not entry[0].startswith("short")])
    found = (match[0] for match in re.finditer(shape, description, re.IGNORECASE))
    return next((text for text in found if _readings(text)), None)


def dated_paths(pattern: Path) -> dict[Path, str]:
    """The paths that fit a pattern, with the text in the place of `{date}`. `*` is any text."""
    pieces = re.split(r"(\{date\}|\*)", str(pattern))
    wild = {PLACEHOLDER: f"({_shape(_PATTERNS)})", "*": r"[^/\\]*?"}
    fitting = re.compile("".join(wild.get(piece) or re.escape(piece) for piece in pieces), re.I)
    # Any ending is listed, so that `.tif` also finds `.TIF`.
    ending = pattern.suffix[1:].isalpha()
    paths = matching_files(pattern.with_suffix(".*") if ending else pattern)
    found = {path: match[1] for path in paths if (match := fitting.fullmatch(str(path)))}
    if not found:
        cause = f"{paths[0].name} does not fit it" if paths else "no file has such a name"
        raise InputError(
            f"{pattern} matches nothing: {cause}. Put {PLACEHOLDER} where the names hold a date "
            "such as 2021-06-20 or 20210620, and * for any other text that changes."
        )
    return found


def read_dates(texts: Sequence[str], origin: Path, order: str | None = None) -> list[datetime]:
    """The dates of one series. One date such as 25-03-2021 settles the order for all."""
    readings = [_readings(text) for text in texts]
    for text, options in zip(texts, readings, strict=True):
        if not options:
            raise InputError(f"{origin}: {text!r} is not a date. Spell it as 2021-06-20.")
    shared = set.intersection(*(set(options) for options in readings))
    if "monthly" in shared and not order:  # 202101 is a month rather than 20 January 2001
        shared = {"monthly"}
    stated = {name for options in readings for name in options if order and order in name}
    dates = []
    for text, options in zip(texts, readings, strict=True):
        orders = (stated & set(options)) or shared or set(options)
        meanings = sorted({options[name] for name in orders})
        if len(meanings) > 1:
            raise InputError(
                f"{origin}: {text!r} may mean {meanings[0]:%d %B %Y} or {meanings[-1]:%d %B %Y}. "
                'Spell the dates as 2021-06-20, or state date_order = "dmy", "mdy" or "ymd" in '
                "survey.toml."
            )
        dates.append(meanings[0])
    return dates


def _readings(text: str) -> dict[str, datetime]:
    """Every date that a text can mean, by the order of its parts."""
    readings = {}
    for order, pattern in _PATTERNS:
        if match := re.fullmatch(pattern, text.strip(), re.IGNORECASE):
            with suppress(ValueError):
                readings[order] = _date({k: v for k, v in match.groupdict().items() if v})
    return readings


def _date(parts: dict[str, str]) -> datetime:
    if parts.get("month", "").isalpha():
        parts["month"] = str(_MONTHS.index(parts["month"][:3].lower()) + 1)
    numbers = {"month": 1, "day": 1} | {name: int(text) for name, text in parts.items()}
    if numbers["year"] < 100:
        numbers["year"] += 1900 if numbers["year"] >= 70 else 2000
    ordinal = numbers.pop("ordinal", 1)
    if not 1 <= ordinal <= 365 + calendar.isleap(numbers["year"]):
        raise ValueError("no such day of the year")
    return datetime(**numbers, tzinfo=None) + timedelta(days=ordinal - 1)
