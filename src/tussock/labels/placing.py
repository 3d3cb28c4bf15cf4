"""Laying polygons and points on the pixels of each scene."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyproj
import shapely
from rasterio.crs import CRS

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.grid import Grid, transformer
from tussock.labels.formats.shapes import Shapes
from tussock.labels.grounds import Ground, image_grid, in_pixels
from tussock.labels.layout import Layout, describe_bounds
from tussock.labels.runs import Runs
from tussock.labels.scanlines import rasterise
from tussock.phrases import counted

# Labels that claim a coordinate system and span fewer units than this are degrees, not pixels.
_LEAST_SPAN_IN_PIXELS = 5
_BATCH = 2000


def lay_shapes(shapes: Shapes, grounds: Mapping[int, Ground], plot_size: float | None) -> Layout:
    """Rasterise a file on the scenes that it may label, which are keyed by their index."""
    placeless = shapely.is_missing(shapes.geometries) | shapely.is_empty(shapes.geometries)
    nameless = np.array([tag is None for tag in shapes.tags], bool) & ~placeless
    notes = [
        f"Left out of {shapes.source} for having no {lack}: {counted(int(rows.sum()), 'label')}."
        for lack, rows in (("position", placeless), ("class", nameless))
        if rows.any()
    ]
    tags = [None if absent else tag for tag, absent in zip(shapes.tags, placeless, strict=True)]
    if placeless.all():
        return Layout(shapes.source, tags, {}, "nowhere", notes=tuple(notes))
    bounds = tuple(shapely.total_bounds(shapes.geometries))
    grounds = _own_scenes(shapes, grounds)
    runs = _lay(shapes, grounds, plot_size)
    whereabouts = describe_bounds(bounds, shapes.crs)
    if shapes.crs is None and not shapes.drawn and any(g.grid.crs for g in grounds.values()):
        system = "the imagery's coordinate system"
        if not runs and max(map(abs, bounds)) <= 180:
            shapes, system = replace(shapes, crs=CRS.from_epsg(4326)), "longitude and latitude"
            runs = _lay(shapes, grounds, plot_size)
        notes.append(f"The coordinates of {shapes.source} were taken to be in {system}.")
    if not runs:
        swapped = shapely.transform(shapes.geometries, lambda points: points[:, ::-1])
        if _lay(replace(shapes, geometries=swapped), grounds, plot_size):
            whereabouts += ", which would fit with x and y (longitude and latitude) swapped"
    return Layout(
        shapes.source, tags, runs, whereabouts, draft=shapes.draft, notes=(*shapes.notes, *notes)
    )


def _own_scenes(shapes: Shapes, grounds: Mapping[int, Ground]) -> Mapping[int, Ground]:
    """Pixel coordinates fit any image, so among several they must say which is meant."""
    if len(grounds) == 1 or not (shapes.drawn or any(in_pixels(g.grid) for g in grounds.values())):
        return grounds
    named = {i: g for i, g in grounds.items() if shapes.image_name and g.id == shapes.image_name}
    if not named:
        raise InputError(
            f"{shapes.source} cannot be placed among {len(grounds)} images by pixel coordinates. "
            "Give a zone or label file for each image, with {id} as in 'labels/{id}.json', "
            "or name each row's image in a column called image."
        )
    return named


def _lay(shapes: Shapes, grounds: Mapping[int, Ground], plot_size: float | None) -> dict[int, Runs]:
    by_system = defaultdict(list)
    for scene, ground in grounds.items():
        by_system[ground.grid.crs].append(scene)
    laid = {}
    for scenes in by_system.values():
        geometries = on_map(shapes, grounds[scenes[0]])
        tree = shapely.STRtree(geometries)
        for scene in scenes:
            grid = grounds[scene].grid
            half = _half_plot(plot_size, grid)
            reach = grid.crop(grid.window.padded(int(max(half)) + 1))
            near = tree.query(shapely.box(*reach.bounds))
            parts = []
            for batch in np.split(near, range(_BATCH, len(near), _BATCH)):
                local = shapely.transform(geometries[batch], grid.to_pixels, interleaved=False)
                runs = rasterise(_as_plots(local, half) if plot_size else local, grid.window)
                parts.append(runs.valued(batch[runs.value]))
            if len(runs := Runs.join(parts)):
                laid[scene] = runs
    return laid


def on_map(shapes: Shapes, ground: Ground) -> Array:
    """The geometries in the ground's map coordinates, and None for those that have no place."""
    geometries, grid = shapes.geometries, ground.grid
    if shapes.drawn:
        image = image_grid(ground, shapes.image_shape)
        if image is None:
            raise InputError(
                f"{shapes.source} was drawn on an image of {shapes.image_shape} rows and columns, "
                f"but the imagery has {grid.shape}. Give the image that it was drawn on."
            )
        geometries = shapely.transform(geometries, image.to_map, interleaved=False)
        return _projected(geometries, image.crs, grid.crs, shapes.source)
    if in_pixels(grid):
        left, bottom, right, top = shapely.total_bounds(geometries)
        if shapes.crs and max(right - left, top - bottom) < _LEAST_SPAN_IN_PIXELS:
            return np.full(len(geometries), None)
        if bottom + top < 0:  # QGIS shows an image with no georeferencing below the x axis
            return shapely.transform(geometries, lambda points: points * (1, -1))
    return _projected(geometries, shapes.crs, grid.crs, shapes.source)


def _projected(geometries: Array, source: CRS | None, target: CRS | None, file: str) -> Array:
    if not source or not target or source == target:
        return geometries
    try:
        project = transformer(source, target).transform
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"The coordinate system of {file} cannot be related to the imagery's. "
            "Export the labels in the imagery's system, or state their crs in survey.toml."
        ) from None
    moved = shapely.transform(geometries, project, interleaved=False)
    moved[~np.isfinite(shapely.bounds(moved)).all(axis=1)] = None
    return moved


def _half_plot(plot_size: float | None, grid: Grid) -> tuple[float, float]:
    if not plot_size:
        return 0, 0
    if grid.pixel_metres is None:
        raise InputError(
            "--plot-size is in metres, and the imagery has no coordinate system. "
            "Leave it out, or state the imagery's crs in survey.toml."
        )
    across, down = grid.pixel_metres
    return plot_size / across / 2, plot_size / down / 2


def _as_plots(geometries: Array, half: tuple[float, float]) -> Array:
    """Squares in place of points. The points of a multipoint stay one geometry."""
    chosen = np.flatnonzero(shapely.get_dimensions(geometries) == 0)
    centres, owner = shapely.get_coordinates(geometries[chosen], return_index=True)
    if len(chosen):
        squares = shapely.box(*(centres - half).T, *(centres + half).T)
        geometries[chosen] = shapely.multipolygons(squares, indices=owner)
    return geometries
