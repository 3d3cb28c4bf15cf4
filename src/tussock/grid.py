"""One immutable grid value, and its windows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
import pyproj
from affine import Affine
from rasterio.crs import CRS

from tussock.arrays import Array
from tussock.errors import InputError

# Exports of one flight differ by rounding; closer than this, in pixels, two grids are one.
_SAME_POSITION = 0.01
# Below this distortion a map unit counts as its nominal length, so 0.5 m in UTM stays 0.5.
_NOMINAL_SCALE = 0.01


@dataclass(frozen=True, order=True)
class Window:
    """A rectangle of pixels. It may reach beyond its grid."""

    row: int
    col: int
    height: int
    width: int

    @classmethod
    def around(cls, windows: Sequence["Window"]) -> "Window":
        row, col = min(each.row for each in windows), min(each.col for each in windows)
        bottom = max(each.row + each.height for each in windows)
        return cls(row, col, bottom - row, max(each.col + each.width for each in windows) - col)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """Rows and columns from first to past the last, as rasterio takes a window."""
        return (self.row, self.row + self.height), (self.col, self.col + self.width)

    def padded(self, margin: int) -> "Window":
        return Window(
            self.row - margin, self.col - margin, self.height + 2 * margin, self.width + 2 * margin
        )

    def aligned(self, multiple: int) -> "Window":
        """The smallest window around this one whose edges lie on multiples of `multiple`."""
        row, col = self.row - self.row % multiple, self.col - self.col % multiple
        height, width = self.row + self.height - row, self.col + self.width - col
        return Window(row, col, height + -height % multiple, width + -width % multiple)

    def intersection(self, other: "Window") -> "Window | None":
        row, col = max(self.row, other.row), max(self.col, other.col)
        height = min(self.row + self.height, other.row + other.height) - row
        width = min(self.col + self.width, other.col + other.width) - col
        return Window(row, col, height, width) if height > 0 and width > 0 else None

    def slices_in(self, outer: "Window") -> tuple[slice, slice]:
        """Where this window lies in an array that holds `outer`."""
        row, col = self.row - outer.row, self.col - outer.col
        return slice(row, row + self.height), slice(col, col + self.width)

    def split(self, size: int) -> Iterator["Window"]:
        """Cover this window once, row by row, with windows of at most `size` a side."""
        bottom, right = self.row + self.height, self.col + self.width
        for row in range(self.row, bottom, size):
            for col in range(self.col, right, size):
                yield Window(row, col, min(size, bottom - row), min(size, right - col))


@dataclass(frozen=True)
class Grid:
    """Where pixels lie. Without georeferencing, x is the column and y is the row.

    `crs` is horizontal only, and coordinates are always in x, y order.
    """

    height: int
    width: int
    transform: Affine = Affine.identity()  # noqa: RUF009 (immutable)
    crs: CRS | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def window(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Least x, least y, greatest x, greatest y."""
        xs, ys = self.to_map(np.array([0, self.width] * 2), np.repeat([0, self.height], 2))
        return float(xs.min()), float(ys.min()), float(xs.max()), float(ys.max())

    def to_map(self, cols: Array, rows: Array) -> tuple[Array, Array]:
        """Map coordinates of pixel positions; the first pixel's centre is (0.5, 0.5)."""
        return _apply(self.transform, cols, rows)

    def to_pixels(self, xs: Array, ys: Array) -> tuple[Array, Array]:
        """Columns and rows of map coordinates."""
        return _apply(~self.transform, xs, ys)

    def crop(self, window: Window) -> "Grid":
        a, b, _, d, e, _ = self.transform[:6]
        x, y = self.to_map(np.array(window.col), np.array(window.row))
        return Grid(window.height, window.width, Affine(a, b, float(x), d, e, float(y)), self.crs)

    def coarsened(self, ratio: float | Fraction) -> "Grid":
        """The same ground from the same corner, in pixels `ratio` times as long."""
        return self._rescaled(float(ratio), float(ratio))

    def at_resolution(self, metres: float) -> "Grid":
        """The same ground in square pixels of `metres` on the ground."""
        if self.pixel_metres is None:
            raise InputError(
                f"A resolution of {metres:g} m needs georeferenced images, and these have no "
                "coordinate system. Leave the resolution out, or state the CRS in survey.toml."
            )
        across, down = self.pixel_metres
        return self._rescaled(metres / across, metres / down)

    def _rescaled(self, across: float, down: float) -> "Grid":
        a, b, c, d, e, f = self.transform[:6]
        return Grid(
            max(1, math.ceil(self.height / down - _SAME_POSITION)),
            max(1, math.ceil(self.width / across - _SAME_POSITION)),
            Affine(a * across, b * down, c, d * across, e * down, f),
            self.crs,
        )

    def window_of(self, other: "Grid") -> Window | None:
        """The window that `other` is, if its pixels are this grid's own."""
        if other.crs != self.crs:
            return None
        cols, rows = np.array([0, other.width, 0]), np.array([0, 0, other.height])
        found_cols, found_rows = self.to_pixels(*other.to_map(cols, rows))
        col, row = round(float(found_cols[0])), round(float(found_rows[0]))
        error = max(abs(found_cols - cols - col).max(), abs(found_rows - rows - row).max())
        return Window(row, col, other.height, other.width) if error < _SAME_POSITION else None

    def window_around(self, other: "Grid") -> Window | None:
        """The smallest window that holds `other`, or None where it has no place in this CRS."""
        along = np.linspace(0, 1, 5)
        xs, ys = other.to_map(np.tile(along, 5) * other.width, np.repeat(along, 5) * other.height)
        if self.crs and other.crs and self.crs != other.crs:
            xs, ys = transformer(other.crs, self.crs).transform(xs, ys)
        if not (np.isfinite(xs).all() and np.isfinite(ys).all()):
            return None
        cols, rows = self.to_pixels(xs, ys)
        row, col = (math.floor(values.min() + _SAME_POSITION) for values in (rows, cols))
        bottom, right = (math.ceil(values.max() - _SAME_POSITION) for values in (rows, cols))
        return Window(row, col, max(1, bottom - row), max(1, right - col))

    @cached_property
    def pixel_metres(self) -> tuple[float, float] | None:
        """Ground width and height of the central pixel, or None without a CRS."""
        if self.crs is None:
            return None
        steps = self._ground_steps(np.array([self.width / 2]), np.array([self.height / 2]))
        across, down = (float(np.linalg.norm(step)) for step in steps)
        if not self.crs.is_geographic:
            a, b, _, d, e, _ = self.transform[:6]
            unit = _described(self.crs.wkt).axis_info[0].unit_conversion_factor
            nominal = math.hypot(a, d) * unit, math.hypot(b, e) * unit
            if max(abs(across / nominal[0] - 1), abs(down / nominal[1] - 1)) < _NOMINAL_SCALE:
                return nominal
        return across, down

    @property
    def resolution(self) -> float | None:
        """Side in metres of a square as large as the central pixel, or None without a CRS."""
        return None if self.pixel_metres is None else math.sqrt(math.prod(self.pixel_metres))

    def pixel_areas(self, cols: Array, rows: Array) -> Array:
        """Square metres on the ellipsoid of the pixels centred at these positions."""
        return np.linalg.norm(np.cross(*self._ground_steps(cols, rows)), axis=-1)

    def _ground_steps(self, cols: Array, rows: Array) -> tuple[Array, Array]:
        """Vectors in metres of one step along a row and one down a column."""
        reach = 4  # pixels; a shorter difference drowns in rounding at centimetre resolutions
        cols, rows = np.broadcast_arrays(cols, rows)
        right, left, below, above = _in_space(self.crs.wkt if self.crs else "")(
            *self.to_map(
                np.stack([cols + reach, cols - reach, cols, cols]),
                np.stack([rows, rows, rows + reach, rows - reach]),
            )
        )
        return (right - left) / (2 * reach), (below - above) / (2 * reach)


