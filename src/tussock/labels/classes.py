"""The classes of a map: the user's ids and names, and a colour for each."""

import colorsys
import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import count

import pydantic

# Okabe and Ito's colours, then Paul Tol's "muted" ones: both suit colour-blind readers.
_PALETTE = (
    "#009e73", "#e69f00", "#56b4e9", "#f0e442", "#0072b2", "#d55e00", "#cc79a7", "#332288",
    "#999933", "#882255", "#ddcc77", "#117733", "#aa4499", "#88ccee", "#cc6677", "#44aa99",
)  # fmt: skip
_GOLDEN_TURN = 0.618034

CLASSES_TAG = "TUSSOCK_CLASSES"
"""Where a map of Tussock's keeps its class table."""


class MapClass(pydantic.BaseModel, frozen=True):
    id: int
    name: str
    colour: str = pydantic.Field(pattern="^#[0-9a-f]{6}$")


ClassTable = tuple[MapClass, ...]
"""A class *index* is a position in this table. Maps hold the *id*."""


def free_colours(taken: Collection[str] = ()) -> Iterator[str]:
    """Colours for classes that have none, without end."""
    yield from (colour for colour in _PALETTE if colour not in taken)
    for step in count():
        shade = colorsys.hls_to_rgb(step * _GOLDEN_TURN % 1, 0.35 + 0.15 * (step % 3), 0.6)
        yield hex_colour(*(round(255 * part) for part in shade))


def hex_colour(red: int, green: int, blue: int) -> str:
    return f"#{red:02x}{green:02x}{blue:02x}"


def tidy_name(name: str) -> str:
    """A name with single spaces, no control characters, and its accents composed."""
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", unicodedata.normalize("NFC", name)).strip()


def name_key(name: str) -> str:
    """What is left of a name without its letter case, spacing and final full stop."""
    folded = unicodedata.normalize("NFKC", tidy_name(name)).casefold()
    return folded.replace(" ", "").removesuffix(".")
