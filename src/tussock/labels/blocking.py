"""Square blocks of ground that fit the labels, and their sharing among the parts of a split."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyproj

from tussock.arrays import Array
from tussock.grid import Grid, transformer
from tussock.labels.footprint import image_of
from tussock.labels.grounds import Place
from tussock.labels.labels import Labels
from tussock.labels.runs import groups

# Enough blocks to share out every class, and few enough that each is large.
_FEWEST_BLOCKS, _MOST_BLOCKS = 10, 30
_BUFFER_SHARE = 0.1
_NARROWEST_BUFFER, _WIDEST_BUFFER = 2, 256  # pixels
_SHRINK = 0.85
# What it costs that a class is missing from a part, beside squared errors of its shares.
_ABSENCE = 0.5
_PASSES = 20


@dataclass(frozen=True, eq=False)
class Blocking:
    block: Array
    """The block of each region, which is where its centre lies."""
    side: float
    buffer: float
    unit: str
    margins: tuple[int, ...]
    """The buffer in each scene's pixels."""


def lay_blocks(labels: Labels, parts: int) -> Blocking:
    """The largest squares of which enough hold labels, whether those are spread or clustered."""
    grids = [place.grid for place in labels.places]
    sizes = [min(grid.pixel_metres or (1.0,)) for grid in grids]
    pixel = min(sizes)
    regions = labels.regions
    frame, points = plane_positions(labels.places, regions.scene, regions.x, regions.y)
    for members in groups(frame):
        points[members] -= points[members].min(axis=0)
    wanted = max(np.clip(len(frame) // 2, _FEWEST_BLOCKS, _MOST_BLOCKS), 2 * parts)
    wanted = min(wanted, _blocks(frame, points, pixel).max() + 1)
    side = max(float(points.max()) * 1.01, pixel)
    while (block := _blocks(frame, points, side)).max() + 1 < wanted:
        side = max(side * _SHRINK, pixel)
    buffer = pixel * int(np.clip(side * _BUFFER_SHARE / pixel, _NARROWEST_BUFFER, _WIDEST_BUFFER))
    margins = tuple(math.ceil(buffer / size - 1e-6) for size in sizes)
    unit = "m" if all(grid.crs for grid in grids) else "px"
    return Blocking(block, side, buffer, unit, margins)


def share_blocks(labels: Labels, block: Array, shares: Sequence[float], seed: int) -> Array:
    """The part of each region, such that each class is divided about as `shares` say.

    Blocks start in random parts, and move while that improves the balance.
    """
    regions = labels.regions
    weights = np.zeros((block.max() + 1, len(labels.classes)))
    class_pixels = np.bincount(regions.class_index, regions.pixels)[regions.class_index]
    weight = regions.pixels / class_pixels + 1 / labels.class_regions[regions.class_index]
    np.add.at(weights, (block, regions.class_index), weight / 2)
    targets = np.array(shares)[:, None]

    def cost(held: Array) -> Array:
        return ((held - targets) ** 2 + _ABSENCE * (held < 1e-9)).sum(axis=1)

    random = np.random.default_rng(seed)
    part = random.choice(len(shares), len(weights), p=shares)
    held = np.array([weights[part == index].sum(axis=0) for index in range(len(shares))])
    for _ in range(_PASSES):
        before = part.copy()
        for index in random.permutation(len(weights)):
            held[part[index]] -= weights[index]
            part[index] = np.argmin(cost(held + weights[index]) - cost(held))
            held[part[index]] += weights[index]
        if (part == before).all():
            break
    return part[block]


def _blocks(frame: Array, points: Array, side: float) -> Array:
    block = frame
    for cells in (points // side).astype(np.int64).T:
        block = np.unique(block * (cells.max() + 1) + cells, return_inverse=True)[1]
    return block


def plane_positions(
    places: Sequence[Place], scene: Array, x: Array, y: Array
) -> tuple[Array, Array]:
    """A number for each set of coordinates, and map coordinates as metres or pixels in it."""
    frame, points = np.zeros(len(scene), np.int64), np.column_stack([x, y])
    frames: dict[str | None, int] = {}
    first = next((place.grid for place in places if place.grid.crs), None)
    plane = _local_plane(first) if first else None
    for members in groups(scene):
        place = places[scene[members[0]]]
        frame[members] = frames.setdefault(image_of(place), len(frames))
        if place.grid.crs is None:
            points[members] /= math.sqrt(abs(place.grid.transform.determinant))
        elif plane:
            to_plane = transformer(place.grid.crs, plane)
            points[members] = np.column_stack(to_plane.transform(*points[members].T))
    return frame, points


def _local_plane(grid: Grid) -> pyproj.CRS | None:
    """True metres around a grid, in which any place on Earth has coordinates."""
    geodetic = pyproj.CRS.from_user_input(grid.crs).geodetic_crs
    if geodetic is None:  # a site grid is a plane already
        return None
    lon, lat = transformer(grid.crs, geodetic).transform(grid.transform.c, grid.transform.f)
    return pyproj.CRS(proj="aeqd", lon_0=lon, lat_0=lat, ellps="WGS84")
