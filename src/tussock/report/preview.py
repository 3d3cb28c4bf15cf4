"""A small picture of a scene's imagery, kept by the chunks that map it.

Thinning a mosaic afterwards would decode all of it a second time.
"""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tussock.arrays import Array, Floats
from tussock.grid import Grid, Window
from tussock.layers.layer import BandLayer
from tussock.layers.roles import sensor_roles
from tussock.models.model import band_names
from tussock.models.predictor import Predictor, Tile
from tussock.survey.survey import Scene, Survey, pixel_size

_SIDE = 1600
_MOST_SCENES = 12
_COLOURS = {"True colour": ("red", "green", "blue"), "False colour": ("nir", "red", "green")}


def shown_scenes(count: int) -> list[int]:
    """Spread over a collection, whose first scenes are often neighbours."""
    return np.linspace(0, count - 1, min(count, _MOST_SCENES)).round().astype(int).tolist()


def picture_shape(grid: Grid, scenes: int = 1) -> tuple[int, int]:
    """In pixels that are square on the ground. All the scenes shown share one allowance."""
    side = min(_SIDE, 1.4 * _SIDE / math.sqrt(min(scenes, _MOST_SCENES)))
    across, down = grid.pixel_metres or (1, 1)
    height, width = grid.height * down, grid.width * across
    scale = min(side / max(height, width), 1 / min(across, down))
    return max(1, round(height * scale)), max(1, round(width * scale))


def sampled(start: int, length: int, count: int) -> Array:
    """The pixels under the centres of `count` equal parts of a row or column."""
    return start + ((np.arange(count) + 0.5) * length / count).astype(np.int64)


@dataclass(frozen=True)
class Preview:
    scene: Scene
    shape: tuple[int, int]
    kind: str
    balanced: bool
    """Whether the bands share a scale, as a camera's do and a satellite's raw counts do not."""
    layers: tuple[BandLayer, ...]
    """As red, green and blue, or one as grey."""
    among_inputs: tuple[str, list[int]] | None
    """The model's input group that holds them, and their places in it."""
    folder: Path

    def keep(self, inputs: Tile, context: Window, window: Window) -> dict[Path, bytes]:
        """The file of the picture's part of `window`, from `inputs` that hold `context`."""
        (height, width), grid = self.shape, self.scene.grid
        rows, cols = sampled(0, grid.height, height), sampled(0, grid.width, width)
        top, bottom = np.searchsorted(rows, window.ranges[0])
        left, right = np.searchsorted(cols, window.ranges[1])
        if top == bottom or left == right:
            return {}
        if self.among_inputs:
            group, places = self.among_inputs
            bands = [inputs[group][place] for place in places]
        else:
            bands, context = list(self.read(window)), window
        down, across = rows[top:bottom] - context.row, cols[left:right] - context.col
        file = io.BytesIO()
        np.save(file, [band[down].take(across, 1) for band in bands])
        return {self.folder / f"{top}_{left}.npy": file.getvalue()}

    def read(self, window: Window) -> Floats:
        return self.scene.read(self.scene.grid.crop(window), self.layers).values

    def whole(self) -> Floats:
        """NaN where no chunk had data."""
        values = np.full((len(self.layers), *self.shape), np.nan, np.float32)
        for path in self.folder.glob("[0-9]*.npy"):
            (top, left), part = map(int, path.stem.split("_")), np.load(path)
            values[:, top : top + part.shape[1], left : left + part.shape[2]] = part
        return values


def previews(survey: Survey, predictor: Predictor, folder: Path) -> list[Preview | None]:
    """One for each scene, or None where the report will not show it."""
    kind, bands = _picture_bands(survey, band_names(predictor))
    layers = tuple(BandLayer(name=band) for band in bands)
    holders = (
        (group.name, [group.layers.index(layer) for layer in layers])
        for group in predictor.inputs
        if group.ratio == 1 and all(layer in group.layers for layer in layers)
    )
    among_inputs, count = next(holders, None), len(survey.scenes)
    balanced = kind == "True colour" and all(
        band.sensor.endswith("rgb") or band.unit != "counts"
        for band in survey.bands
        if band.name in bands
    )
    found: list[Preview | None] = [None] * count
    for number in shown_scenes(count):
        scene = survey.scenes[number]
        shape = picture_shape(scene.grid, count)
        found[number] = Preview(
            scene, shape, kind, balanced, layers, among_inputs, folder / str(number)
        )
    return found


def _picture_bands(survey: Survey, used: Sequence[str]) -> tuple[str, list[str]]:
    """The most lifelike bands of the finest sensor that the model reads."""
    sensors = {band.sensor for band in survey.bands if band.name in used}
    bands = [band for band in survey.bands if band.sensor in sensors]
    wavelengths = {band.name: band.wavelength for band in bands if band.wavelength}
    roles = sensor_roles([band.name for band in bands], wavelengths)
    order = sorted(roles, key=lambda sensor: pixel_size(survey.scenes[0].sensor_grid(sensor)))
    for sensor in order:
        for kind, wanted in _COLOURS.items():
            if all(role in roles[sensor] for role in wanted):
                return kind, [roles[sensor][role] for role in wanted]
    names = [band.name for band in bands if band.sensor == order[0] and band.name in used]
    if len(names) < 3:
        return "Grey", names[:1]
    return "False colour", [names[place] for place in sampled(0, len(names), 3)]
