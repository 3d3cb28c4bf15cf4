"""Where in a patch a network finds its evidence for each class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array, Floats
from tussock.attribution.probe import Patch, Probe
from tussock.grid import Window
from tussock.models.feeding import part_of
from tussock.models.occluding import layers_of, occlude
from tussock.models.predictor import Tile
from tussock.progress import track
from tussock.tiling.threads import in_threads

_MOST_ACROSS, _LEAST_ACROSS = 12, 4


@dataclass(frozen=True, eq=False)
class Place:
    """Its arrays have the patch's shape, and NaN for no data."""

    class_index: int
    patch: Patch
    picture: Floats
    """Red, green and blue if the model reads them, or else its first layer."""
    gradcam: Floats
    occlusion: Floats
    """The fall in the class's score when the window that holds this pixel is hidden."""
    window: int


def explain_places(probe: Probe, patches: Sequence[Patch], passes: int) -> list[Place]:
    """Each class in the patch that holds most of it, in about `passes` runs of the model."""
    from tussock.attribution.gradcam import GradCam  # PyTorch is slow to import

    gradcam, places = GradCam(probe.predictor), []
    pixels = np.array([patch.pixels(probe.class_count) for patch in patches])
    fullest = np.where(pixels.any(axis=0), pixels.argmax(axis=0), -1)
    side = window_side(probe, passes // len(patches))
    for number in np.unique(fullest[fullest >= 0]):
        patch = patches[number]
        tile, valid = probe.read_window(patch.scene, patch.window)
        falls, picture = sliding_occlusion(probe, patch, tile, side), _picture(probe, patch)
        for index in np.flatnonzero(fullest == number).tolist():
            heat = gradcam(tile, patch.classes == index, index)
            heat, fall = (np.where(valid, values, np.nan) for values in (heat, falls[index]))
            places.append(Place(index, patch, picture, heat, fall, side))
    return sorted(places, key=lambda place: place.class_index)


def window_side(probe: Probe, passes: int) -> int:
    """Whole pixels of every input group, so that each loses the same ground."""
    unit = math.lcm(*(group.ratio.numerator for group in probe.groups))
    across = min(max(math.isqrt(passes), _LEAST_ACROSS), _MOST_ACROSS)
    return unit * math.ceil((probe.core + 2 * probe.margin) / across / unit)


def sliding_occlusion(probe: Probe, patch: Patch, tile: Tile, side: int) -> Floats:
    """(classes, height, width), with each window's fall in score on all its pixels."""
    groups, whole = probe.groups, Window(0, 0, *patch.window.shape)
    blank, intact = occlude(tile, groups, probe.means, probe.means), patch.scores(probe.run(tile))

    def fall(window: Window) -> Array:
        if all(np.isnan(part_of(tile[g.name], window, whole, g)).all() for g in groups):
            return intact - intact
        changed = {name: values.copy() for name, values in tile.items()}
        for group in groups:
            hole = part_of(changed[group.name], window, whole, group)
            hole[:] = part_of(blank[group.name], window, whole, group)
        return intact - patch.scores(probe.run(changed))

    falls, windows = np.zeros((probe.class_count, *whole.shape), np.float32), [*whole.split(side)]
    with track("Sliding a window", len(windows)) as advance:
        for window, values in zip(windows, in_threads(fall, windows), strict=True):
            falls[:, *window.slices_in(whole)] = values[:, None, None]
            advance(1)
    return falls


def _picture(probe: Probe, patch: Patch) -> Floats:
    layers = layers_of(probe.predictor)
    colours = [
        layer
        for colour in (".red", ".green", ".blue")
        for layer in [each for each in layers if each.name.endswith(colour)][:1]
    ]
    shown = colours if len(colours) == 3 else layers[:1]
    return patch.scene.read(patch.scene.grid.crop(patch.window), shown).values
