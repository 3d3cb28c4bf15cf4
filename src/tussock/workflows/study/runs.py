"""One pass of the study: trials on each set of training rows, scored on the rows held out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array
from tussock.assessment.confusion import Confusion
from tussock.progress import Advance
from tussock.selection.search import Search
from tussock.selection.trial import Entry, Scheme, Trial
from tussock.workflows.study.samples import Samples
from tussock.workflows.study.splits import Plan


@dataclass(frozen=True, eq=False)
class Run:
    seed: int
    trials: list[Trial]
    """One for each fold."""
    tested: Array
    """The numbers of the test rows, in the order of every prediction."""
    reference: Array
    class_count: int
    predicted: dict[Entry, Array]
    headline: Array
    """Each fold's predictions by the scheme that its own training rows chose."""

    def confusion(self, predicted: Array) -> Confusion:
        return Confusion.of(self.reference, predicted, self.class_count)


@dataclass(frozen=True, eq=False)
class Runner:
    samples: Samples
    plan: Plan
    schemes: Sequence[Scheme]
    max_features: int
    seed: int
    advance: Advance

    def trial(self, rows: Array) -> Trial:
        search = Search(
            self.samples.features[rows],
            self.samples.classes[rows],
            self.samples.sources,
            groups=None if self.plan.units is None else self.plan.units[rows],
            seed=self.seed,
        )
        return Trial.run(search, self.schemes, self.max_features, self.advance)

    def run(self) -> Run:
        trials = [self.trial(train) for train, _ in self.plan.folds]
        folds = [
            trial.predict(self.samples.features[test])
            for trial, (_, test) in zip(trials, self.plan.folds, strict=True)
        ]
        tested = np.concatenate([test for _, test in self.plan.folds])
        return Run(
            self.seed,
            trials,
            tested,
            self.samples.classes[tested],
            len(self.samples.class_names),
            {entry: np.concatenate([fold[entry] for fold in folds]) for entry in folds[0]},
            np.concatenate([fold[trial.best] for fold, trial in zip(folds, trials, strict=True)]),
        )
