"""Transforms fitted to pairs of points. A point is a complex number, x + iy."""

import cmath
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from affine import Affine

from tussock.arrays import Array, Mask
from tussock.grid import Grid, transformer

_EVIDENT = 3.5  # standard errors


@dataclass(frozen=True)
class Motion:
    """A shift, a turn and a change of scale: z becomes `factor` z + `shift`."""

    factor: complex = 1
    shift: complex = 0

    def __call__(self, points: Array) -> Array:
        return self.factor * points + self.shift

    @classmethod
    def fit(cls, sources: Array, targets: Array) -> "Motion":
        """By least squares. One point gives a shift."""
        spokes = sources - sources.mean()
        spread = np.vdot(spokes, spokes).real
        factor = np.vdot(spokes, targets - targets.mean()) / spread if spread else 1
        return cls(complex(factor), complex(targets.mean() - factor * sources.mean()))

    @property
    def affine(self) -> Affine:
        a, b = self.factor.real, self.factor.imag
        return Affine(a, -b, self.shift.real, b, a, self.shift.imag)


def simplest_fit(sources: Array, targets: Array) -> Motion:
    """A shift, with a turn or a scale only if the points show it: its error grows with distance."""
    factor = Motion.fit(sources, targets).factor
    spokes, goals = sources - sources.mean(), targets - targets.mean()
    variance = np.sum(np.abs(factor * spokes - goals) ** 2) / max(2 * len(sources) - 4, 1)
    error = np.sqrt(variance / np.sum(np.abs(spokes) ** 2))
    stretch, turn = cmath.log(factor).real, cmath.phase(factor)
    factor = cmath.exp(
        complex(*(part * (abs(part) > _EVIDENT * error) for part in (stretch, turn)))
    )
    return Motion(factor, complex(targets.mean() - factor * sources.mean()))


def largest_agreement(sources: Array, targets: Array, tolerance: float) -> Mask:
    """The most points that one motion carries to within `tolerance` of their targets."""
    best = np.zeros(len(sources), bool)
    for pair in map(list, combinations(range(len(sources)), 2)):
        near = np.abs(Motion.fit(sources[pair], targets[pair])(sources) - targets) < 2 * tolerance
        near = np.abs(Motion.fit(sources[near], targets[near])(sources) - targets) < tolerance
        best = max(best, near, key=np.count_nonzero)
    return best


def fit_affine(sources: Array, targets: Array) -> Affine:
    origin, goal = sources.mean(), targets.mean()
    across, down = np.linalg.lstsq(_columns(sources - origin), targets - goal, rcond=None)[0]
    shift = goal - across * origin.real - down * origin.imag
    rows = (across.real, down.real, shift.real, across.imag, down.imag, shift.imag)
    return Affine(*map(float, rows))


def apply(transform: Affine, points: Array) -> Array:
    a, b, c, d, e, f = transform[:6]
    return complex(a, d) * points.real + complex(b, e) * points.imag + complex(c, f)


def corners(grid: Grid) -> Array:
    """Pixel positions of the four corners."""
    return np.array([0, grid.width, 1j * grid.height, grid.width + 1j * grid.height])


def reprojected(points: Array, source: Grid, target: Grid) -> Array:
    """Map coordinates in the CRS of one grid, in that of another."""
    if source.crs == target.crs or not (source.crs and target.crs):
        return points
    xs, ys = transformer(source.crs, target.crs).transform(points.real, points.imag)
    return xs + 1j * ys


def _columns(points: Array) -> Array:
    return np.column_stack([points.real, points.imag])
