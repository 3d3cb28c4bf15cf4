"""A source read where it truly lies."""

from collections.abc import Sequence
from dataclasses import replace

from affine import Affine

from tussock.arrays import Floats
from tussock.grid import Grid
from tussock.survey.registration.fitting import apply, corners, fit_affine, reprojected
from tussock.survey.source import Source


class ShiftedSource:
    """Moves the question instead of the image, so values are resampled only once."""

    def __init__(self, source: Source, correction: Affine) -> None:
        self._source, self._undo = source, ~correction
        pixels = corners(source.grid)
        moved = apply(correction, apply(source.grid.transform, pixels))
        self.grid = replace(source.grid, transform=fit_affine(pixels, moved))

    def read(self, grid: Grid, indices: Sequence[int]) -> Floats:
        pixels = corners(grid)
        true = reprojected(apply(grid.transform, pixels), grid, self.grid)
        stored = reprojected(apply(self._undo, true), self.grid, grid)
        return self._source.read(replace(grid, transform=fit_affine(pixels, stored)), indices)
