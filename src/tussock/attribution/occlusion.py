"""What a model loses when some of its layers are replaced by their training means."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tussock.arrays import UNLABELLED, Array
from tussock.assessment.confusion import Confusion
from tussock.attribution.probe import Patch, Probe
from tussock.models.predictor import Tile
from tussock.progress import track
from tussock.tiling.threads import in_threads


@dataclass(frozen=True)
class Effect:
    """Falls are from the intact model's figure, and negative where occlusion helps."""

    name: str
    mean_iou_fall: float | None
    """None without labels."""
    probability_fall: float
    """The mean of `class_falls`."""
    class_falls: list[float | None]
    """In each class's mean probability over its own pixels. None if the sample has none."""


@dataclass(frozen=True)
class Ranking:
    effects: list[Effect]
    """The greatest loss first."""
    mean_iou: float | None
    """Of the intact model, on the same pixels."""
    patches: int
    class_pixels: list[int]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Sums over patches, which add across folds. Row 0 is intact, and then one for each trial."""

    probabilities: Array
    confusions: Array
    patches: int

    def __add__(self, other: "Outcomes") -> "Outcomes":
        return Outcomes(
            self.probabilities + other.probabilities,
            self.confusions + other.confusions,
            self.patches + other.patches,
        )

    def ranking(self, trials: Mapping[str, int], *, labelled: bool) -> Ranking:
        """`trials` gives the position of each trial to rank, by its name."""
        pixels = self.confusions[0].sum(axis=1)
        scores = self.probabilities / np.where(pixels, pixels, np.nan)
        falls = scores[0] - scores[1:]
        intact, *ious = (Confusion(counts).mean_iou for counts in self.confusions)
        effects = [
            Effect(
                name,
                intact - ious[trial] if labelled else None,
                float(np.nanmean(falls[trial])),
                np.ma.masked_invalid(falls[trial]).tolist(),
            )
            for name, trial in trials.items()
        ]
        effects.sort(
            key=lambda each: (each.mean_iou_fall or 0, each.probability_fall), reverse=True
        )
        return Ranking(effects, intact if labelled else None, self.patches, pixels.tolist())


def try_without(
    probe: Probe, patches: Sequence[Patch], parts: Sequence[Collection[str]]
) -> Outcomes:
    """One trial for each set of layers in `parts`."""
    count, trials = probe.class_count, [frozenset(layers) for layers in ((), *parts)]

    def measure(task: tuple[Patch, Tile, frozenset[str]]) -> tuple[Array, Array]:
        patch, tile, hidden = task
        probabilities, scored = probe.run(tile, hidden), patch.classes != UNLABELLED
        confusion = Confusion.of(patch.classes[scored], probabilities[:, scored].argmax(0), count)
        return np.nan_to_num(patch.scores(probabilities)) * confusion.support, confusion.counts

    # A sensor of one layer is the same trial as that layer.
    distinct = list(dict.fromkeys(trials))
    sums, confusions = (
        np.zeros((len(distinct), count)),
        np.zeros((len(distinct), count, count), int),
    )
    tiles = zip(patches, map(probe.read, patches), strict=True)
    tasks = ((patch, tile, hidden) for patch, tile in tiles for hidden in distinct)
    with track("Occluding", len(patches) * len(distinct)) as advance:
        for number, (probabilities, counts) in enumerate(in_threads(measure, tasks)):
            sums[number % len(distinct)] += probabilities
            confusions[number % len(distinct)] += counts
            advance(1)
    rows = [distinct.index(trial) for trial in trials]
    return Outcomes(sums[rows], confusions[rows], len(patches))
