"""One raster file as a source."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from rasterio.windows import Window as FileWindow

from tussock.arrays import Array, Floats, Mask
from tussock.grid import Grid, Window
from tussock.storage.files import FilePath
from tussock.survey.rasters.handles import borrowed
from tussock.survey.rasters.header import Header, read_header
from tussock.survey.rasters.strips import tiled
from tussock.survey.rasters.validity import PATCH, Validity, either, patches
from tussock.survey.resampling import resample
from tussock.survey.units import Conversion

_WHITE_RUN = 32


@dataclass(frozen=True)
class RasterSource:
    header: Header
    validity: Validity
    conversions: tuple[Conversion, ...]
    """For each band of the file."""

    @property
    def grid(self) -> Grid:
        return self.header.grid

    def read(self, grid: Grid, indices: Sequence[int]) -> Floats:
        values = resample(partial(self._read_window, indices), self.grid, grid, len(indices))
        for band, index in zip(values, indices, strict=True):
            self.conversions[index].apply(band)
        return values

    def _read_window(self, indices: Sequence[int], window: Window) -> Floats:
        rule = self.validity
        if rule.together:
            stored = self._stored(self._data_bands, window)
            missing = rule.missing(stored)
            if list(indices) != self._data_bands:
                stored = stored[[self._data_bands.index(index) for index in indices]]
        else:
            stored = self._stored(indices, window)
            missing = rule.missing(stored)
        if rule.alpha is not None:
            missing = either(missing, self._stored([rule.alpha], window)[0] == 0)
        if rule.mask:
            with borrowed(tiled(self.header)) as dataset:
                missing = either(missing, dataset.read_masks(1, window=_in_file(window)) == 0)
        if rule.black and not stored[0].all() and self.has_black_border:
            missing = either(missing, self._patches_of(0, window))
        if rule.white and stored[0].max() == rule.white and self.has_white_border:
            missing = either(missing, self._patches_of(rule.white, window))
        with np.errstate(over="ignore"):
            values = stored.astype(np.float32, copy=False)
        if missing is not None and missing.any():
            np.copyto(values, np.nan, where=missing)
        return values

    def _stored(self, indices: Sequence[int], window: Window) -> Array:
        with borrowed(tiled(self.header)) as dataset:
            return dataset.read([index + 1 for index in indices], window=_in_file(window))

    @cached_property
    def _data_bands(self) -> list[int]:
        return [index for index in range(len(self.header.bands)) if index != self.validity.alpha]

    def _filled_with(self, value: int | None, window: Window) -> Mask:
        return np.asarray((self._stored(self._data_bands, window) == value).all(axis=0))

    def _patches_of(self, value: int, window: Window) -> Mask:
        around = window.padded(PATCH - 1).intersection(self.grid.window) or window
        return patches(self._filled_with(value, around))[window.slices_in(around)]

    @cached_property
    def has_black_border(self) -> bool:
        """Whether a run of black lies along an edge. Without one, black is shadow or water."""
        height, width = self.grid.shape
        edges = (
            Window(0, 0, 1, width),
            Window(height - 1, 0, 1, width),
            Window(0, 0, height, 1),
            Window(0, width - 1, height, 1),
        )
        for edge in edges:
            black = self._filled_with(0, edge).ravel()
            if (np.convolve(black, np.ones(2 * PATCH)) == 2 * PATCH).any():
                return True
        return False

    @cached_property
    def has_white_border(self) -> bool:
        """Overexposed sand or snow may touch an edge too, but a border always takes a corner."""
        height, width = self.grid.shape
        down, across = min(_WHITE_RUN, height), min(_WHITE_RUN, width)
        runs = [
            *(Window(r, c, 1, across) for r in (0, height - 1) for c in (0, width - across)),
            *(Window(r, c, down, 1) for r in (0, height - down) for c in (0, width - 1)),
        ]
        return any(self._filled_with(self.validity.white, run).all() for run in runs)


def open_raster(path: FilePath) -> RasterSource:
    """A raster as it declares itself: its nodata value or mask band, its scale and offset."""
    header = read_header(Path(path))
    conversions = tuple(Conversion(band.scale, band.offset) for band in header.bands)
    return RasterSource(header, Validity(header.nodata, mask=header.has_mask), conversions)


def _in_file(window: Window) -> FileWindow:
    return FileWindow(window.col, window.row, window.width, window.height)
