"""Whether, and by how much, one sensor is moved to fit the reference image."""

import cmath
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from affine import Affine
from numpy.typing import ArrayLike

from tussock.errors import InputError
from tussock.grid import Grid
from tussock.storage.cache import cached_file
from tussock.storage.fingerprint import fingerprint
from tussock.survey.registration.fitting import Motion, apply, corners, fit_affine, reprojected
from tussock.survey.source import Source
from tussock.survey.survey import pixel_size

# In pixels of the coarser image. Below the first, resampling would cost more than it gains.
_NEGLIGIBLE, _LARGEST_OFFSET = 0.5, 40.0
# Images so unlike that a third of the windows find nothing, such as thermal and near infrared,
# have their edges this far apart even when they are in line.
_DOUBTFUL = 3.0
_LARGEST_TURN, _LARGEST_STRETCH = math.radians(5), 0.03
_SMALLEST_OVERLAP = 96**2
_POINT_ERROR = 3.0
_REMEDY = "If it is out of line, give control points in survey.toml."


@dataclass(frozen=True)
class Alignment:
    note: str
    verified: bool = False
    applied: bool = False
    correction: Affine = Affine.identity()  # noqa: RUF009 (immutable)
    """From the moving image's map coordinates to where they truly lie, in its own CRS."""
    offset_pixels: float | None = None
    """The mean offset found, in pixels of the coarser image."""
    offset_metres: float | None = None


def align(
    reference: Source,
    moving: Source,
    key: str,
    reference_bands: Sequence[int] = (0,),
    moving_bands: Sequence[int] = (0,),
    *,
    heights: bool = False,
) -> Alignment:
    """Measure the offset once. `key` is a fingerprint of both sources.

    With `heights`, one of the two holds heights. An image shows the sunlit side and the shadow
    of what stands up, which every window takes for the same offset, so it is only reported.
    """

    def build(path: Path) -> None:
        found = _measure((reference, reference_bands), (moving, moving_bands), heights)
        fields = {**vars(found), "correction": found.correction[:6]}
        path.write_text(json.dumps(fields), encoding="utf-8")

    name = fingerprint(key, list(reference_bands), list(moving_bands), heights)
    fields = json.loads(cached_file(f"alignment/{name}.json", build).read_bytes())
    return Alignment(**{**fields, "correction": Affine(*fields["correction"])})


def _measure(
    reference: tuple[Source, Sequence[int]], moving: tuple[Source, Sequence[int]], heights: bool
) -> Alignment:
    ours, theirs = reference[0].grid, moving[0].grid
    if (ours.crs is None) != (theirs.crs is None):
        return _unverified("only one of the two has a coordinate system")
    finer, coarser = sorted((ours, theirs), key=pixel_size)
    grid = _square(coarser)
    around = grid.window_around(finer)
    overlap = around and around.intersection(grid.window)
    too_few = _unverified("it shares too few pixels with the reference image")
    if overlap is None or overlap.height * overlap.width < _SMALLEST_OVERLAP:
        return too_few

    from tussock.survey.registration.matching import FEWEST_WINDOWS, match, read_patches
    from tussock.survey.registration.patches import sample_windows

    probes = [(source, bands[0]) for source, bands in (reference, moving)]
    windows = sample_windows(grid, overlap, pixel_size(grid) / pixel_size(finer), probes)
    if len(windows) < FEWEST_WINDOWS:
        return too_few
    found = match(read_patches(grid, windows, reference, moving))
    if found.motion is None:
        if found.matched >= FEWEST_WINDOWS:
            return _unverified(f"{found.matched} sample windows disagree on the offset")
        return _unverified(f"{found.matched} of {found.tried} sample windows found a clear match")

    offsets = np.abs(found.motion(found.centres) - found.centres)
    measured = _measured(float(offsets.mean()), grid)
    evidence = f"{len(offsets)} of {found.tried} sample windows agree"
    if offsets.max() < _NEGLIGIBLE or offsets.mean() < 2 * found.scatter:
        return replace(measured, note=f"In line, at {measured.note}, so not moved; {evidence}.")
    if heights:
        cause = f"it seems {measured.note} off, but sunlight and shadows can feign that in heights"
        return replace(measured, note=_unverified(cause).note, verified=False)
    if 3 * len(offsets) <= 2 * found.tried and offsets.max() < _DOUBTFUL:
        cause = f"it seems {measured.note} off, but only {evidence}"
        return replace(measured, note=_unverified(cause).note, verified=False)
    turn, stretch = cmath.phase(found.motion.factor), abs(found.motion.factor) - 1
    if (
        offsets.max() > _LARGEST_OFFSET
        or abs(turn) > _LARGEST_TURN
        or abs(stretch) > _LARGEST_STRETCH
    ):
        note = (
            f"Out of line by {measured.note}, too much to correct unasked, so not moved. Check "
            "its coordinate system, or give a shift or control points in survey.toml."
        )
        return replace(measured, note=note)
    true = corners(grid.crop(overlap)) + complex(overlap.col, overlap.row)
    shown, lying = (
        reprojected(apply(grid.transform, p), grid, theirs) for p in (found.motion(true), true)
    )
    turned = f" and turned by {abs(math.degrees(turn)):.2g}°" if turn else ""
    note = f"Moved by {measured.note}{turned} to fit the reference image; {evidence}."
    return replace(measured, note=note, applied=True, correction=fit_affine(shown, lying))


