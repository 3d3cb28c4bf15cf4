"""What every reader of polygons and points gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rasterio.crs import CRS

from tussock.arrays import Array, Mask
from tussock.labels.naming import Tag
from tussock.survey.settings import FARTHEST, LabelFile


@dataclass(frozen=True, eq=False)
class Shapes:
    source: str
    """The file, as messages name it."""
    geometries: Array
    tags: Sequence[Tag | None]
    """The class of each geometry, or None where the file gives none."""
    crs: CRS | None = None
    """None means the imagery's own."""
    draft: Mask | None = None
    drawn: bool = False
    """Whether coordinates are the columns and rows of the image."""
    image_name: str | None = None
    image_shape: tuple[int, int] | None = None
    notes: tuple[str, ...] = ()


def drawn_points(numbers: object) -> Array:
    """Rows of x and y. Raises ValueError for numbers that no image or map has."""
    points = np.array(numbers, float).reshape(-1, 2)
    if not (np.abs(points) < FARTHEST).all():
        raise ValueError("a coordinate is not a number, or lies beyond any map")
    return points


def stated_crs(settings: LabelFile) -> CRS | None:
    return CRS.from_user_input(settings.crs) if settings.crs else None
