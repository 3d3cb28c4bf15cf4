"""The widths of everything behind the backbone. The paper states none."""

from dataclasses import dataclass

SCENE_TYPES = 6


@dataclass(frozen=True)
class Sizes:
    width: int
    """Of both decoders. The other layers are fixed shares or multiples of it."""
    heads: int
    pixel_layers: int
    query_layers: int
    queries: int


SIZES = {
    "standard": Sizes(width=256, heads=8, pixel_layers=6, query_layers=9, queries=100),
    "light": Sizes(width=128, heads=4, pixel_layers=2, query_layers=3, queries=32),
    "narrow": Sizes(width=32, heads=2, pixel_layers=1, query_layers=3, queries=9),
}
