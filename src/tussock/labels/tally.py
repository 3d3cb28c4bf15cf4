"""Counting how a map agrees with labels, by pixel and by region."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tussock.arrays import UNLABELLED, Array
from tussock.assessment.confusion import Confusion
from tussock.grid import Window
from tussock.labels.blocking import lay_blocks
from tussock.labels.edges import near_another_class
from tussock.labels.labels import Labels
from tussock.progress import track
from tussock.tiling.threads import in_threads

BOUNDARY_PIXELS = 5
"""A pixel is near a boundary if a label of another class lies within so many rows and columns."""


@dataclass(frozen=True, eq=False)
class Detail:
    """What intervals and the accuracy near boundaries need."""

    ballots: Array
    """For each row of the votes, the region's pixels by mapped class."""
    cluster: Array
    """For each row of the votes, its spatial block. No region is divided between two."""
    near_boundaries: Confusion

    def __add__(self, other: "Detail") -> "Detail":
        return Detail(
            np.concatenate([self.ballots, other.ballots]),
            np.concatenate([self.cluster, other.cluster + self.cluster.max(initial=-1) + 1]),
            self.near_boundaries + other.near_boundaries,
        )


@dataclass(frozen=True, eq=False)
class Tally:
    block_counts: Array
    """A confusion matrix of pixels for each of the labels' blocks."""
    votes: Array
    """A row for each region with a mapped pixel: its number, its class, and its majority."""
    unmapped: int
    """Labelled pixels to which the map gives no class. No score counts them."""
    detail: Detail | None = None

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
            self.detail + other.detail if self.detail and other.detail else None,
        )


def tally(labels: Labels, predict: Callable[[int, Window], Array]) -> Tally:
    """Score `predict`, which gives the class indices in a window of a scene, or UNLABELLED.

    It is called from several threads.
    """
    classes = len(labels.classes)
    counts = np.zeros((len(labels.blocks), classes, classes), np.int64)
    ballots = np.zeros((len(labels.class_of), classes), np.int64)
    near = Confusion(np.zeros((classes, classes), np.int64))
    with track("Scoring", len(labels.blocks)) as advance:
        maps = in_threads(lambda block: predict(block.scene, block.window), labels.blocks)
        for index, (block, mapped) in enumerate(zip(labels.blocks, maps, strict=True)):
            around = labels.read(block.scene, block.window.padded(BOUNDARY_PIXELS))
            predicted = mapped.ravel().astype(np.int64)
            reference = around.classes[block.window.slices_in(around.window)].ravel()
            scored = (reference != UNLABELLED) & (predicted != UNLABELLED)
            counts[index] = Confusion.of(reference[scored], predicted[scored], classes).counts
            edge = scored & near_another_class(around.classes, BOUNDARY_PIXELS).ravel()
            near += Confusion.of(reference[edge], predicted[edge], classes)
            # A pixel votes in each region that holds it, so a covered crown is still scored.
            places, regions = around.runs.clipped(block.window).positions(block.window)
            pairs = regions.astype(np.int64) * classes + predicted[places]
            np.add.at(ballots.reshape(-1), pairs[scored[places]], 1)
            advance(1)
    number = np.flatnonzero(ballots.any(axis=1))
    votes = np.column_stack([number, labels.class_of[number], ballots[number].argmax(axis=1)])
    voting = np.searchsorted(labels.regions.number, number)
    cluster = lay_blocks(labels, 1).block[voting] if len(voting) else voting
    unmapped = int(labels.class_pixels.sum() - counts.sum())
    return Tally(counts, votes, unmapped, Detail(ballots[number], cluster, near))
