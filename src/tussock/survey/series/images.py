"""One band of one date, and reading it onto the grid of its series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import numpy as np
from rasterio.crs import CRS
from rasterio.warp import reproject

from tussock.arrays import Floats, Mask
from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.survey.rasters.handles import RasterFile, borrowed
from tussock.survey.units import Encoding, StoredUnit

POLARISATIONS = ("vv", "vh", "hh", "hv")
_REMEMBERED_MASKS = 32  # red and NIR ask for the same ones in turn
_CONTEXT = 16  # pixels kept around the mapped area, for resampling and for networks' margins


@dataclass(frozen=True)
class Image:
    band: str
    date: datetime
    file: RasterFile
    grid: Grid
    index: int = 1
    sensor: str | None = None
    scale: float | None = None
    offset: float | None = None
    missing: tuple[float, ...] = ()
    """Stored values that mean no data, besides those that the file declares."""
    unit: StoredUnit | None = None
    clear: tuple[int, ...] = ()
    masks: tuple["Image", ...] = ()
    from_product: bool = False
    alone: bool = False
    """Of the only day given, so an image rather than a series."""

    @property
    def path(self) -> Path:
        return self.file.path


def common_grid(images: Sequence[Image], within: Grid | None) -> Grid:
    """The pixels of the finest image, over all the images, cut down to the mapped area."""
    grids = {part.grid: part for image in images for part in (image, *image.masks)}
    if len({grid.crs is None for grid in grids}) > 1:
        path = next(image.path for grid, image in grids.items() if grid.crs is None)
        raise InputError(
            f"{path} has no coordinate system, though other files of its series do. Export it "
            "again with one, or state its crs in survey.toml."
        )
    own = list(dict.fromkeys(image.grid for image in images))
    finest = min(own, key=lambda grid: float(f"{grid.resolution or grid.transform.a:.2g}"))
    windows = [window for grid in own if (window := finest.window_around(grid))]
    row, col = min(w.row for w in windows), min(w.col for w in windows)
    bottom, right = max(w.row + w.height for w in windows), max(w.col + w.width for w in windows)
    whole = Window(row, col, bottom - row, right - col)
    if within is None or (within.crs is None) != (finest.crs is None):
        return finest.crop(whole)
    wanted = finest.window_around(within)
    if wanted is None or not any(wanted.intersection(window) for window in windows):
        raise InputError(
            f"{images[0].path} and the rest of its series do not overlap the other images. Check "
            "that they show the same site, and that each has the right coordinate system."
        )
    return finest.crop(wanted.padded(_CONTEXT).intersection(whole) or whole)


class ImageReader:
    """Reads by the nearest pixel, so that neither clouds nor mask values are ever blended."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._clear = lru_cache(maxsize=_REMEMBERED_MASKS)(self._clear_view)

    def stored(self, image: Image, window: Window, *, masked: bool = True) -> Floats:
        """The numbers in the file, with NaN outside it and, if `masked`, for no data."""
        target = self.grid.crop(window)
        values = np.full(window.shape, np.nan, np.float32)
        same = image.grid.window_of(target)
        around = same or image.grid.window_around(target)
        part = around and around.intersection(image.grid.window)
        if part is None:
            return values
        rows, cols = part.slices_in(image.grid.window)
        with borrowed(image.file) as dataset:
            place = (rows.start, rows.stop), (cols.start, cols.stop)
            cells = dataset.read(image.index, window=place, masked=masked)
        found = np.ma.filled(cells.astype(np.float32), np.nan)
        found[np.isinf(found) | np.isin(found, np.array(image.missing, np.float32))] = np.nan
        if same:
            values[part.slices_in(same)] = found
            return values
        plane = CRS.from_epsg(3857)  # any one CRS serves for grids that have none
        reproject(
            found,
            values,
            src_transform=image.grid.crop(part).transform,
            src_crs=image.grid.crs or plane,
            dst_transform=target.transform,
            dst_crs=target.crs or plane,
            dst_nodata=np.nan,
        )
        return values

    def _clear_view(self, masks: tuple[Image, ...], window: Window) -> Mask:
        # Masks often declare 0 as no data, although it is their value for a clear sky.
        return clear_of(masks, [self.stored(mask, window, masked=False) for mask in masks])

    def read(self, image: Image, window: Window) -> Floats:
        """Values in working units, with NaN for no data and under clouds."""
        if not image.masks:
            return to_working_units(self.stored(image, window), image)
        clear = self._clear(image.masks, window)
        if not clear.any():
            return np.full(window.shape, np.nan, np.float32)
        return np.where(clear, self.read(replace(image, masks=()), window), np.float32("nan"))


def clear_of(masks: Sequence[Image], values: Sequence[Floats]) -> Mask:
    """Where some mask of a day reaches, and all that do call the view clear."""
    reached = ~np.isnan(values)
    clear = [np.isin(classes, mask.clear) for mask, classes in zip(masks, values, strict=True)]
    return np.asarray(reached.any(axis=0) & (clear | ~reached).all(axis=0))


def to_working_units(stored: Floats, image: Image) -> Floats:
    values = stored.copy()
    Encoding(image.unit or "counts", "", image.scale or 1, image.offset or 0).conversion.apply(
        values
    )
    if image.band == "ndvi":
        values[np.abs(values) > 1.001] = np.nan
    return values
