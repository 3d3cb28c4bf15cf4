"""The pieces of ground that a report shows, and their layers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import rasterio

from tussock.arrays import UNLABELLED, Array
from tussock.grid import Grid, Window
from tussock.report.compass import Compass
from tussock.report.facts import MapFacts
from tussock.report.label_layers import label_layers
from tussock.report.preview import picture_shape, shown_scenes
from tussock.tiling.threads import in_threads

_CLOSE_UP, _CLOSE_UPS = (480, 720), 2
_TENTH = np.array([min(n // 10, 9) if n <= 100 else UNLABELLED for n in range(256)], np.int8)


@dataclass(frozen=True)
class View:
    title: str
    scene: int
    grid: Grid
    """Of the map, cropped to the view."""
    window: Window
    compass: Compass
    classes: Array
    """Class indices or UNLABELLED, with the rows in the order shown."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.classes.shape[0], self.classes.shape[1]

    @property
    def metres(self) -> float | None:
        """Its width on the ground."""
        return self.grid.pixel_metres[0] * self.grid.width if self.grid.pixel_metres else None


def whole_views(facts: MapFacts) -> list[View]:
    def view(scene: int) -> View:
        each, preview = facts.maps[scene], facts.previews and facts.previews[scene]
        shape = preview.shape if preview else picture_shape(each.grid, len(facts.maps))
        return _view(facts, each.id or "Whole map", scene, each.grid.window, shape)

    return list(in_threads(view, shown_scenes(len(facts.maps))))


def close_ups(facts: MapFacts, whole: View) -> Iterator[View]:
    """Mapped places at the map's own resolution, drawn at random so that they flatter nothing."""
    thinning = np.divide(whole.grid.shape, whole.shape)
    if thinning.min() < 1.5:
        return
    size = np.minimum(_CLOSE_UP, whole.grid.shape)
    corners = np.argwhere(np.ones(np.floor_divide(whole.grid.shape, size))) * size
    mapped = whole.compass.shown(whole.classes) != UNLABELLED
    probes = (((corners + size * part) / thinning).astype(int) for part in np.ndindex(2, 2))
    filled = sum(mapped[*np.minimum(at, np.subtract(whole.shape, 1)).T] for at in probes)
    best = corners[filled == max(1, np.max(filled))]
    for number, corner in enumerate(np.random.default_rng(0).permutation(best)[:_CLOSE_UPS], 1):
        window = Window(*corner.tolist(), *size.tolist())
        shape = picture_shape(whole.grid.crop(window))
        yield _view(facts, f"Close-up {number}", whole.scene, window, shape)


def measured_layers(facts: MapFacts, view: View) -> dict[str, Array]:
    """Confidence, novelty, labels and the split: those that there are."""
    layers = {}
    for name, path in (facts.rasters[view.scene] if facts.rasters else {}).items():
        with rasterio.open(path) as file:
            layers[name] = _TENTH.take(
                file.read(1, window=view.window.ranges, out_shape=view.shape)
            )
    layers |= label_layers(facts, view.scene, view.window, view.shape)
    return {name: view.compass.shown(values) for name, values in layers.items()}


def _view(facts: MapFacts, title: str, scene: int, window: Window, shape: tuple[int, int]) -> View:
    grid = facts.maps[scene].grid.crop(window)
    compass = Compass.of(grid)
    classes = facts.maps[scene].indices(window, facts.classes, shape).astype(np.int16)
    return View(title, scene, grid, window, compass, compass.shown(classes))
