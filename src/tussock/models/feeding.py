"""Feed any window of a scene to any predictor, with the same result however the scene is cut."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from tussock.arrays import Floats, Mask
from tussock.grid import Window
from tussock.models.blending import blend, fixed_tiles
from tussock.models.predictor import InputGroup, Predictor, Runner, Tile, Tiling
from tussock.models.shared_tiles import SharedTiles
from tussock.models.withholding import withheld_from
from tussock.survey.survey import Scene

_CHUNK_VALUES = 20 << 20


@dataclass(frozen=True)
class Feed:
    """What was read in order to map `window`. Its arrays hold `context`."""

    scene: Scene
    window: Window
    context: Window
    inputs: Tile
    covered: Mapping[str, Mask]
    """Where each sensor has data. One that is withheld is not among them."""

    @property
    def inner(self) -> tuple[slice, slice]:
        return self.window.slices_in(self.context)

    @cached_property
    def complete(self) -> Mask:
        """Where in the window every sensor has data."""
        return np.logical_and.reduce([mask[self.inner] for mask in self.covered.values()])

    @cached_property
    def touched(self) -> Mask:
        """Where in the window any sensor has data."""
        return np.logical_or.reduce([mask[self.inner] for mask in self.covered.values()])


@dataclass(frozen=True)
class Prediction:
    outputs: Tile
    """Empty if no pixel is valid."""
    valid: Mask
    """Where every sensor has data."""


def chunk_side(predictor: Predictor, classes: int) -> int:
    """As large as memory allows, since every chunk repeats some of its neighbours' work."""
    tiling = predictor.tiling
    planes = classes + sum(map(len, predictor.outputs.values()))
    planes += sum(int(len(group.layers) / group.ratio**2) for group in predictor.inputs)
    if tiling.tile is None:
        return next((side for side in (1024, 512) if planes * side**2 <= _CHUNK_VALUES), 256)
    step = tiling.tile - tiling.overlap
    return step * max(1, math.isqrt(_CHUNK_VALUES // planes) // step)


def predict_window(
    scene: Scene,
    window: Window,
    predictor: Predictor,
    run: Runner,
    shared: SharedTiles | None = None,
) -> Prediction:
    """With `shared`, windows that cover the scene once run each fixed tile only once."""
    feed = read_feed(scene, window, predictor)
    outputs = run_feed(feed, feed.complete, predictor, run, shared) if feed.complete.any() else {}
    return Prediction(outputs, feed.complete)


def read_feed(scene: Scene, window: Window, predictor: Predictor, margin: int = 0) -> Feed:
    """All that the predictor needs, and at least `margin` pixels around the window."""
    tiles = _tiles(window, predictor.tiling, scene.grid.window)
    context = Window.around([*tiles, window.padded(margin).aligned(predictor.tiling.align)])
    return Feed(scene, window, context, *_read_by_sensor(scene, context, predictor.inputs))


def run_feed(
    feed: Feed, wanted: Mask, predictor: Predictor, run: Runner, shared: SharedTiles | None = None
) -> Tile:
    """The outputs in the feed's window, sound where `wanted`. The feed may be overwritten."""
    groups, tiling, scene, window = predictor.inputs, predictor.tiling, feed.scene, feed.window
    tiles = _tiles(window, tiling, scene.grid.window)
    context = Window.around(tiles)
    inputs = {
        group.name: np.ascontiguousarray(
            part_of(feed.inputs[group.name], context, feed.context, group)
        )
        for group in groups
    }
    if tiling.mirror:
        for group in groups:
            mirror_beyond(scene.grid.window, inputs[group.name], context, group)
    if tiling.tile is None:
        inner = window.slices_in(context)
        return {name: values[:, *inner] for name, values in run(inputs).items()}
    claim = shared.claims(scene, window) if shared else None
    return blend(window, wanted, tiles, tiling, run, partial(_cut, inputs, context, groups), claim)


def run_in_tiles(inputs: Tile, predictor: Predictor, run: Runner) -> Tile:
    """Blend a predictor over inputs in memory, which its fixed tiles must cover exactly."""
    groups, tiling = predictor.inputs, predictor.tiling
    valid = ~np.all(np.isnan(inputs[groups[0].name]), axis=0)
    whole = Window(0, 0, *valid.shape)
    tiles = _tiles(whole, tiling, whole)
    return blend(whole, valid, tiles, tiling, run, partial(_cut, inputs, whole, groups))


def read_groups(
    scene: Scene, window: Window, groups: Sequence[InputGroup]
) -> tuple[dict[str, Floats], list[Mask]]:
    """Each group's values on its own grid, and each sensor's validity on the working grid."""
    inputs, covered = _read_by_sensor(scene, window, groups)
    return inputs, list(covered.values())


def _read_by_sensor(
    scene: Scene, window: Window, groups: Sequence[InputGroup]
) -> tuple[dict[str, Floats], dict[str, Mask]]:
    grid, withheld = scene.grid.crop(window), withheld_from(scene)
    inputs: dict[str, Floats] = {}
    covered: dict[str, Mask] = {}
    for group in groups:
        pixels = scene.read(grid.coarsened(group.ratio), group.layers)
        inputs[group.name] = pixels.values
        for sensor, mask in pixels.valid.items():
            if sensor in withheld:
                continue
            if group.ratio != 1:
                rows, cols = (((np.arange(n) + 0.5) / float(group.ratio)) for n in grid.shape)
                mask = mask[rows.astype(int)][:, cols.astype(int)]
            covered[sensor] = covered[sensor] & mask if sensor in covered else mask
    return inputs, covered


def mirror_beyond(extent: Window, values: Floats, window: Window, group: InputGroup) -> None:
    """Fill the part of a group's array, which holds `window`, that lies outside `extent`."""
    inside = window.intersection(extent)
    if inside is None or inside == window:
        return
    known = part_of(values, inside, window, group)
    before = (int(span.start / group.ratio) for span in inside.slices_in(window))
    sizes = zip(before, values.shape[1:], known.shape[1:], strict=True)
    margins = [(start, whole - start - length) for start, whole, length in sizes]
    values[:] = np.pad(known, [(0, 0), *margins], "symmetric")


def part_of(values: Floats, part: Window, whole: Window, group: InputGroup) -> Floats:
    """The pixels of a group's array, which holds `whole`, that cover `part`."""
    rows, cols = (
        slice(int(span.start / group.ratio), int(span.stop / group.ratio))
        for span in part.slices_in(whole)
    )
    return values[:, rows, cols]


def _tiles(window: Window, tiling: Tiling, extent: Window) -> list[Window]:
    if tiling.tile is None:
        return [window.padded(tiling.margin).aligned(tiling.align)]
    return fixed_tiles(window, tiling.tile, tiling.overlap, extent)


def _cut(inputs: Tile, whole: Window, groups: Sequence[InputGroup], part: Window) -> Tile:
    return {g.name: part_of(inputs[g.name], part, whole, g).copy() for g in groups}
