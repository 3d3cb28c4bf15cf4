"""A fitted predictor, with everything needed to use it correctly and to say how it was made."""

from dataclasses import dataclass

from pydantic import BaseModel

from tussock.labels.classes import ClassTable
from tussock.models.bands import BandSummary
from tussock.models.gaps import Gaps
from tussock.models.novelty.detector import Detector
from tussock.models.predictor import Predictor, Workload
from tussock.models.sampling import sample_tiles
from tussock.survey.survey import Survey

_SAMPLE_SIDE = 256


class Training(BaseModel, frozen=True):
    method: str
    settings: dict[str, str]
    seed: int
    steps: int | None
    seconds: float
    notes: tuple[str, ...]
    curves: dict[str, list[tuple[int, float]]]


class ModelCard(BaseModel, frozen=True):
    classes: ClassTable
    resolution: float | None
    """Of the working grid, in metres. None if the images had no georeferencing."""
    bands: tuple[BandSummary, ...]
    training: Training
    learned_labels: str
    """Where the training labels lay, as `LearnedLabels` writes it."""
    layer_means: dict[str, float] = {}
    """Each layer's mean in training, which stands in for it when it is occluded."""
    gaps: Gaps | None = None
    """None if it maps only where every sensor has data."""
    novelty: Detector | None = None


@dataclass(frozen=True)
class Model:
    card: ModelCard
    predictor: Predictor

    def __post_init__(self) -> None:
        gaps, novelty = self.card.gaps, self.card.novelty
        sensors = {band.rpartition(".")[0] for band in band_names(self.predictor)}
        if gaps and gaps.pixel_sizes.keys() != sensors:
            raise ValueError("its sensors cannot be right")
        if novelty and not novelty.suits(self.predictor.inputs):
            raise ValueError("its novelty detector cannot be right")


def band_names(predictor: Predictor) -> list[str]:
    layers = (layer for group in predictor.inputs for layer in group.layers)
    return list(dict.fromkeys(band for layer in layers for band in layer.bands))


def workload(predictor: Predictor, survey: Survey) -> Workload:
    tiling = predictor.tiling
    side = tiling.tile or _SAMPLE_SIDE + -_SAMPLE_SIDE % tiling.align
    return Workload(
        pixels=sum(scene.grid.height * scene.grid.width for scene in survey.scenes),
        sample=lambda count: sample_tiles(survey, predictor.inputs, side=side, count=count),
        scenes=len(survey.scenes),
    )
