"""One row of features for each labelled region, with every sensor read on its own grid."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array, Mask
from tussock.grid import Grid, Window, transformer
from tussock.labels.labels import Labels
from tussock.labels.runs import groups
from tussock.layers.cooccurrence import count_pairs, region_texture
from tussock.layers.layer import BandLayer, Layer, TextureLayer
from tussock.layers.summaries import shared_matrices
from tussock.learning.classical.pool import feature_pool
from tussock.learning.fitted_layers import with_constants
from tussock.learning.method import Task
from tussock.progress import track
from tussock.survey.survey import Scene, Survey, pixel_size
from tussock.tiling.threads import in_threads

log = logging.getLogger(__name__)

GridOf = Callable[[Scene, str], Grid]
"""The grid on which a scene's sensor is read."""

_PIECE = 1024
_MOST_AT_ONCE = 64  # regions in one task


@dataclass(frozen=True)
class RegionTable:
    features: tuple[Layer, ...]
    values: Array
    """(regions, features), parallel to `Labels.regions`, with NaN for a missing value."""
    sides: Mapping[str, float]
    """The side of a square as large as the median region, in each sensor's pixels."""


def own_grid(scene: Scene, sensor: str) -> Grid:
    """The sensor's grid, unless the user asked to work at a coarser resolution."""
    grid = scene.sensor_grid(sensor)
    return grid if pixel_ratio(grid, scene.grid) > 0.99 else scene.grid


def pixel_ratio(grid: Grid, working: Grid) -> float:
    """How many of the working grid's pixels lie along one of `grid`'s."""
    return pixel_size(grid) / pixel_size(working)


