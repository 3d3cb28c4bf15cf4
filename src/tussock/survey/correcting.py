"""Moving sensors onto the reference image, alike in every command."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from affine import Affine

from tussock.errors import InputError
from tussock.grid import Grid, transformer
from tussock.storage.fingerprint import fingerprint
from tussock.survey.combining import Selection
from tussock.survey.parts import Part
from tussock.survey.registration.alignment import Alignment, align, align_by_points
from tussock.survey.settings import Registration
from tussock.tiling.threads import in_threads

_FOR_MATCHING = ("chm", "red", "nir", "green", "blue")
_MOST_BANDS = 3
# The scenes of a collection are mostly cut from mosaics, and too many and too small to match.
_LEAST_SCENE_PIXELS = 1024**2


def check_stated(stated: Registration, parts: Sequence[Part], reference: Part) -> None:
    movable = sorted({sensor for part in parts for sensor in part.sensors} - reference.sensors)
    for sensor in (*stated.shifts, *stated.control_points):
        if sensor not in movable:
            cause = "is the reference image, which never moves"
            raise InputError(
                f"survey.toml moves {sensor}, which "
                f"{cause if sensor in reference.sensors else 'is not among the inputs'}. The "
                f"sensors that can be moved are: {', '.join(movable) or 'none'}."
            )
        if sensor in stated.shifts and sensor in stated.control_points:
            raise InputError(f"survey.toml gives {sensor} a shift and control points. Keep one.")


def find_alignments(
    parts: Sequence[Part], reference: Part, stated: Registration, *, in_collection: bool
) -> dict[str, Alignment]:
    """For each sensor that is in no file of the reference image."""
    found: dict[str, Alignment] = {}
    fixed, unmatched = [part for part in parts if part.sensors & reference.sensors], []
    for sensors in _rigid_groups(parts):
        if sensors & reference.sensors:
            continue
        own = [part for part in parts if part.sensors & sensors]
        grid = own[0].grid
        if shift := next((stated.shifts[s] for s in sorted(sensors) if s in stated.shifts), None):
            alignment = _by_shift(grid, *shift)
        elif pinned := sorted(sensors & stated.control_points.keys()):
            points = np.array(stated.control_points[pinned[0]])
            if grid.crs and reference.grid.crs:
                project = transformer(reference.grid.crs, grid.crs).transform
                points = np.column_stack([*project(*points.T[:2]), *project(*points.T[2:])])
            alignment = align_by_points(points, grid)
        elif own[0].is_series:
            continue
        elif not stated.automatic:
            alignment = Alignment("Not checked: registration is turned off in survey.toml.")
        elif in_collection and math.prod(grid.shape) < _LEAST_SCENE_PIXELS:
            alignment = Alignment("Not checked: the scenes are too small to match.")
        elif any(part.is_unread for part in (*own, *fixed)):
            alignment = Alignment("Checked by every run, and here with --prepare.")
        else:
            unmatched.append((sensors, own))
            continue
        found |= dict.fromkeys(sorted(sensors), alignment)
    if unmatched:
        matches = in_threads(partial(_by_matching, fixed), [own for _, own in unmatched])
        for (sensors, _), alignment in zip(unmatched, matches, strict=True):
            found |= dict.fromkeys(sorted(sensors), alignment)
    return found


def corrected(parts: Sequence[Part], alignments: dict[str, Alignment]) -> list[Part]:
    result = []
    for part in parts:
        sensor = part.bands[0].sensor
        alignment = alignments.get(sensor)
        if alignment and alignment.applied:
            crs = next(other.grid.crs for other in parts if sensor in other.sensors)
            part = part.relocated(_moved(part.grid, alignment.correction, crs))
        result.append(part)
    return result


def _moved(grid: Grid, correction: Affine, crs: object) -> Grid:
    """`correction` is in `crs`, that of the sensor's first file."""
    if grid.crs == crs:
        product = np.reshape(correction[:9], (3, 3)) @ np.reshape(grid.transform[:9], (3, 3))
        return replace(grid, transform=Affine(*product.ravel()[:6].tolist()))
    corners = grid.to_map(np.array([0, grid.width, 0]), np.array([0, 0, grid.height]))
    xs, ys = Grid(1, 1, correction).to_map(*transformer(grid.crs, crs).transform(*corners))
    xs, ys = transformer(crs, grid.crs).transform(xs, ys)
    (a, b), (d, e) = ((at[1:] - at[0]) / (grid.width, grid.height) for at in (xs, ys))
    return replace(grid, transform=Affine(a, b, xs[0], d, e, ys[0]))


def _rigid_groups(parts: Sequence[Part]) -> list[set[str]]:
    """Sensors that share a file move together."""
    groups: list[set[str]] = []
    for part in parts:
        joined = part.sensors.union(*(group for group in groups if group & part.sensors))
        groups = [*(group for group in groups if not group & joined), joined]
    return groups


def _by_matching(fixed: Sequence[Part], own: Sequence[Part]) -> Alignment:
    ours, theirs = _for_matching(fixed), _for_matching(own)
    key = fingerprint([part.key for part in fixed], [part.key for part in own])
    bands = [range(len(selection.channels)) for selection in (ours, theirs)]
    heights = not (own[0].is_image and fixed[0].is_image)
    return align(ours, theirs, key, bands[0], bands[1], heights=heights)


def _for_matching(parts: Sequence[Part]) -> Selection:
    """A few bands that show detail. A terrain model has none of the image's."""
    bands = [
        (band.own_name, (part.source, index))
        for part in parts
        if part.grid.crs == parts[0].grid.crs
        for band, index in zip(part.bands, part.indices, strict=True)
    ]
    channels = [pair for role in _FOR_MATCHING for name, pair in bands if name == role]
    if not channels:
        step = math.ceil(len(bands) / _MOST_BANDS)
        channels = [pair for _, pair in bands[step // 2 :: step]]
    return Selection(tuple(channels[:_MOST_BANDS]))


def _by_shift(grid: Grid, east: float, north: float) -> Alignment:
    a, b, _, d, e, _ = grid.transform[:6]
    sides = math.hypot(a, d), math.hypot(b, e)
    across, down = grid.pixel_metres or sides
    unit = " m" if grid.crs else ""
    return Alignment(
        f"Moved by {east:g}{unit} in x and {north:g}{unit} in y, as survey.toml states.",
        applied=bool(east or north),
        correction=Affine.translation(east / across * sides[0], north / down * sides[1]),
        offset_pixels=math.hypot(east / across, north / down),
        offset_metres=math.hypot(east, north) if grid.crs else None,
    )
