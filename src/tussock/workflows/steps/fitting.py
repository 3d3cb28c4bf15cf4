"""Fit a method on each part of a split, and record how the delivered model was made."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from pathlib import Path

from tussock.labels.labels import Labels
from tussock.labels.learned import LearnedLabels
from tussock.labels.splits import SplitPlan
from tussock.labels.tally import Tally
from tussock.learning.catalogue import family_of, load_method
from tussock.learning.method import Fit, Task
from tussock.models.bands import summarise_bands
from tussock.models.gaps import measure_gaps
from tussock.models.model import Model, ModelCard, Training, band_names
from tussock.models.novelty.fitting import fit_detector
from tussock.models.occluding import training_means
from tussock.models.predictor import Predictor, predictor_digest
from tussock.storage.fingerprint import fingerprint
from tussock.survey.survey import Survey
from tussock.training.budget import Budget
from tussock.workflows.steps.applying import resolution_of
from tussock.workflows.steps.options import FitOptions

_log = logging.getLogger(__name__)

# Of a fit's time, what is left after training for scoring it, or else only for saving it.
_SCORING_SHARE, _SAVING_SHARE = 0.1, 0.01
# Seconds for each sensor, to fit novelty and to measure gaps, and the most of a budget for that.
_MEASURING_SECONDS, _MOST_MEASURING_SHARE = 0.6, 0.1


@dataclass(frozen=True)
class Trained:
    model: Model
    folds: Tally | None
    """The pooled scores of cross-validation. A single holdout is scored by the caller."""


def fit_plan(
    survey: Survey,
    plan: SplitPlan,
    options: FitOptions,
    *,
    started: float,
    work: Path,
    score: Callable[[Predictor, Labels], Tally],
    start: Model | None = None,
) -> Trained:
    """`started` is when the budget began to run. Checkpoints go in `work`."""
    folds = plan.splits if plan.description.kind == "folds" else ()
    budget = _budget(plan, options, started)
    method = load_method(options.method)
    task = Task(survey, plan.final, options.layers, budget, options.seed, options.settings)
    task = replace(task, start=start)
    origin = start and predictor_digest(start.predictor)

    def fit(labels: Labels, share: float) -> Fit:
        checkpoint = work / fingerprint(survey.fingerprint, labels.fingerprint, options, origin)
        return method.fit(
            replace(task, labels=labels, budget=budget.share(share), checkpoint=checkpoint)
        )

    tallies = []
    for number, fold in enumerate(folds):
        _log.info("Fold %d of %d.", number + 1, len(folds))
        # The delivered model gets twice a fold's time, so the scores err on the low side.
        share = (1 - _SCORING_SHARE) / (len(folds) - number + 2)
        tallies.append(score(fit(fold.train, share).predictor, fold.test))
    after = _SCORING_SHARE if plan.splits and not folds else _SAVING_SHARE
    measuring = _MEASURING_SECONDS * len(survey.sensors) / max(budget.seconds_left or 1, 1)
    final = fit(plan.final, 1 - after - min(measuring, _MOST_MEASURING_SHARE))
    for note in final.notes:
        _log.info(note)
    gaps = measure_gaps(final.predictor, survey)
    novelty = fit_detector(final.predictor, survey, plan.final)
    learned = LearnedLabels.of(plan.final)
    if start:
        learned |= LearnedLabels.from_text(start.card.learned_labels)
    training = Training(
        method=options.method,
        settings={key: str(value) for key, value in options.settings.items()},
        seed=options.seed,
        steps=final.steps,
        seconds=round(time.monotonic() - started, 1),
        notes=final.notes,
        curves=dict(final.curves),
    )
    card = ModelCard(
        classes=plan.final.classes,
        resolution=resolution_of(survey),
        bands=summarise_bands(survey, band_names(final.predictor)),
        training=training,
        learned_labels=learned.to_text(),
        layer_means=training_means(final.predictor, survey, plan.final),
        gaps=gaps,
        novelty=novelty,
    )
    return Trained(Model(card, final.predictor), reduce(add, tallies) if tallies else None)


def _budget(plan: SplitPlan, options: FitOptions, started: float) -> Budget:
    if options.seconds is not None:
        return Budget(deadline=started + options.seconds)
    if options.steps is not None or not family_of(options.method).timed:
        return Budget(steps=options.steps)
    # Sparse labels are learned within a minute or two. Dense ones keep repaying more time.
    seconds = 300 if plan.final.class_pixels.sum() > 2_000_000 else 120
    seconds *= 2 if plan.description.kind == "folds" else 1
    _log.info("Training for %d s. Set another time with --budget.", seconds)
    return Budget(deadline=time.monotonic() + seconds)