def region_table(task: Task, grid_of: GridOf) -> RegionTable:
    survey, regions = task.survey, task.labels.regions
    features = with_constants(task, feature_pool(survey, task.layers))
    sensors = bands_by_sensor(survey, features)
    sides = {}
    for sensor in sensors:
        ratios = np.array([pixel_ratio(grid_of(s, sensor), s.grid) for s in survey.scenes])
        sides[sensor] = float(np.median(np.sqrt(regions.pixels) / ratios[regions.scene]))
    features = _with_distances_that_fit(features, sensors, sides)
    readers = [
        _Reader(
            survey,
            task.labels,
            sensor,
            [BandLayer(name=band) for band in bands],
            shared_matrices(features, bands),
            grid_of,
        )
        for sensor, bands in sensors.items()
    ]

    def describe(rows: Array) -> Array:
        means: dict[str, Array] = {}
        textures: dict[str, Array] = {}
        for reader in readers:
            averages, found = map(np.transpose, zip(*map(reader.measure, rows), strict=True))
            means.update(zip((band.name for band in reader.bands), averages, strict=True))
            names = (layer.name for group in reader.textures for layer in group)
            textures.update(zip(names, found, strict=True))
        return np.transpose(
            [
                textures[f.name] if isinstance(f, TextureLayer) else f.compute(means)
                for f in features
            ]
        )

    values = np.empty((len(regions), len(features)), np.float32)
    order = np.lexsort((regions.boxes[:, 0], regions.scene))  # neighbours share cached blocks
    work = np.cumsum(np.maximum(regions.pixels[order], _PIECE**2 // _MOST_AT_ONCE))
    batches = [order[members] for members in groups(work // _PIECE**2)]
    with track("Describing regions", len(regions)) as advance:
        for rows, described in zip(batches, in_threads(describe, batches), strict=True):
            values[rows] = described
            advance(len(rows))
    return RegionTable(features, values, sides)


def bands_by_sensor(survey: Survey, features: Sequence[Layer]) -> dict[str, list[str]]:
    sensors: dict[str, list[str]] = {}
    for band in dict.fromkeys(band for feature in features for band in feature.bands):
        sensors.setdefault(survey.sensor_of(band), []).append(band)
    return sensors


def _with_distances_that_fit(
    features: Sequence[Layer], sensors: Mapping[str, list[str]], sides: Mapping[str, float]
) -> tuple[Layer, ...]:
    """At half the median side, half of the median region's pixels still begin a pair."""
    shortened: dict[Layer, Layer] = {}
    for sensor, bands in sensors.items():
        longest = max(1, int(sides[sensor] / 2 + 1e-6))
        textures = [layer for group in shared_matrices(features, bands) for layer in group]
        if textures and textures[0].distance > longest:
            log.info(
                f"The median region is {sides[sensor]:.1f} pixels wide in {sensor}, so texture "
                f"there is measured at a distance of {longest}, not {textures[0].distance}."
            )
            shortened |= {x: x.model_copy(update={"distance": longest}) for x in textures}
    return tuple(shortened.get(feature, feature) for feature in features)


@dataclass(frozen=True)
class _Reader:
    survey: Survey
    labels: Labels
    sensor: str
    bands: Sequence[BandLayer]
    textures: Sequence[Sequence[TextureLayer]]
    """The sensor's textures, by the matrix that serves them."""
    grid_of: GridOf

    def measure(self, row: int) -> tuple[Array, list[float]]:
        """A region's mean bands and its textures. A large one is read piece by piece."""
        scene = self.survey.scenes[self.labels.regions.scene[row]]
        grid, shared = self.grid_of(scene, self.sensor), self.textures
        bands = [band.name for band in self.bands]
        margin = max((group[0].distance for group in shared), default=0)
        matrices = [np.zeros((4, group[0].levels, group[0].levels), np.int64) for group in shared]
        totals, counts = np.zeros((2, len(bands)))
        for window, inside, reach in self._pieces(row, scene, grid, margin):
            values = scene.read(grid.crop(window), self.bands).values
            values[:, ~inside] = np.nan
            core = values[:, *window.padded(-reach).slices_in(window)]
            totals += np.nansum(core, axis=(1, 2), dtype=np.float64)
            counts += np.isfinite(core).sum(axis=(1, 2))
            for (layer, *_), matrix in zip(shared, matrices, strict=True):
                grey = layer.quantise(dict(zip(bands, values, strict=True)))
                matrix += count_pairs(grey, layer.levels, layer.distance, reach)
        found = zip(shared, map(region_texture, matrices), strict=True)
        textures = [statistics[layer.statistic] for group, statistics in found for layer in group]
        return totals / np.where(counts > 0, counts, np.nan), textures

    def _pieces(
        self, row: int, scene: Scene, grid: Grid, margin: int
    ) -> Iterator[tuple[Window, Mask, int]]:
        """Windows of `grid`, the pixels in each whose centres are in the region, and its margin."""
        box = self.labels.regions.windows[row]
        whole = grid.window_around(scene.grid.crop(box))
        if whole is None:
            return
        pieces = list(whole.split(max(1, int(_PIECE / pixel_ratio(grid, scene.grid)))))
        reach, covered = (margin if len(pieces) > 1 else 0), False
        for window in (piece.padded(reach) for piece in pieces):
            inside = self._inside(row, scene.grid, grid.crop(window))
            if inside.any():
                covered = True
                yield window, inside, reach
        if not covered:  # it falls between the pixels' centres, so it takes the pixel it lies in
            centre = self.labels.regions.x[row], self.labels.regions.y[row]
            col, line = _positions(grid, scene.grid, *centre)
            yield Window(int(line), int(col), 1, 1), np.ones((1, 1), bool), 0

    def _inside(self, row: int, working: Grid, piece: Grid) -> Mask:
        regions = self.labels.regions
        scene, number = regions.scene[row], regions.number[row]
        if same := working.window_of(piece):
            return self.labels.read(scene, same).region(number)
        around = working.window_around(piece)
        box = around and around.intersection(regions.windows[row])
        if box is None:
            return np.zeros(piece.shape, bool)
        lines, cols = np.indices(piece.shape) + 0.5
        cols, lines = _positions(working, piece, *piece.to_map(cols, lines))
        # The frame of False catches every centre that lies beyond the region's box.
        mask = np.pad(self.labels.read(scene, box).region(number), 1)
        lines, cols = lines - box.row + 1, cols - box.col + 1
        return mask[lines.clip(0, box.height + 1), cols.clip(0, box.width + 1)]


def _positions(target: Grid, source: Grid, xs: Array, ys: Array) -> tuple[Array, Array]:
    """The columns and rows of `target` that hold points given in the CRS of `source`."""
    if source.crs and target.crs and source.crs != target.crs:
        xs, ys = transformer(source.crs, target.crs).transform(xs, ys)
    # With an even ratio every centre lies on a pixel border, and must fall the same way each time.
    cols, rows = np.floor(np.array(target.to_pixels(xs, ys)) + 1e-4).astype(np.int64)
    return cols, rows
