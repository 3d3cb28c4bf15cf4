"""What `--holdout` asks for, and the description of the split that it gave."""

import re
from dataclasses import dataclass
from typing import Literal

import pydantic

from tussock.errors import InputError

Kind = Literal["none", "blocks", "folds", "random", "given", "sample"]

_NUMBER = r"(-?\d*[.,]?\d+)\s*(%?)"


@dataclass(frozen=True)
class Holdout:
    kind: Kind
    fraction: float = 0.0
    folds: int = 0


class SplitDescription(pydantic.BaseModel, frozen=True):
    kind: Kind
    spatial: bool = False
    folds: int = 0
    block_size: float | None = None
    buffer: float = 0
    """No training pixel lies within this distance of a test pixel."""
    unit: str | None = None
    """`m`, or `px` for images with no coordinate system."""
    train_regions: int
    train_pixels: int
    test_regions: int = 0
    test_pixels: int = 0
    untested_classes: tuple[str, ...] = ()
    sentence: str


def parse_holdout(holdout: str | float) -> Holdout | None:
    """The rule that `holdout` spells, or None if it spells none and so may be a file."""
    text = str(holdout).strip().lower()
    if folds := re.fullmatch(r"(\d+)[- ]?folds?", text):
        if int(folds[1]) < 2:
            raise InputError(f"--holdout {holdout}: it takes at least two folds. Try 5fold.")
        return Holdout("folds", folds=int(folds[1]))
    if not (share := re.fullmatch(rf"(random:\s*)?{_NUMBER}", text)):
        return None
    fraction = float(share[2].replace(",", ".")) / (100 if share[3] else 1)
    if not 0 <= fraction < 1:
        raise InputError(
            f"--holdout {holdout}: a fraction must be at least 0 and under 1. "
            "For a fifth of the labels, give 0.2."
        )
    return Holdout("none" if fraction == 0 else "random" if share[1] else "blocks", fraction)
