"""From a scheme's name to its columns, settings and classifier, on training rows alone."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.selection.fitted import FittedScheme, refit
from tussock.selection.folds import Fold, make_folds
from tussock.selection.mrmr import MRMR
from tussock.selection.names import CLASSIFIERS, MAX_FEATURES
from tussock.selection.relieff import ReliefF
from tussock.selection.scaling import Scaling
from tussock.selection.selector import RankingSelector, first_best
from tussock.selection.spa import SPA
from tussock.selection.tuning import Columns, Tuned, Tuner
from tussock.selection.two_stage import TwoStage

SELECTORS = {"spa": SPA, "mrmr": MRMR, "relieff": ReliefF}
MIN_CANDIDATES = 10
"""The thresholds were set on one data set, and on others may pass a single feature."""
FEW_ROWS, PASSES = 200, 3
"""Up to this many training rows, they are dealt into folds this many times, and each fold ranks the
features afresh. A ranking of all the rows has seen the fold's answers, which flatters the selector
that fits them most, and the more so the fewer they are.
"""


@dataclass(frozen=True)
class Ranking:
    columns: tuple[int, ...]
    scores: tuple[float, ...] = ()
    """Empty for `direct`, which ranks nothing."""
    survivors: int | None = None
    """How many of the leading columns passed the selector's threshold."""
    by_fold: tuple[tuple[int, ...], ...] = ()
    """Each fold's own ranking, where there are few rows."""

    def leading(self, count: int) -> Columns:
        """What cross-validation scores for the first `count` columns."""
        own: Columns = {number: columns[:count] for number, columns in enumerate(self.by_fold)}
        return own or self.columns[:count]


@dataclass(frozen=True)
class Choice:
    """What cross-validation chose for one scheme."""

    ranking: Ranking
    curve: dict[int, dict[str, Tuned]]
    """By number of features, then by classifier."""

    @property
    def count(self) -> int:
        """The number of features that is best on average over the classifiers; ties go short."""
        means = [np.mean([t.accuracy for t in tuned.values()]) for tuned in self.curve.values()]
        return list(self.curve)[first_best(np.array(means))]

    @property
    def columns(self) -> tuple[int, ...]:
        return self.ranking.columns[: self.count]

    @property
    def tuned(self) -> dict[str, Tuned]:
        return self.curve[self.count]


class Search:
    """Searches schemes on one set of training rows, sharing the work that they have in common."""

    def __init__(
        self,
        features: Array,
        classes: Array,
        sources: Sequence[str],
        *,
        groups: Array | None = None,
        folds: Sequence[Fold] | None = None,
        seed: int = 0,
    ) -> None:
        if len(np.unique(classes)) < 2:
            raise InputError("The training rows hold only one class. Label at least two.")
        if groups is not None and len(np.unique(groups)) < 2:
            groups = None
        self.features, self.classes = np.asarray(features, dtype=np.float64), np.asarray(classes)
        self.sources = np.array(list(sources))
        few = len(classes) <= FEW_ROWS
        self.folds = folds or [
            fold
            for turn in range(PASSES if few else 1)
            for fold in make_folds(classes, groups, 5, seed + turn)
        ]
        self.tuner = Tuner(self.features, self.classes, self.folds)
        self._whole = self._filled(slice(None))
        self._parts = [self._filled(train) for train, _ in self.folds if few]

    def _filled(self, rows: Array | slice) -> tuple[Array, Array]:
        features = self.features[rows]
        return Scaling.of(features).impute(features), self.classes[rows]

    def rank(
        self,
        scheme: str,
        max_features: int,
        *,
        source: str | None = None,
        min_features: int = MIN_CANDIDATES,
        threshold_factor: float = 1.0,
    ) -> Ranking:
        """The candidates of a scheme, from every column or from those of one source."""
        pool = np.flatnonzero((self.sources == source) | (source is None))
        if scheme == "direct":
            return Ranking(tuple(pool.tolist()))
        stages, name = scheme.split("-")
        single = SELECTORS[name](min_features=min_features, max_features=max_features)
        single.threshold *= threshold_factor
        selector: RankingSelector = single
        if stages == "ts":
            selector = TwoStage(single, self.sources[pool].tolist())

        def order(features: Array, classes: Array) -> tuple[int, ...]:
            return tuple(pool[selector.fit(features[:, pool], classes).order_].tolist())

        by_fold = tuple(order(*part) for part in self._parts)
        columns = order(*self._whole)  # last, so that the scores are those of all the rows
        survivors = int(np.cumprod(selector.scores_ >= single.threshold).sum())
        return Ranking(columns, tuple(selector.scores_.tolist()), survivors, by_fold)

    def choose(
        self,
        ranking: Ranking,
        classifiers: Sequence[str] = CLASSIFIERS,
        deadline: float | None = None,
    ) -> Choice:
        """Tune every prefix of the ranking, or as many as there is time for."""
        total = len(ranking.columns)
        counts = list(range(1, total + 1)) if ranking.scores else [total]
        # Spread over the range, so that a search cut short has not tried only the poorest.
        counts.sort(key=lambda count: (count != min(total, MIN_CANDIDATES), -(count & -count)))
        curve: dict[int, dict[str, Tuned]] = {}
        for batch in [counts] if deadline is None else [[count] for count in counts]:
            tuned = self.tuner.tune([ranking.leading(count) for count in batch], classifiers)
            curve.update(zip(batch, tuned, strict=True))
            if deadline is not None and time.monotonic() > deadline:
                break
        return Choice(ranking, dict(sorted(curve.items())))

    def fit(self, choice: Choice, classifier: str) -> FittedScheme:
        tuned = choice.tuned[classifier]
        return refit(self.features, self.classes, choice.columns, classifier, tuned)


def search_scheme(
    features: Array,
    classes: Array,
    *,
    scheme: str,
    classifier: str,
    sources: Sequence[str],
    groups: Array | None = None,
    folds: Sequence[Fold] | None = None,
    max_features: int = MAX_FEATURES,
    seed: int = 0,
    deadline: float | None = None,
) -> FittedScheme:
    """Select, tune and fit one of `SCHEMES` with one of `CLASSIFIERS`. NaN is a missing value.

    As in the study, all three classifiers vote on the number of features. Cross-validation keeps
    each of `groups` whole, unless `folds` are given. `deadline` is on the clock of
    `time.monotonic`; one number of features is tried however late it is.
    """
    search = Search(features, classes, sources, groups=groups, folds=folds, seed=seed)
    ranking = search.rank(scheme, max_features)
    choice = search.choose(ranking, CLASSIFIERS if ranking.scores else [classifier], deadline)
    notes = []
    if len(choice.curve) < len(ranking.scores):
        notes.append(
            f"There was time to try {len(choice.curve)} of {len(ranking.scores)} feature counts."
        )
    if note := threshold_note(scheme, ranking):
        notes.append(note)
    fitted = search.fit(choice, classifier)
    return replace(fitted, notes=(*notes, *fitted.notes))


def threshold_note(scheme: str, ranking: Ranking) -> str | None:
    if ranking.survivors is None or ranking.survivors >= min(3, len(ranking.columns)):
        return None
    return (
        f"The threshold of {scheme} passed {ranking.survivors} of the features, so "
        f"cross-validation chose among its best {len(ranking.columns)}."
    )
