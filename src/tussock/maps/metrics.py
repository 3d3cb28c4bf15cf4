"""A map's accuracy statement, as `metrics.json` holds it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from tussock.assessment.confusion import Confusion, Scores
from tussock.labels.classes import ClassTable
from tussock.labels.holdout import SplitDescription
from tussock.labels.tally import Tally


@dataclass(frozen=True)
class Metrics(Scores):
    """Scores by pixel, with the same by region. All are None where nothing was held out."""

    by_region: Scores
    unmapped_pixels: int
    """Test pixels to which the map gives no class. No score counts them."""
    split: SplitDescription

    @classmethod
    def of(cls, tally: Tally | None, classes: ClassTable, split: SplitDescription) -> "Metrics":
        names, ids = [entry.name for entry in classes], [entry.id for entry in classes]
        nothing = Confusion(np.zeros((len(classes), len(classes)), int))
        by_pixel, by_region = (tally.by_pixel, tally.by_region) if tally else (nothing, nothing)
        return cls(
            **vars(by_pixel.scores(names, ids)),
            by_region=by_region.scores(names, ids),
            unmapped_pixels=tally.unmapped if tally else 0,
            split=split,
        )

    def write(self, path: Path) -> None:
        path.write_bytes(to_json(self, indent=2))
