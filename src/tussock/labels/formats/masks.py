"""Rasters of labels: class values, with or without a palette, or plain colours."""

import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio
import rasterio.warp
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError
from rasterio.io import DatasetReader

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.labels.classes import CLASSES_TAG, hex_colour
from tussock.labels.grounds import Ground, image_grid, in_pixels
from tussock.labels.layout import Layout, describe_bounds
from tussock.labels.legend import Legend
from tussock.labels.naming import Tag
from tussock.labels.runs import Runs
from tussock.limits import BLOCK_BYTES, check_shape

_EMPTY = np.iinfo(np.int32).min
_BEYOND = _EMPTY + 1  # ground outside the mask, which says nothing about how it marks gaps
_STRIP_PIXELS = 2**22
_WARPED_SIDE = 2048
_MOST_VALUES = 200
_GREY_STEP = 0x010101
_ANY_PLANE = CRS.from_wkt('LOCAL_CS["plane",UNIT["metre",1]]')


def open_mask(path: Path) -> DatasetReader | None:
    """The file as a raster, or None if it is not one."""
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            return rasterio.open(path)
    except RasterioIOError:
        return None


def lay_mask(
    mask: DatasetReader, grounds: Mapping[int, Ground], legend: Legend, crs: CRS | None
) -> Layout:
    _check_kind(mask)
    own = Grid(mask.height, mask.width, mask.transform, crs or mask.crs or None)
    if len(grounds) > 1 and any(map(in_pixels, [own, *(g.grid for g in grounds.values())])):
        raise InputError(
            f"{mask.name} cannot be placed among {len(grounds)} images without georeferencing. "
            "Give a mask for each image, as in --labels 'masks/{id}.png'."
        )
    values: set[int] = set()
    laid = {}
    for scene, ground in grounds.items():
        parts = []
        for runs in _strips(mask, _placed(own, ground, mask.name), ground.grid):
            parts.append(runs)
            values.update(np.unique(runs.value).tolist())
            if len(values) > _MOST_VALUES:
                raise InputError(
                    f"{mask.name} holds over {_MOST_VALUES} different values, so it is an image or "
                    "has smoothed edges. Give a mask with one value or colour for each class."
                )
        if parts:
            laid[scene] = Runs.join(parts)
    ordered = sorted(values)
    tags = [_tag(mask, value, legend) for value in ordered]
    if mask.count >= 3 and all(value % _GREY_STEP == 0 for value in values - {_EMPTY}):
        tags = [
            tag if tag is None or legend.lists(tag) else Tag(id=value // _GREY_STEP)
            for value, tag in zip(ordered, tags, strict=True)
        ]
    labelled = np.array([tag is not None for tag in tags], bool)
    laid = {i: runs.valued(np.searchsorted(ordered, runs.value)) for i, runs in laid.items()}
    laid = {i: runs[labelled[runs.value]] for i, runs in laid.items()}
    return Layout(mask.name, tags, laid, describe_bounds(own.bounds, own.crs), is_mask=True)


def _check_kind(mask: DatasetReader) -> None:
    check_shape(mask.shape, mask.name)
    BLOCK_BYTES.check(math.prod(mask.block_shapes[0]), mask.name)
    if CLASSES_TAG in mask.tags():
        raise InputError(
            f"{mask.name} is a model's map, so a score against it would be inflated. To use a map "
            "as draft labels, make it with --polygons and give its polygons.gpkg."
        )
    if mask.driver == "JPEG" or mask.profile.get("compress") == "jpeg":
        raise InputError(
            f"{mask.name} is compressed as JPEG, which changes values along every edge. "
            "Export the mask again as PNG or as a GeoTIFF without JPEG compression."
        )
    bands = mask.count - (mask.colorinterp[-1] == ColorInterp.alpha)
    if bands != 1 and (bands, mask.dtypes[0]) != (3, "uint8"):
        raise InputError(
            f"{mask.name} has {mask.count} bands of {mask.dtypes[0]}. "
            "A mask needs one band of class values, or three 8-bit bands of colours."
        )


def _placed(own: Grid, ground: Ground, name: str) -> Grid:
    """Where the mask lies. Without georeferencing on both sides, it covers its image."""
    if not in_pixels(own) and not in_pixels(ground.grid):
        return replace(own, crs=own.crs or ground.grid.crs)
    image = image_grid(ground, own.shape)
    if image is None:
        raise InputError(
            f"{name} is {own.width} × {own.height} pixels and its image is {ground.grid.width} × "
            f"{ground.grid.height}. Without georeferencing they must be the same size."
        )
    return image


def _strips(mask: DatasetReader, own: Grid, grid: Grid) -> Iterator[Runs]:
    """The mask's values on `grid`, a bounded piece at a time."""
    same = grid.window_of(own)
    covered = same or grid.window_around(own)
    covered = covered and covered.intersection(grid.window)
    if covered is None:
        return
    if same:
        block = mask.block_shapes[0][0]
        rows = max(_STRIP_PIXELS // covered.width // block, 1) * block
        for row in range(0, covered.height, rows):
            height = min(rows, covered.height - row)
            strip = replace(covered, row=covered.row + row, height=height)
            inside = replace(strip, row=strip.row - same.row, col=strip.col - same.col)
            yield _encode(mask, inside, strip)
        return
    under = own.window_around(grid.crop(covered)) or own.window
    fineness = math.sqrt(math.prod(under.shape) / math.prod(covered.shape))
    for window in covered.split(math.ceil(_WARPED_SIDE / max(fineness, 1))):
        around = own.window_around(grid.crop(window))
        if part := around and around.padded(1).intersection(own.window):
            runs = _encode(mask, part, part)
            values = np.repeat(runs.value, runs.lengths).reshape(part.shape)
            runs = Runs.encode(nearest(values, own.crop(part), grid.crop(window)), window)
            yield runs[runs.value != _BEYOND]


def _encode(mask: DatasetReader, inside: Window, target: Window) -> Runs:
    window = rasterio.windows.Window(inside.col, inside.row, inside.width, inside.height)
    try:
        bands = mask.read(window=window)
        hidden = None
        if MaskFlags.per_dataset in mask.mask_flag_enums[0]:
            hidden = mask.read_masks(1, window=window) == 0
    except RasterioIOError:
        raise InputError(f"{mask.name} is damaged or cut short. Copy or export it again.") from None
    values = bands[0]
    if mask.count >= 3:
        values = values.astype(np.int32) << 16 | bands[1].astype(np.int32) << 8 | bands[2]
    nodata = mask.nodata and mask.nodata * (_GREY_STEP if mask.count >= 3 else 1)
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values) & (values != nodata), values, _EMPTY)
        if (values % 1).any():
            raise InputError(
                f"{mask.name} holds fractions, which are not classes. If it was resampled, "
                "do that again with the nearest neighbour."
            )
    if hidden is not None:
        values = np.where(hidden, _EMPTY, values.astype(np.int32))
    runs = Runs.encode(values, target)
    if nodata is None or not math.isfinite(nodata) or values.dtype.kind == "f":
        return runs
    return runs.valued(
        np.where(runs.value == np.int64(nodata).astype(np.int32), _EMPTY, runs.value)
    )


def nearest(values: Array, source: Grid, target: Grid) -> Array:
    """Integers on another grid, and a large negative one where `source` does not reach."""
    warped = np.full(target.shape, _BEYOND, np.int32)
    rasterio.warp.reproject(
        values,
        warped,
        src_transform=source.transform,
        src_crs=source.crs if target.crs else _ANY_PLANE,
        dst_transform=target.transform,
        dst_crs=target.crs or _ANY_PLANE,
        init_dest_nodata=False,
    )
    return warped


def _tag(mask: DatasetReader, value: int, legend: Legend) -> Tag | None:
    if value == _EMPTY:
        return None
    if mask.count >= 3:
        tag, blank = Tag(colour=f"#{value:06x}"), value == 0xFFFFFF
    else:
        palette = mask.colormap(1) if mask.colorinterp[0] == ColorInterp.palette else {}
        colour = hex_colour(*palette[value][:3]) if value in palette else None
        tag, blank = Tag(id=value, colour=colour), value == 255
    return None if blank and not legend.lists(tag) else tag
