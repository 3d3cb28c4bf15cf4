"""A quick ranking of the sensors, always on labels that the model under test never learned."""

from dataclasses import dataclass, field
from functools import reduce
from operator import add

from tussock.attribution.occlusion import Outcomes, Ranking, try_without
from tussock.attribution.patches import labelled_sample
from tussock.attribution.probe import Probe
from tussock.labels.labels import Labels
from tussock.labels.splits import SplitPlan
from tussock.models.occluding import sensor_layers, training_means
from tussock.models.predictor import Predictor
from tussock.survey.survey import Survey

_WORK = 6e10  # multiply-accumulates, over all folds
_MOST_PATCHES = 60


@dataclass(frozen=True)
class SensorTrials:
    """Pools the folds, since the model that cross-validation delivers has seen every label."""

    survey: Survey
    plan: SplitPlan
    seed: int
    _outcomes: list[Outcomes] = field(default_factory=list)

    def add(self, predictor: Predictor, test: Labels) -> None:
        """`test` is that of one of the plan's splits, whose other side `predictor` learned."""
        sensors, splits = sensor_layers(predictor), self.plan.splits
        train = next(split.train for split in splits if split.test is test)
        if len(sensors) < 2 or not test.class_pixels[: len(train.classes)].any():
            return
        means = training_means(predictor, self.survey, train)
        probe = Probe(predictor, means, len(train.classes))
        count = min(_MOST_PATCHES, probe.passes_within(_WORK) // (1 + len(sensors))) // len(splits)
        patches = labelled_sample(probe, self.survey, test, count, self.seed).first(count)
        parts = [sensors.get(sensor, ()) for sensor in self.survey.sensors]
        self._outcomes.append(try_without(probe, patches, parts))

    def ranking(self, delivered: Predictor) -> Ranking | None:
        sensors = sensor_layers(delivered)
        if len(sensors) < 2 or not self._outcomes:
            return None
        trials = {sensor: self.survey.sensors.index(sensor) for sensor in sensors}
        return reduce(add, self._outcomes).ranking(trials, labelled=True)
