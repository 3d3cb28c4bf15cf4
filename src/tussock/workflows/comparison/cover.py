"""The share of the survey that each method gives to each class."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tussock.arrays import UNLABELLED, Array
from tussock.grid import Window
from tussock.labels.classes import ClassTable
from tussock.models.predictor import Predictor
from tussock.models.storing import load_model
from tussock.survey.survey import Scene, Survey
from tussock.tiling.threads import in_threads
from tussock.workflows.comparison.trials import Trial
from tussock.workflows.steps.scoring import classes_in

_log = logging.getLogger(__name__)

# Mapping a whole mosaic with each of a study's networks would take far longer than the study.
_BLOCK, _MOST_BLOCKS = 256, 100


@dataclass(frozen=True)
class CoverShare:
    id: int
    name: str
    share: float
    """Of the mapped pixels, uncorrected for the map's errors."""
    standard_error: float
    """From mapping only a sample of blocks. It is 0 where the whole survey was mapped."""


def study_cover(
    survey: Survey, trials: Mapping[str, Trial], classes: ClassTable, seed: int
) -> dict[str, list[CoverShare]]:
    cover = {}
    for name, trial in trials.items():
        _log.info("Measuring the cover that %s maps.", name)
        cover[name] = cover_shares(survey, load_model(trial.model).predictor, classes, seed)
    return cover


def cover_shares(
    survey: Survey, predictor: Predictor, classes: ClassTable, seed: int
) -> list[CoverShare]:
    """From blocks in a random order, until enough of them have had data."""
    run = predictor.runner("float32")
    blocks = [(scene, part) for scene in survey.scenes for part in scene.grid.window.split(_BLOCK)]
    waiting = (blocks[place] for place in np.random.default_rng(seed).permutation(len(blocks)))

    def count(block: tuple[Scene, Window]) -> Array:
        found = classes_in(*block, predictor, run)
        return np.bincount(found[found != UNLABELLED], minlength=len(classes))

    counts: list[Array] = []
    left = len(blocks)
    while batch := list(islice(waiting, _MOST_BLOCKS - len(counts))):
        counts += [pixels for pixels in in_threads(count, batch) if pixels.any()]
        left -= len(batch)
    sizes = np.sum(counts, 1)
    shares = np.sum(counts, 0) / sizes.sum()
    # The ratio estimator of a cluster sample, corrected for a finite population.
    spread = (counts - np.outer(sizes, shares)).std(0) / sizes.mean()
    errors = spread * np.sqrt(left / len(blocks) / max(1, len(counts) - 1))
    return [
        CoverShare(entry.id, entry.name, float(share), float(error))
        for entry, share, error in zip(classes, shares, errors, strict=True)
    ]
