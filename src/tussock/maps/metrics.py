"""A map's accuracy statement, as `metrics.json` holds it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from tussock.assessment.confusion import Confusion, Scores
from tussock.assessment.intervals import Intervals, resampled_intervals
from tussock.labels.classes import ClassTable
from tussock.labels.holdout import SplitDescription
from tussock.labels.tally import BOUNDARY_PIXELS, Tally
from tussock.maps.adjusted import AdjustedArea


@dataclass(frozen=True)
class Boundaries:
    """Scores of the test pixels that have a label of another class close by, and of the rest."""

    within_pixels: int
    near: Scores
    elsewhere: Scores


@dataclass(frozen=True)
class Metrics(Scores):
    """Scores by pixel, with the same by region. All are None where nothing was held out."""

    by_region: Scores
    unmapped_pixels: int
    """Test pixels to which the map gives no class. No score counts them."""
    split: SplitDescription
    intervals: Intervals | None = None
    region_intervals: Intervals | None = None
    boundaries: Boundaries | None = None
    """None where no two classes meet in the test labels."""
    adjusted_areas: list[AdjustedArea] | None = None
    """Only from the points of `sample`. Every score is then weighted by area."""

    @classmethod
    def of(cls, tally: Tally | None, classes: ClassTable, split: SplitDescription) -> "Metrics":
        names, ids = [entry.name for entry in classes], [entry.id for entry in classes]
        nothing = Confusion(np.zeros((len(classes), len(classes)), int))
        by_pixel, by_region = (tally.by_pixel, tally.by_region) if tally else (nothing, nothing)
        metrics = cls(
            **vars(by_pixel.scores(names, ids)),
            by_region=by_region.scores(names, ids),
            unmapped_pixels=tally.unmapped if tally else 0,
            split=split,
        )
        if not (tally and tally.detail and len(tally.votes)):
            return metrics
        detail, (_, reference, majority) = tally.detail, tally.votes.T
        votes = majority[:, None] == np.arange(len(classes))
        near = detail.near_boundaries
        parts = (
            part.scores(names, ids) for part in (near, Confusion(by_pixel.counts - near.counts))
        )
        return replace(
            metrics,
            intervals=resampled_intervals(metrics, reference, detail.ballots, detail.cluster),
            region_intervals=resampled_intervals(
                metrics.by_region, reference, votes.astype(np.int8), detail.cluster
            ),
            boundaries=Boundaries(BOUNDARY_PIXELS, *parts) if near.total else None,
        )

    def write(self, path: Path) -> None:
        path.write_bytes(to_json(self, indent=2))
