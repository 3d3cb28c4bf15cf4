"""A seeded sample of labelled pixels, with their layers' values."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tussock.arrays import Array, Floats
from tussock.labels.labels import BLOCK_SIZE, Labels
from tussock.labels.runs import Runs
from tussock.progress import track
from tussock.tiling.threads import in_threads

if TYPE_CHECKING:
    from tussock.layers.layer import Layer
    from tussock.survey.survey import Survey


def sample_pixels(
    survey: "Survey", labels: Labels, layers: "Sequence[Layer]", *, per_class: int, seed: int
) -> tuple[Floats, Array, Array]:
    """Values (pixels, layers), class indices and region numbers of up to `per_class` a class.

    Every pixel of a class is as likely as any other, and none is drawn twice. A value is NaN
    where its layer is undefined, as an index is over a zero denominator.
    """
    tiles = [
        (scene, tile)
        for scene, pixels in enumerate(draw_pixels(labels, per_class, np.random.default_rng(seed)))
        for tile in pixels.tiles(BLOCK_SIZE)
    ]

    def read(located: tuple[int, Runs]) -> tuple[Floats, Array]:
        index, tile = located
        scene, window = survey.scenes[index], tile.window
        rows, cols = tile.row - window.row, tile.start - window.col
        values = scene.read(scene.grid.crop(window), layers).values
        return values[:, rows, cols].T, labels.read(index, window).regions[rows, cols]

    values, regions = [np.empty((0, len(layers)), np.float32)], [np.empty(0, np.int32)]
    with track("Reading labelled pixels", len(tiles)) as advance:
        for tile_values, tile_regions in in_threads(read, tiles):
            values.append(tile_values)
            regions.append(tile_regions)
            advance(1)
    numbers = np.concatenate(regions)
    return np.concatenate(values), labels.class_of[numbers].astype(np.int64), numbers


def draw_pixels(labels: Labels, per_class: int, random: np.random.Generator) -> list[Runs]:
    """For each scene, the drawn pixels as runs of one."""
    runs = Runs.join(labels.class_runs)
    scene = np.repeat(np.arange(len(labels.runs)), [len(each) for each in labels.class_runs])
    order = np.argsort(runs.value, kind="stable")
    runs, scene = runs[order], scene[order]
    totals = labels.class_pixels
    ranks = np.concatenate(
        [
            first + np.sort(random.choice(total, min(total, per_class), replace=False))
            for first, total in zip(np.cumsum(totals) - totals, totals, strict=True)
        ]
    )
    ends = np.cumsum(runs.lengths)
    run = np.searchsorted(ends, ranks, side="right")
    cols = runs.stop[run] - (ends[run] - ranks)
    drawn = Runs.of(runs.row[run], cols, cols + 1)
    return [drawn[scene[run] == index] for index in range(len(labels.runs))]
