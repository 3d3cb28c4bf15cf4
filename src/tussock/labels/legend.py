"""The file given to `--classes`, which names the values in the labels."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from tussock.errors import InputError
from tussock.labels.classes import hex_colour, name_key
from tussock.labels.naming import Tag
from tussock.storage.files import FilePath

_ID_COLUMNS = ("id", "classid", "value", "classvalue", "code")
_NAME_COLUMNS = ("name", "classname", "class", "label")
COLOUR_COLUMNS = ("colour", "color")


@dataclass(frozen=True)
class Legend:
    path: Path | None = None
    rows: dict[str, Tag | None] = field(default_factory=dict)
    """The class of each value, name and colour in the file. None means unlabelled."""

    def lists(self, tag: Tag) -> bool:
        return self._key(tag) is not None

    def apply(self, tag: Tag) -> Tag | None:
        """The tag as this file has it, or None for unlabelled."""
        key = self._key(tag)
        if key is None:
            return tag
        row = self.rows[key]
        if row is None:
            return None
        class_id = tag.id if row.id is None else row.id
        return Tag(row.name, class_id, row.colour or tag.colour)

    def _key(self, tag: Tag) -> str | None:
        keys = name_key(tag.text), str(tag.id)
        return next((key for key in keys if key in self.rows), None)


def read_legend(file: FilePath | None) -> Legend:
    if file is None:
        return Legend()
    from tussock.storage.user_tables import read_table

    path = Path(file)
    table = read_table(path)
    headings = {heading_key(name): name for name in table.columns}
    value, name, colour = (
        next((headings[key] for key in keys if key in headings), None)
        for keys in (_ID_COLUMNS, _NAME_COLUMNS, COLOUR_COLUMNS)
    )
    if value is None or name is None:
        raise InputError(
            f"{path} has the columns {', '.join(table.columns)}. --classes needs a first row of "
            "id,name or id,name,colour, where id is the value in the labels."
        )
    rows: dict[str, Tag | None] = {}
    aliases: dict[str, Tag | None] = {}
    for number, row in table[table[value].notna()].astype(object).fillna("").iterrows():
        source = Tag.of(row[value])
        shade = parse_colour(row[colour]) if colour else None
        if colour and row[colour] != "" and shade is None:
            raise InputError(
                f"{path}, row {number}: {row[colour]!r} is not a colour. Write it as #2e8b57."
            )
        entry = None
        if text := Tag.of(row[name]).text if row[name] != "" else "":
            entry = aliases.setdefault(name_key(text), Tag(text, source.id, shade))
        if rows.setdefault(name_key(source.text), entry) != entry:
            raise InputError(
                f"{path}, row {number}: the id {source.text} is already given another name. "
                "Keep one row for each id."
            )
        if shade:
            aliases.setdefault(shade, entry and replace(entry, colour=entry.colour or shade))
    return Legend(path, aliases | rows)


def heading_key(name: object) -> str:
    """A column's name without its case, punctuation or bracketed unit."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", str(name).casefold())


def parse_colour(value: object) -> str | None:
    """`#rrggbb` from hexadecimal digits, three or four numbers, or an English name."""
    text = str(value).strip().lower()
    if digits := re.fullmatch(r"#?([0-9a-f]{6})(?:ff)?", text):
        return f"#{digits[1]}"
    if parts := re.fullmatch(r"(?:rgba?\()?(\d+)[ ,;]+(\d+)[ ,;]+(\d+)(?:[ ,;].*)?\)?", text):
        levels = [int(part) for part in parts.groups()]
        return hex_colour(*levels) if max(levels) < 256 else None
    if not text:
        return None
    from matplotlib.colors import CSS4_COLORS, to_hex

    if re.fullmatch(r"#[0-9a-f]{3}", text) or name_key(text) in CSS4_COLORS:
        return to_hex(name_key(text))
    return None
