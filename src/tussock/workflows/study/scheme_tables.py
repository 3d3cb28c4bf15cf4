"""What each scheme kept and how it scored, as the tables that `select` writes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tussock.arrays import Array
from tussock.assessment.paired import holm, mcnemar, paired_bootstrap, unit_counts
from tussock.selection.names import CLASSIFIERS
from tussock.selection.trial import Scheme, Trial
from tussock.workflows.study.columns import feature_kind
from tussock.workflows.study.runs import Run
from tussock.workflows.study.samples import Samples

SCORES = ("overall_accuracy", "kappa", "macro_f1", "mean_iou")


def _scores(run: Run, predicted: Array) -> dict[str, float]:
    confusion = run.confusion(predicted)
    return {name: getattr(confusion, name) for name in SCORES}


def schemes(final: Trial, run: Run | None) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "scheme": str(scheme),
            "classifier": classifier,
            "features": choice.count,
            "settings": " ".join(f"{key}={value}" for key, value in tuned.settings.items()),
            "cv_accuracy": tuned.accuracy,
            **(_scores(run, run.predicted[scheme, classifier]) if run else {}),
            "headline": (scheme, classifier) == final.best,
        }
        for scheme, choice in final.choices.items()
        for classifier, tuned in choice.tuned.items()
    )


def rankings(final: Trial, samples: Samples) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "scheme": str(scheme),
            "rank": rank,
            "feature": samples.names[column],
            "source": samples.sources[column],
            "type": feature_kind(samples.names[column]),
            "score": score,
            "passed_threshold": rank <= (choice.ranking.survivors or 0),
            "kept": rank <= choice.count,
        }
        for scheme, choice in final.choices.items()
        for rank, (column, score) in enumerate(
            zip(choice.ranking.columns, choice.ranking.scores, strict=False), 1
        )
    )


def curves(final: Trial) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "scheme": str(scheme),
            "features": count,
            "classifier": classifier,
            "cv_accuracy": tuned.accuracy,
            "chosen": count == choice.count,
        }
        for scheme, choice in final.choices.items()
        for count, by_classifier in choice.curve.items()
        for classifier, tuned in by_classifier.items()
    )


def thresholds(final: Trial, samples: Samples) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "scheme": str(scheme),
            "factor": factor,
            "features": len(columns),
            "too_few": len(columns) < final.choices[scheme].count,
            **{f"cv_{classifier}": best.accuracy for classifier, best in tuned.items()},
            "kept": "; ".join(samples.names[column] for column in columns),
        }
        for scheme, factor, columns, tuned in final.vary_thresholds()
    )


def class_scores(run: Run, samples: Samples) -> pd.DataFrame:
    return pd.DataFrame(
        {"scheme": str(scheme), "classifier": classifier, **vars(scores)}
        for (scheme, classifier), predicted in run.predicted.items()
        for scores in run.confusion(predicted).scores(samples.class_names).classes
    ).drop(columns="id")


def folds(run: Run, samples: Samples) -> pd.DataFrame:
    """What the headline's predictions came from."""
    rows = []
    for number, trial in enumerate(run.trials, 1):
        scheme, classifier = trial.best
        kept = [samples.names[column] for column in trial.choices[scheme].columns]
        rows.append((number, str(scheme), classifier, len(kept), "; ".join(kept)))
    return pd.DataFrame(rows, columns=["fold", "scheme", "classifier", "features", "kept"])


def splits(runs: Sequence[Run]) -> pd.DataFrame:
    rows = []
    for run in runs:
        entries = {("headline", ""): run.headline} | {
            (str(scheme), classifier): predicted
            for (scheme, classifier), predicted in run.predicted.items()
            if scheme.source is None
        }
        rows += [
            {"seed": run.seed, "scheme": scheme, "classifier": name, **_scores(run, predicted)}
            for (scheme, name), predicted in entries.items()
        ]
    return pd.DataFrame(rows)


def comparisons(run: Run, units: Array | None) -> pd.DataFrame:
    """The paper's twelve, fixed in advance; with one source, the nine that exist."""
    first, *others = map(Scheme, ["ts-spa", "direct", "os-spa", "ts-mrmr", "ts-relieff"])
    if first not in run.trials[0].choices:
        first, *others = map(Scheme, ["os-spa", "direct", "os-mrmr", "os-relieff"])
    resampled = run.tested if units is None else units[run.tested]
    rows = []
    for other in others:
        for classifier in CLASSIFIERS:
            pair = [run.predicted[scheme, classifier] for scheme in (first, other)]
            test = mcnemar(pair[0] == run.reference, pair[1] == run.reference)
            counts = [unit_counts(run.reference, one, run.class_count, resampled) for one in pair]
            differences = paired_bootstrap(counts[0], counts[1], seed=run.seed)
            row: dict[str, object] = {
                "first": str(first),
                "second": str(other),
                "classifier": classifier,
            }
            row |= vars(test) | {"holm_p": np.nan}
            for name in ("overall_accuracy", "kappa"):
                ends = f"{name}_difference", f"{name}_low", f"{name}_high"
                row |= zip(ends, vars(differences[name]).values(), strict=True)
            rows.append(row)
    table = pd.DataFrame(rows)
    return table.assign(holm_p=holm(table["p"].to_numpy()))
