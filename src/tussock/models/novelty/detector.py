"""A fitted detector, and the novelty of each pixel of a window."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from tussock.arrays import Array, Floats
from tussock.models.feeding import Feed
from tussock.models.novelty.cells import describe_cells
from tussock.models.predictor import InputGroup

NOVEL = 50
"""Ground is novel from this value up, on a scale of 0 to 100."""

_BLOCK = 4096  # cells at a time, so that their terms stay in the processor's cache


class Likeness(BaseModel, frozen=True):
    """What labelled ground looks like to one sensor: a few Gaussians for each class.

    Each sensor has its own, so that the others still serve where one has no data.
    """

    features: tuple[int, ...]
    centre: tuple[float, ...]
    axes: tuple[tuple[float, ...], ...]
    """From the centred features to their principal components."""
    forms: tuple[tuple[float, ...], ...] = Field(min_length=1)
    """Each Gaussian's distance, as the weights of `quadratic_terms` of the components."""

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        self.distances(np.zeros((len(self.features), 1), np.float32))
        return self

    def distances(self, values: Floats) -> Floats:
        """To the nearest Gaussian, from (its features, cells). NaN where any is."""
        centre, axes, forms = (
            np.array(a, np.float32) for a in (self.centre, self.axes, self.forms)
        )
        found = np.empty(values.shape[1], np.float32)
        for start in range(0, len(found), _BLOCK):
            components = axes @ (values[:, start : start + _BLOCK] - centre[:, None])
            found[start : start + _BLOCK] = (forms @ quadratic_terms(components)).min(axis=0)
        return found


class Detector(BaseModel, frozen=True):
    side: Literal[1, 2, 4, 8]
    """Of a cell, in pixels. Cells lie on one lattice for the whole scene."""
    rough: int | None
    """The number of the layer whose roughness counts."""
    sensors: tuple[Likeness, ...] = Field(min_length=1)
    """Their distances are scaled to 0 for typical labelled ground, and 1 at the threshold."""

    @property
    def margin(self) -> int:
        """How far a feed must reach beyond its window."""
        return 2 * self.side

    def novelty(self, feed: Feed, groups: Sequence[InputGroup]) -> Array:
        """From 0 to 100, for each pixel of the feed's window."""
        cells = feed.window.aligned(self.side)
        area = cells.padded(self.side)
        features = describe_cells(feed.inputs, groups, feed.context, area, self.side, self.rough)
        flat = features.reshape(len(features), -1)
        with np.errstate(invalid="ignore", over="ignore"):
            each = [sensor.distances(flat[list(sensor.features)]) for sensor in self.sensors]
        distance = _opened(np.fmax.reduce(each).reshape(features.shape[1:]))
        values = (100 - 100 / (1 + np.fmax(distance, 0))).astype(np.uint8)
        if self.side > 1:
            values = values.repeat(self.side, axis=1).repeat(self.side, axis=0)
        return values[feed.window.slices_in(cells)]


def quadratic_terms(components: Floats) -> Floats:
    """The products of the pairs in the upper triangle, row by row, of the components and 1."""
    count, cells = components.shape
    whole = np.vstack([components, np.ones((1, cells), components.dtype)])
    terms, start = np.empty(((count + 1) * (count + 2) // 2, cells), components.dtype), 0
    for row in range(count + 1):
        np.multiply(whole[row], whole[row:], out=terms[start : start + count + 1 - row])
        start += count + 1 - row
    return terms


def _opened(distance: Floats) -> Floats:
    """Only what fills two by two cells stands out, and the outermost cells are dropped.

    A cell across the border of two classes is like neither, but is nothing new.
    """
    for operation in (np.fmin, np.fmax):
        distance = operation(distance[1:], distance[:-1])
        distance = operation(distance[:, 1:], distance[:, :-1])
    return distance
