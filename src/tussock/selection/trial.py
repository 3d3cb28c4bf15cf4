"""Every scheme with every classifier, chosen on one set of training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tussock.arrays import Array
from tussock.progress import Advance
from tussock.selection.names import CLASSIFIERS, SCHEMES
from tussock.selection.search import Choice, Search
from tussock.selection.selector import first_best
from tussock.selection.tuning import Tuned

THRESHOLD_FACTORS = (0.8, 0.9, 1.0, 1.1, 1.2)


@dataclass(frozen=True)
class Scheme:
    strategy: str
    """One of `SCHEMES`."""
    source: str | None = None
    """The only source that it may use, if there is one."""

    def __str__(self) -> str:
        return self.strategy if self.source is None else f"{self.source}:{self.strategy}"


Entry = tuple[Scheme, str]
"""A scheme and a classifier."""


def study_schemes(sources: Sequence[str]) -> list[Scheme]:
    """With one source, two stages and single-source runs would only repeat the others."""
    single = [strategy for strategy in SCHEMES if not strategy.startswith("ts-")]
    distinct = list(dict.fromkeys(sources))
    if len(distinct) == 1:
        return [Scheme(strategy) for strategy in single]
    alone = (Scheme(strategy, source) for source in distinct for strategy in single)
    return [*map(Scheme, SCHEMES), *alone]


@dataclass(frozen=True, eq=False)
class Trial:
    search: Search
    choices: dict[Scheme, Choice]
    best: Entry
    """By cross-validation, of the schemes that see every source and keep few enough features."""

    @classmethod
    def run(
        cls, search: Search, schemes: Sequence[Scheme], max_features: int, advance: Advance
    ) -> "Trial":
        choices = {}
        for scheme in schemes:
            ranking = search.rank(scheme.strategy, max_features, source=scheme.source)
            choices[scheme] = search.choose(ranking)
            advance(1)
        entries = [
            (scheme, classifier)
            for scheme in sorted(choices, key=lambda scheme: choices[scheme].count)
            if scheme.source is None and choices[scheme].count <= max_features
            for classifier in CLASSIFIERS
        ]
        scores = [choices[scheme].tuned[classifier].accuracy for scheme, classifier in entries]
        return cls(search, choices, entries[first_best(np.array(scores))])

    def predict(self, features: Array) -> dict[Entry, Array]:
        return {
            (scheme, classifier): self.search.fit(choice, classifier).predict(features)
            for scheme, choice in self.choices.items()
            for classifier in CLASSIFIERS
        }

    def vary_thresholds(self) -> Iterator[tuple[Scheme, float, tuple[int, ...], dict[str, Tuned]]]:
        """Each scheme again at its chosen count, with its threshold scaled and strictly applied."""
        for scheme, choice in self.choices.items():
            if scheme.source is None and scheme.strategy != "direct":
                for factor in THRESHOLD_FACTORS:
                    ranking = self.search.rank(
                        scheme.strategy, choice.count, min_features=1, threshold_factor=factor
                    )
                    (tuned,) = self.search.tuner.tune([ranking.leading(choice.count)])
                    yield scheme, factor, ranking.columns, tuned
