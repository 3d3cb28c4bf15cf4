"""Selection within each source, and then among what the sources kept."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone

from tussock.arrays import Array
from tussock.selection.selector import Ranked, RankingSelector, ThresholdSelector


def source_of(column: str) -> str:
    """`ms` for `ms.ndvi`, `may.ms` for `may.ms.nir`, and empty for a name with no dot."""
    return column.rpartition(".")[0]


class TwoStage(RankingSelector):
    """Run `selector` on each source, merge the survivors, and run it again on those.

    `sources` names the source of each column. Without it, a DataFrame's column `ms.ndvi` belongs
    to `ms`, and the columns of an array to one source. The selector's `max_features` cuts only
    the final list. After `fit`, `stage_one_` holds the columns that passed the first stage.
    """

    def __init__(self, selector: ThresholdSelector, sources: Sequence[str] | None = None) -> None:
        self.selector = selector
        self.sources = sources

    def _keep(self, features: Array, classes: Array) -> Ranked:
        names = getattr(self, "feature_names_in_", [""] * features.shape[1])
        sources = np.array([*map(source_of, names)] if self.sources is None else self.sources)
        if len(sources) != features.shape[1]:
            raise ValueError(f"{len(sources)} sources were given for {features.shape[1]} columns.")
        within = clone(self.selector).set_params(max_features=None)
        survivors = [
            columns[within.fit(features[:, columns], classes).order_]
            for columns in (np.flatnonzero(sources == source) for source in np.unique(sources))
        ]
        self.stage_one_ = np.sort(np.concatenate(survivors))
        final = clone(self.selector).fit(features[:, self.stage_one_], classes)
        return zip(self.stage_one_[final.order_], final.scores_, strict=True)
