"""A fitted detector, and the novelty of each pixel of a window."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, model_validator

from tussock.arrays import Array, Floats
from tussock.models.feeding import Feed
from tussock.models.novelty.cells import ROUGHNESS_SCALES, describe_cells
from tussock.models.predictor import InputGroup

NOVEL = 50
"""Ground is novel from this value up, on a scale of 0 to 100."""

REACH = 2
"""A cell's novelty depends on the cells this far around it."""

_Number = Annotated[float, Field(gt=-1e30, lt=1e30)]

_BLOCK = 2048  # cells at a time, so that their terms stay in the processor's cache


class Likeness(BaseModel, frozen=True):
    """What labelled ground looks like in some features: a few Gaussians for each class."""

    features: tuple[NonNegativeInt, ...]
    centre: tuple[_Number, ...]
    axes: tuple[tuple[_Number, ...], ...] = Field(min_length=1, max_length=64)
    """From the centred features to their principal components."""
    forms: tuple[tuple[_Number, ...], ...] = Field(min_length=1)
    """Each Gaussian's distance, as the weights of `quadratic_terms` of the components."""

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        count = len(self.axes)
        if {len(self.centre), *map(len, self.axes)} != {len(self.features)} or any(
            len(form) != (count + 1) * (count + 2) // 2 for form in self.forms
        ):
            raise ValueError("its novelty detector cannot be right")
        return self

    def distances(self, values: Floats) -> Floats:
        """To the nearest Gaussian, from (features, cells). NaN where one of its own is."""
        centre, axes, forms = (
            np.array(a, np.float32) for a in (self.centre, self.axes, self.forms)
        )
        found, own = np.empty(values.shape[1], np.float32), list(self.features)
        for start in range(0, len(found), _BLOCK):
            components = axes @ (values[own, start : start + _BLOCK] - centre[:, None])
            found[start : start + _BLOCK] = (forms @ quadratic_terms(components)).min(axis=0)
        return found


class Detector(BaseModel, frozen=True):
    side: Literal[1, 2, 4, 8]
    """Of a cell, in pixels. Cells lie on one lattice for the whole scene."""
    rough: int | None
    """The number of the layer whose roughness counts."""
    together: Likeness
    """Distances are scaled to 0 for typical labelled ground, and 1 at the threshold."""
    apart: tuple[Likeness, ...]
    """One for each sensor, for cells where another has no data."""

    @property
    def margin(self) -> int:
        """How far a feed must reach beyond its window."""
        return (REACH + 1) * self.side - 1

    def suits(self, groups: Sequence[InputGroup]) -> bool:
        """Whether those groups give every feature that it reads."""
        ratios = [group.ratio for group in groups for _ in group.layers]
        sharp = [number for number, ratio in enumerate(ratios) if ratio == 1]
        last = max(max(each.features) for each in (self.together, *self.apart))
        if self.rough is None:
            return last < len(ratios)
        wide = self.side >= 2**ROUGHNESS_SCALES
        return wide and self.rough in sharp and last < len(ratios) + ROUGHNESS_SCALES

    def novelty(self, feed: Feed, groups: Sequence[InputGroup]) -> Array:
        """From 0 to 100, for each pixel of the feed's window."""
        cells = feed.window.aligned(self.side)
        area = cells.padded(REACH * self.side)
        features = describe_cells(feed.inputs, groups, feed.context, area, self.side, self.rough)
        flat = features.reshape(len(features), -1)
        distance = self.together.distances(flat)
        if self.apart and (partly := np.isnan(distance) & ~np.isnan(flat).all(axis=0)).any():
            distance[partly] = np.fmax.reduce([a.distances(flat[:, partly]) for a in self.apart])
        distance = opened(distance.reshape(features.shape[1:]))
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


def opened(distance: Floats) -> Floats:
    """Only what fills three by three cells stands out. `REACH` cells are lost on each side.

    A cell across the border of two classes, or on a stone, is like no class but is no new cover.
    """
    for operation in (np.fmin, np.fmax):
        for _ in range(REACH):
            distance = operation(distance[..., 1:, :], distance[..., :-1, :])
            distance = operation(distance[..., 1:], distance[..., :-1])
    return distance
