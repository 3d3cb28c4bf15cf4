"""Counting how a map agrees with labels, by pixel and by region."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tussock.arrays import UNLABELLED, Array
from tussock.assessment.confusion import Confusion
from tussock.grid import Window
from tussock.labels.labels import Labels
from tussock.progress import track
from tussock.tiling.threads import in_threads


@dataclass(frozen=True, eq=False)
class Tally:
    block_counts: Array
    """A confusion matrix of pixels for each of the labels' blocks."""
    votes: Array
    """A row for each region with a mapped pixel: its number, its class, and its majority."""
    unmapped: int
    """Labelled pixels to which the map gives no class. No score counts them."""

    @property
    def by_pixel(self) -> Confusion:
        return Confusion(self.block_counts.sum(axis=0))

    @property
    def by_region(self) -> Confusion:
        return Confusion.of(self.votes[:, 1], self.votes[:, 2], self.block_counts.shape[1])

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            np.concatenate([self.block_counts, other.block_counts]),
            np.concatenate([self.votes, other.votes]),
            self.unmapped + other.unmapped,
        )


def tally(labels: Labels, predict: Callable[[int, Window], Array]) -> Tally:
    """Score `predict`, which gives the class indices in a window of a scene, or UNLABELLED.

    It is called from several threads.
    """
    classes = len(labels.classes)
    counts = np.zeros((len(labels.blocks), classes, classes), np.int64)
    ballots = np.zeros((len(labels.class_of), classes), np.int64)
    with track("Scoring", len(labels.blocks)) as advance:
        maps = in_threads(lambda block: predict(block.scene, block.window), labels.blocks)
        for index, (block, mapped) in enumerate(zip(labels.blocks, maps, strict=True)):
            found = labels.read(block.scene, block.window)
            predicted = mapped.ravel().astype(np.int64)
            reference = found.classes.ravel()
            scored = (reference != UNLABELLED) & (predicted != UNLABELLED)
            counts[index] = Confusion.of(reference[scored], predicted[scored], classes).counts
            # A pixel votes in each region that holds it, so a covered crown is still scored.
            places, regions = found.runs.positions(block.window)
            pairs = regions.astype(np.int64) * classes + predicted[places]
            np.add.at(ballots.reshape(-1), pairs[scored[places]], 1)
            advance(1)
    number = np.flatnonzero(ballots.any(axis=1))
    votes = np.column_stack([number, labels.class_of[number], ballots[number].argmax(axis=1)])
    return Tally(counts, votes, int(labels.class_pixels.sum() - counts.sum()))