def align_by_points(points: ArrayLike, grid: Grid) -> Alignment:
    """Fit rows of x, y in the moving image and x, y in the reference, all in `grid`'s CRS.

    One point gives a shift; more give a turn and a scale too, and where four or more call for
    it, a full affine transform.
    """
    rows = np.asarray(points, float)
    if rows.ndim != 2 or rows.shape[1] != 4 or not rows.size or not np.isfinite(rows).all():
        raise InputError(
            "In survey.toml, each control point needs four numbers: its x and y in the image to "
            "move, then its x and y in the reference image."
        )
    grid = _square(grid)
    shown, true = (apply(~grid.transform, rows[:, x] + 1j * rows[:, x + 1]) for x in (0, 2))
    offset = float(np.abs(true - shown).mean())
    fitted = Motion.fit(shown, true).affine
    if len(rows) >= 4 and np.abs(apply(fitted, shown) - true).max() > _POINT_ERROR:
        fitted = fit_affine(shown, true)
    errors = np.abs(apply(fitted, shown) - true)
    if errors.max() > max(_POINT_ERROR, 0.1 * min(offset, 200)) or abs(fitted.determinant) < 1e-9:
        raise InputError(
            f"The control points in survey.toml contradict each other: point "
            f"{errors.argmax() + 1} fits worst, {errors.max():.0f} px off. Check its coordinates, "
            "and spread the points over the image."
        )
    measured = _measured(offset, grid)
    count = "one control point" if len(rows) == 1 else f"{len(rows)} control points"
    fit = f", which fit to {errors.max():.1f} px" if len(rows) > 2 else ""
    true = corners(grid)
    correction = fit_affine(apply(grid.transform, true), apply(grid.transform, apply(fitted, true)))
    note = f"Moved by {measured.note} on {count}{fit}."
    return replace(measured, note=note, applied=True, correction=correction)


def _unverified(cause: str) -> Alignment:
    return Alignment(f"Position unverified, so not moved: {cause}. {_REMEDY}")


def _measured(pixels: float, grid: Grid) -> Alignment:
    """A verified offset, with the distance in words as its note."""
    metres = None if grid.resolution is None else pixels * grid.resolution
    words = f"{pixels:.1f} px" + ("" if metres is None else f" ({metres:.2f} m)")
    return Alignment(words, verified=True, offset_pixels=pixels, offset_metres=metres)


def _square(grid: Grid) -> Grid:
    """A turn is a turn only in square pixels, which those in degrees are not."""
    if grid.pixel_metres and not math.isclose(*grid.pixel_metres, rel_tol=0.01):
        return grid.at_resolution(max(grid.pixel_metres))
    return grid
