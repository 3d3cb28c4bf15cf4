"""Write the height raster of a point cloud, with notes on what was assumed."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tussock.limits import check_shape
from tussock.progress import track
from tussock.survey.heights.canopy import Canopy
from tussock.survey.heights.layout import Layout
from tussock.survey.heights.points import SortedPoints, sort_points
from tussock.survey.heights.rasters import height_raster, write_window
from tussock.tiling.threads import in_threads

BANDS = ("dtm", "dsm", "chm")


def write_heights(layout: Layout, path: Path) -> None:
    """Working files are left beside `path`, since a temporary folder is often held in memory."""
    points = sort_points(layout, path.parent)
    canopy = Canopy(points)
    check_shape(points.layout.grid.shape, f"The height raster of {layout.name}")
    windows, counts = canopy.windows, Counter[str]()
    with (
        height_raster(path, points.layout.grid, BANDS) as file,
        track("Computing canopy height", len(windows)) as advance,
    ):
        results = in_threads(canopy.compute, windows)
        for window, (planes, found) in zip(windows, results, strict=True):
            write_window(file, window, planes)
            counts += found
            advance(1)
        file.update_tags(NOTES=json.dumps(list(_notes(points, canopy, counts))))


def _notes(points: SortedPoints, canopy: Canopy, counts: Counter[str]) -> Iterator[str]:
    layout = points.layout
    yield (
        f"{layout.points:,} points, from pulses about {layout.spacing:.2f} m apart, "
        f"were gridded in cells of {layout.cell:g} m."
    )
    if layout.crs is None:
        yield "The point cloud has no CRS, so its coordinates are taken for metres."
    if feet := [file for file in layout.files if abs(layout.height_unit(file) - 0.3048) < 1e-3]:
        reason = "" if feet[0].height_unit else ", which is assumed from the unit of x and y"
        yield f"Heights were converted to metres from feet{reason}."
    if points.flagged:
        yield f"Points marked as noise or withheld were dropped: {points.flagged:,}."
    if canopy.strays:
        yield f"Isolated points were dropped as noise: {canopy.strays:,}."
    if unclassified := int(points.unclassified.sum()):
        files = len(layout.files)
        which = "the cloud" if unclassified == files else f"{unclassified} of the {files} files"
        yield (
            f"There is no ground class in {which}, so a filter found the ground. "
            "Where none shows through the vegetation, canopy height is too low."
        )
    if counts["ground_at_zero"] > 0.9 * counts["ground"]:
        yield "The ground lies at 0, so the heights were already above ground."
    if counts["extrapolated"]:
        yield (
            f"The ground was extrapolated under points more than {canopy.reach_metres:.0f} m "
            f"from any ground point: {counts['extrapolated']:,}."
        )
