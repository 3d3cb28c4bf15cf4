"""The key on each point of a sample, which says where and how the point was drawn.

It is one cell of plain text, so it outlives sorting, spreadsheets and changes of format. It does
not give away the mapped class, which could sway whoever labels the point.
"""

import re
import zlib
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

_KEY = re.compile(r"(s[0-9a-f]{8}-[0-9a-f]{4}(?:-\d{1,9}){6})-([0-9a-f]{4})")


@dataclass(frozen=True)
class PointKey:
    map_digest: str
    draw: str
    """Tells apart samples of one map."""
    count: int
    number: int
    scene: int
    row: int
    col: int
    learned: int
    """1 if it fell on ground that the map's model had learned from."""

    @property
    def text(self) -> str:
        body = "s" + "-".join(map(str, astuple(self)))
        return f"{body}-{short_digest(body)}"

    @classmethod
    def parse(cls, cell: object) -> "PointKey | None":
        found = _KEY.search(cell.lower()) if isinstance(cell, str) else None
        if found is None or short_digest(found[1]) != found[2]:
            return None
        digest, draw, *numbers = found[1][1:].split("-")
        return cls(digest, draw, *map(int, numbers))


def key_column(table: "DataFrame | None") -> str | None:
    """Found by its cells, since formats and people rename columns."""
    if table is None:
        return None
    texts = (name for name, column in table.items() if column.dtype.kind == "O")
    return next((name for name in texts if any(map(PointKey.parse, table[name]))), None)


def short_digest(text: str) -> str:
    return f"{zlib.crc32(text.encode()) & 0xFFFF:04x}"
