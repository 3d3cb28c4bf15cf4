"""Numbers and lists as they are written in sentences and tables."""

import math
from collections.abc import Sequence

from rasterio.crs import CRS

_MISSING = "–"


def score(value: float | None) -> str:
    return _MISSING if value is None or value != value else f"{value:.3f}"


def percent(value: float | None) -> str:
    """Never 0 or 100 unless it is, since a rare class is not an absent one."""
    if value is None or value != value:
        return _MISSING
    digits = "<0.1" if 0 < value < 0.0005 else ">99.9" if 0.9995 <= value < 1 else None
    return f"{digits or f'{100 * value:.1f}'}\u202f%"


def amount(value: float | None, like: float | None = None) -> str:
    """To four significant digits, or to the decimals that `like` gets. Never with an exponent."""
    if value is None or value != value:
        return _MISSING
    return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(like or value))))}f}" if value else "0"


def in_words(names: Sequence[str], most: int = 6) -> str:
    """`a, b and c`, or `a, b and 5 more`."""
    *first, last = (
        names if len(names) <= most + 1 else (*names[:most], f"{len(names) - most:,} more")
    )
    return f"{', '.join(first)} and {last}" if first else last


def says_simulated(notes: Sequence[str]) -> bool:
    return any(note.startswith("The survey is simulated") for note in notes)


def crs_name(crs: CRS) -> str:
    name = crs.wkt.split('"')[1]
    # Only a certain match: searching the whole register for a likely one takes long.
    code = crs.to_authority(confidence_threshold=100)
    return f"{name} ({':'.join(code)})" if code else name