@lru_cache(maxsize=64)
def _in_space(wkt: str) -> Callable[[Array, Array], Array]:
    """To Earth-centred metres, which have no trouble at the poles or the antimeridian."""
    crs = _described(wkt)
    if crs.geodetic_crs is None or crs.ellipsoid is None:  # a local site grid is flat
        unit = crs.axis_info[0].unit_conversion_factor
        return lambda xs, ys: np.stack([xs, ys, 0 * xs], axis=-1) * unit
    radians = crs.geodetic_crs.axis_info[0].unit_conversion_factor
    major, minor = crs.ellipsoid.semi_major_metre, crs.ellipsoid.semi_minor_metre
    to_angles = transformer(crs, crs.geodetic_crs).transform

    def convert(xs: Array, ys: Array) -> Array:
        lon, lat = np.array(to_angles(xs, ys)) * radians
        normal = major**2 / np.hypot(major * np.cos(lat), minor * np.sin(lat))
        ring, height = normal * np.cos(lat), normal * (minor / major) ** 2 * np.sin(lat)
        return np.stack([ring * np.cos(lon), ring * np.sin(lon), height], axis=-1)

    return convert


@lru_cache(maxsize=64)
def transformer(source: CRS | pyproj.CRS, target: CRS | pyproj.CRS) -> pyproj.Transformer:
    """A transformer that takes and gives x, y, whatever axis order the CRS declares."""
    return pyproj.Transformer.from_crs(source, target, always_xy=True)


@lru_cache(maxsize=64)
def _described(wkt: str) -> pyproj.CRS:
    return pyproj.CRS.from_wkt(wkt)


def _apply(transform: Affine, first: Array, second: Array) -> tuple[Array, Array]:
    a, b, c, d, e, f = transform[:6]
    return a * first + b * second + c, d * first + e * second + f
