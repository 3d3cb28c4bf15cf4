"""A seeded sample of patches, in which no pixel is scored twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tussock.arrays import UNLABELLED, Array
from tussock.attribution.probe import Patch, Probe
from tussock.grid import Window
from tussock.labels.labels import Labels
from tussock.labels.sampling import draw_pixels
from tussock.models.deciding import decide
from tussock.survey.survey import Survey
from tussock.tiling.threads import in_threads

_LEAST_DRAWS = 12
_TRIES_PER_PATCH = 20
_FAIR_SHARE = 0.25


@dataclass(frozen=True)
class Sample:
    patches: Sequence[Patch]
    covering: int
    """How many of the first patches it takes to show every class."""

    def first(self, count: int) -> Sequence[Patch]:
        """However few are asked for, every class is among them."""
        return self.patches[: max(count, self.covering)]


def labelled_sample(probe: Probe, survey: Survey, labels: Labels, count: int, seed: int) -> Sample:
    """Around labelled pixels, drawn equally from each class. Those the model lacks are left out."""
    random = np.random.default_rng(seed)
    per_class = max(_LEAST_DRAWS, 2 * count // probe.class_count)
    labels = labels.subset(labels.regions.class_index < probe.class_count)
    cells = [
        (scene, row // probe.core, col // probe.core)
        for scene, pixels in enumerate(draw_pixels(labels, per_class, random))
        for row, col in zip(pixels.row.tolist(), pixels.start.tolist(), strict=True)
    ]
    patches = []
    for scene, row, col in dict.fromkeys(cells[index] for index in random.permutation(len(cells))):
        core = Window(row * probe.core, col * probe.core, probe.core, probe.core)
        patches.append(_patch(probe, survey, scene, core, labels.read(scene, core).classes))
    return _covering_first(patches, probe.class_count)


def predicted_sample(probe: Probe, survey: Survey, count: int, seed: int) -> Sample:
    """Anywhere that has data, with the model's own classes in place of labels."""
    random, count = np.random.default_rng(seed), max(_LEAST_DRAWS, count)
    shapes = np.array([scene.grid.shape for scene in survey.scenes])
    areas = shapes.prod(axis=1)
    scenes = random.choice(len(areas), _TRIES_PER_PATCH * count, p=areas / areas.sum())
    cells = np.column_stack([scenes, random.integers(shapes[scenes]) // probe.core])

    def predict(cell: tuple[int, ...]) -> Patch | None:
        scene, row, col = cell
        core = Window(row * probe.core, col * probe.core, probe.core, probe.core)
        window = core.padded(probe.margin)
        tile, covered = probe.read_window(survey.scenes[scene], window)
        inner = core.slices_in(window)
        valid = covered[inner]
        if not valid.any():
            return None
        classes = decide(probe.run(tile)[:, *inner])[0].astype(np.int16)
        return _patch(probe, survey, scene, core, np.where(valid, classes, UNLABELLED))

    found = in_threads(predict, dict.fromkeys(map(tuple, cells.tolist())))
    patches = list(islice(filter(None, found), count))
    return _covering_first(patches, probe.class_count)


def _patch(probe: Probe, survey: Survey, scene: int, core: Window, classes: Array) -> Patch:
    padded = np.pad(classes.astype(np.int16), probe.margin, constant_values=UNLABELLED)
    return Patch(survey.scenes[scene], core.padded(probe.margin), padded)


def _covering_first(patches: Sequence[Patch], class_count: int) -> Sample:
    """A sliver of a class does not count as showing it."""
    pixels = np.array([patch.pixels(class_count) for patch in patches]).reshape(-1, class_count)
    shares = pixels / pixels.max(axis=0, initial=1)
    shares[shares < _FAIR_SHARE] = 0
    covering = []
    while shares.any():
        covering.append(int(shares.sum(axis=1).argmax()))
        shares[:, shares[covering[-1]] > 0] = 0
    order = dict.fromkeys([*covering, *range(len(patches))])
    return Sample([patches[index] for index in order], len(covering))
