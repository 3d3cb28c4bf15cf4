"""Mean IoU on a fixed set of patches around validation labels."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add

import numpy as np

from tussock.arrays import UNLABELLED
from tussock.assessment.confusion import Confusion
from tussock.labels.labels import Labels
from tussock.learning.neural.labelled_patches import LabelledPatches
from tussock.models.predictor import InputGroup
from tussock.networks.network import LOGITS, Outputs
from tussock.survey.survey import Survey
from tussock.training.patches import Batch
from tussock.training.validation import Validation

_MOST_PATCHES = 48


def validation_from(
    survey: Survey, labels: Labels, groups: Sequence[InputGroup], training: LabelledPatches
) -> Validation:
    source = LabelledPatches(survey, labels, groups, side=training.side, balance=0.5)
    random = np.random.default_rng(0)
    count = min(_MOST_PATCHES, 2 * source.epoch_patches + len(labels.classes))
    patches = [training.scaled(source.draw(random)) for _ in range(count)]
    return Validation("validation mean IoU", patches, _mean_iou)


def _mean_iou(results: Iterable[tuple[Outputs, Batch]]) -> float:
    return reduce(add, (_confusion(outputs, batch) for outputs, batch in results)).mean_iou


def _confusion(outputs: Outputs, batch: Batch) -> Confusion:
    labelled = batch.labels != UNLABELLED
    logits = outputs[LOGITS].permute(0, 2, 3, 1)[labelled]
    reference, predicted = batch.labels[labelled].cpu().numpy(), logits.argmax(1).cpu().numpy()
    return Confusion.of(reference, predicted, logits.shape[1])
