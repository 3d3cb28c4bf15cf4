"""What the dual-branch paper reports besides scores: each coarse sensor's worth, and the cost."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tussock.learning.catalogue import DUAL_BRANCH
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.network.size import FrameCost, frame_cost
from tussock.models.occluding import Occluded, sensor_layers
from tussock.models.storing import load_model
from tussock.workflows.comparison.trials import Arena, Trial
from tussock.workflows.steps.scoring import score_predictor

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Removal:
    """Scores on the validation labels. The model is not trained again without the sensor."""

    method: str
    masked_with_training_means: str
    """A sensor, or `nothing`."""
    validation_overall_accuracy: float
    validation_mean_iou: float
    validation_macro_f1: float


def study_branches(
    arena: Arena, trials: Mapping[str, Trial]
) -> tuple[list[Removal], dict[str, FrameCost]]:
    """Both are empty unless some of the trials are of dual-branch methods."""
    removals: list[Removal] = []
    frames = {}
    for name, trial in trials.items():
        if trial.record.training.method not in DUAL_BRANCH:
            continue
        from tussock.learning.neural.dual.segmenting import PAPER_SIDE, whole_side

        _log.info("Timing %s, and masking any coarse sensors.", name)
        model = load_model(trial.model)
        predictor = model.predictor
        assert isinstance(predictor, NetworkPredictor)
        frames[name] = frame_cost(predictor, whole_side(PAPER_SIDE, predictor.inputs[-1].ratio))
        if len(predictor.inputs) > 1:
            removals += _removals(name, predictor, model.card.layer_means, arena)
    return removals, frames


def _removals(
    name: str, predictor: NetworkPredictor, means: Mapping[str, float], arena: Arena
) -> Iterator[Removal]:
    fine = {layer.name for layer in predictor.inputs[0].layers}
    sensors = sensor_layers(predictor)
    for sensor, layers in [("nothing", []), *sensors.items()]:
        if fine.isdisjoint(layers):
            masked = Occluded(predictor, means, layers)
            scores = score_predictor(arena.survey, masked, arena.validation).by_pixel
            yield Removal(name, sensor, scores.overall_accuracy, scores.mean_iou, scores.macro_f1)
