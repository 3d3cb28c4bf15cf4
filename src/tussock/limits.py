"""The largest inputs that Tussock takes. Each lies well above what users bring.

They are checked against what a file claims, before memory or time is spent on it.
"""

from dataclasses import dataclass

from tussock.errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    remedy: str

    def check(self, amount: float, subject: object) -> None:
        """Refuse `subject`, usually a path, if it has more than the limit."""
        if amount > self.most:
            raise InputError(
                f"{subject} has {amount:,.0f} {self.unit}, and Tussock's limit is {self.most:,}. "
                f"{self.remedy}"
            )


_CUT = "If the file is sound, cut it into scenes, and give them with {id} in the path."
_RETILE = "If the file is sound, export it as a tiled GeoTIFF."
_DAMAGED_MODEL = "Give a model.tussock that `tussock train` or `tussock map` wrote."

PIXELS = Limit(50_000_000_000, "pixels", _CUT)
SIDE = Limit(2_000_000, "pixels along one side", _CUT)
BANDS = Limit(10_000, "bands", "If the file is sound, export the bands that you need.")
BLOCK_BYTES = Limit(2**30, "bytes in one tile or strip", _RETILE)
POINTS = Limit(100_000_000_000, "points", _CUT)
CLASSES = Limit(1_000, "classes", "Check --class-field, or merge classes with --classes.")
LABEL_BYTES = Limit(
    2**30, "bytes", "If the file is sound, save its labels as a GeoPackage or a mask raster."
)
"""For label files and tables that are read whole, and for what a packed one unpacks to."""
NESTING = Limit(64, "levels of nesting", "The file is damaged. Export it again.")
"""For the JSON and XML of label and model files."""
MODEL_BYTES = Limit(4 * 2**30, "bytes", _DAMAGED_MODEL)
MODEL_WINDOW = Limit(16_384, "pixels of context", _DAMAGED_MODEL)
"""Across both margins. A region method beside satellite pixels needs the most."""
NETWORK_TILE = Limit(2_048, "pixels along its network's tile", _DAMAGED_MODEL)
NETWORK_WIDTH = Limit(256, "as a size of its network", _DAMAGED_MODEL)
SETTINGS_BYTES = Limit(2**24, "bytes", "Give many files as one pattern, with * or {id}.")
CELLS = Limit(200_000_000, "cells", "Remove the rows and columns that you do not need.")


def check_shape(shape: tuple[int, int], subject: object) -> None:
    PIXELS.check(shape[0] * shape[1], subject)
    SIDE.check(max(shape), subject)
