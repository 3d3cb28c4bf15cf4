"""The parts of a scene that are computed: heights, and the composites of time series."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median_high

from rasterio.crs import CRS

from tussock.errors import InputError
from tussock.grid import Grid
from tussock.storage.fingerprint import fingerprint
from tussock.survey.combining import Selection
from tussock.survey.exports import Skipped
from tussock.survey.gathering import series_input
from tussock.survey.heights.surfaces import canopy_from_surfaces
from tussock.survey.parts import Part, Pending
from tussock.survey.placing import coordinates_meet
from tussock.survey.rasters.source import open_raster
from tussock.survey.settings import InputFile, Settings
from tussock.survey.source import Source
from tussock.survey.survey import Band

_CLOUD_BANDS = ("dtm", "dsm", "chm")


def common_cells(scenes: Sequence[Sequence[InputFile]]) -> dict[str, float]:
    """For each cloud of a collection, the middle of the cells that its scenes would take alone.

    A cell holds its highest point, so the same canopy is higher and smoother in larger cells.
    """
    if len(scenes) < 2 or not any(scenes):
        return {}
    from tussock.survey.heights.layout import lay_out

    cells: dict[str, list[float]] = defaultdict(list)
    for entries in scenes:
        for sensor, files in _by_sensor(entries).items():
            cells[sensor].append(lay_out([f.path for f in files], _stated_crs(files), None).cell)
    return {sensor: median_high(found) for sensor, found in cells.items()}


def cloud_parts(
    entries: Sequence[InputFile], images: Sequence[Part], cells: Mapping[str, float]
) -> list[Part]:
    """`cells` serve where survey.toml states none."""
    sets = _by_sensor(entries).items()
    return [_cloud_part(sensor, files, images, cells.get(sensor)) for sensor, files in sets]


def _stated_crs(files: Sequence[InputFile]) -> CRS | None:
    return next((CRS.from_user_input(file.crs) for file in files if file.crs), None)


def _by_sensor(entries: Sequence[InputFile]) -> dict[str, list[InputFile]]:
    """The files of each sensor make one cloud."""
    sets: dict[str, list[InputFile]] = defaultdict(list)
    for entry in entries:
        if entry.bands:
            raise InputError(
                f"{entry.path} is a point cloud, which always gives dtm, dsm and chm. Give it "
                "without band names, and choose among them with --layers."
            )
        name = None if entry.name in _CLOUD_BANDS else entry.name
        sensor = entry.sensor or name or "height"
        sets[f"{entry.flight}.{sensor}" if entry.flight else sensor].append(entry)
    return sets


def _cloud_part(
    sensor: str, files: list[InputFile], images: Sequence[Part], cell: float | None
) -> Part:
    from tussock.survey.heights.clouds import cloud_grid  # laspy is slow to import

    paths = tuple(file.path for file in files)
    crs = _stated_crs(files)
    cell = next((file.cell_size for file in files if file.cell_size), cell)
    grid, notes = cloud_grid(paths, crs=crs, resolution=cell), []
    placed = [image for image in images if image.grid.crs]
    if grid.crs is None and placed:
        host = next((image for image in placed if coordinates_meet(grid, image.grid)), None)
        if host is None:
            raise InputError(
                f"{paths[0]} has no coordinate system, and its coordinates lie outside "
                f'{placed[0].paths[0]}. State it in survey.toml, as crs = "EPSG:32633".'
            )
        crs = host.grid.crs
        grid = cloud_grid(paths, crs=crs, resolution=cell)
        notes.append("The point cloud has no CRS; it takes the image's, whose extent it matches.")
    return Part(
        bands=tuple(Band(f"{sensor}.{band}", sensor, "metres") for band in _CLOUD_BANDS),
        indices=tuple(range(len(_CLOUD_BANDS))),
        paths=paths,
        key=fingerprint(paths, crs and crs.wkt, cell),
        content=Pending(grid, partial(_grid_cloud, paths, crs, cell)),
        notes=tuple(notes),
    )


def _grid_cloud(
    paths: Sequence[Path], crs: CRS | None, cell: float | None
) -> tuple[Source, Sequence[str]]:
    from tussock.survey.heights.clouds import cloud_heights

    heights = cloud_heights(paths, crs=crs, resolution=cell)
    return open_raster(heights.path), heights.notes


def without_outranked(
    rasters: Sequence[Part], clouds: Sequence[Part]
) -> tuple[list[Part], list[Skipped]]:
    """LiDAR goes before the surface and terrain models of photogrammetry."""
    given = {band.name for part in clouds for band in part.bands if band.own_name != "chm"}
    outranked = [part for part in rasters if {band.name for band in part.bands} <= given]
    reason = "the point cloud gives the heights"
    skipped = [Skipped(path, reason) for part in outranked for path in part.paths]
    return [part for part in rasters if not any(part is other for other in outranked)], skipped


def canopy_parts(parts: Sequence[Part]) -> list[Part]:
    """Canopy height, for each sensor that has a surface model and no canopy height."""
    owners = {
        band.name: (part, index)
        for part in parts
        for band, index in zip(part.bands, part.indices, strict=True)
    }
    made = []
    for name, (part, index) in owners.items():
        sensor, _, own = name.rpartition(".")
        if own != "dsm" or f"{sensor}.chm" in owners:
            continue
        surface = Selection(((part.source, index),))
        canopy = replace(
            part, bands=(Band(f"{sensor}.chm", sensor, "metres"),), indices=(0,), readings=()
        )
        if terrain := owners.get(f"{sensor}.dtm"):
            ground = Selection(((terrain[0].source, terrain[1]),))
            canopy = replace(
                canopy,
                key=(part.key, terrain[0].key),
                content=canopy_from_surfaces(surface, ground, ""),
                notes=(f"{sensor}.chm is the surface model less the terrain model.",),
            )
        elif part.grid.crs:
            note = (
                f"{sensor}.chm comes from the surface model alone, so it is too low wherever no "
                "bare ground shows. A terrain model or LiDAR is better."
            )
            pending = Pending(
                part.grid, partial(_find_ground, surface, fingerprint(part.key, index))
            )
            canopy = replace(canopy, content=pending, notes=(note,))
        else:
            continue
        made.append(canopy)
    return made


def _find_ground(surface: Source, key: str) -> tuple[Source, Sequence[str]]:
    return canopy_from_surfaces(surface, None, key), ()


def series_parts(
    entries: Sequence[InputFile], within: Grid | None, settings: Settings
) -> list[Part]:
    if not entries:
        return []
    from tussock.survey.series.opening import open_series

    parts = []
    for flight in dict.fromkeys(entry.flight for entry in entries):
        inputs = [series_input(entry) for entry in entries if entry.flight == flight]
        seasons = settings.seasons or None
        for series in open_series(inputs, within=within, year=settings.year, seasons=seasons):
            sensor = f"{flight}.{series.sensor}" if flight else series.sensor
            part = Part(
                bands=tuple(Band(f"{sensor}.{own}", sensor, series.unit) for own in series.bands),
                indices=tuple(range(len(series.bands))),
                paths=series.files,
                key=series.key,
                content=Pending(series.grid, partial(_open_composite, series.composite)),
                notes=tuple(f"{sensor}: {note}" for note in series.notes),
                is_series=True,
            )
            # Only what has been computed can be given another image's georeferencing.
            parts.append(part if series.grid.crs else part.computed())
    return parts


def _open_composite(composite: Callable[[], Path]) -> tuple[Source, Sequence[str]]:
    return open_raster(composite()), ()
