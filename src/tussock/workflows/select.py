"""The feature-selection study on a table."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pydantic

from tussock.arrays import Array
from tussock.assessment.confusion import ClassScores
from tussock.assessment.correlation import spearman
from tussock.errors import InputError
from tussock.labels.holdout import Holdout, parse_holdout
from tussock.phrases import listing
from tussock.progress import track
from tussock.report.selection import write_selection_report
from tussock.selection.fitted import MOST_SVM_ROWS, SVM_NOTE
from tussock.selection.names import MAX_FEATURES
from tussock.selection.search import threshold_note
from tussock.selection.trial import Trial, study_schemes
from tussock.selection.tuning import MOST_ROWS
from tussock.storage.files import FilePath, paths_in
from tussock.storage.remote import refuse_url
from tussock.storage.results import check_results, result_folder
from tussock.storage.tables import write_csv
from tussock.workflows.result import Result
from tussock.workflows.study import feature_tables, scheme_tables
from tussock.workflows.study.runs import Run, Runner
from tussock.workflows.study.samples import Samples, Table, read_samples
from tussock.workflows.study.splits import Plan, TableSplit, describe, plan_rows

_log = logging.getLogger(__name__)

_TABLES = (
    *("schemes", "rankings", "curves", "thresholds", "classes", "comparisons", "folds", "splits"),
    *("shap", "separability", "dunn", "spearman", "spearman_p"),
)
_PRODUCTS = ("metrics.json", "report.html", *(f"{name}.csv" for name in _TABLES))
_PAPER_SEEDS = (12, 42, 225, 3047)


class SelectResult(Result, pydantic.BaseModel, frozen=True):
    """What metrics.json holds. The scores are the headline's, on rows that chose nothing."""

    scheme: str
    classifier: str
    settings: dict[str, int | float | str]
    features: tuple[str, ...]
    feature_count: int
    cv_accuracy: float
    """Optimistic, since it made the choices."""
    overall_accuracy: float | None = None
    kappa: float | None = None
    mean_iou: float | None = None
    macro_f1: float | None = None
    classes: list[ClassScores] = []
    confusion: list[list[int]] = []
    split: TableSplit
    seed: int
    columns: tuple[str, ...]
    """Every feature that was on offer."""
    schemes: list[dict[str, Any]]
    comparisons: list[dict[str, Any]]
    folds: list[dict[str, Any]]
    notes: tuple[str, ...]
    output: Path


@dataclass(frozen=True)
class _Study:
    final: Trial
    runs: list[Run]
    """The reported split first, then its repeats; empty if no rows are held out."""


def select(
    table: Table,
    *,
    target: str,
    output: FilePath,
    group: str | None = None,
    columns: str | Sequence[str] | None = None,
    nodata: float | Sequence[float] | None = None,
    max_features: int = MAX_FEATURES,
    holdout: Table | float | None = None,
    repeats: int = len(_PAPER_SEEDS),
    seed: int = 0,
    overwrite: bool = False,
) -> SelectResult:
    """Compare SPA, mRMR and ReliefF, in one stage and two, with SVM, KNN and logistic regression.

    The headline scheme is chosen by cross-validation on the training rows. `columns` takes names,
    globs, ranges `FIRST:LAST`, and any of these after `!` to leave them out. `repeats` is how many
    further splits show the sensitivity to the split.
    """
    output = Path(output)
    check_results(output, _PRODUCTS, overwrite=overwrite, sources=paths_in([table, holdout]))
    limits = {"max-features": (max_features, 1), "repeats": (repeats, 0), "seed": (seed, 0)}
    for option, (value, least) in limits.items():
        if not least <= value < 2**31:
            raise InputError(f"--{option} {value} is out of range. Give {least} or a little more.")
    rule, test = _understand(holdout)
    samples = read_samples(
        table,
        test,
        target=target,
        group=group,
        patterns=[columns] if isinstance(columns, str) else columns or (),
        nodata=() if nodata is None else np.ravel(nodata).tolist(),
    )
    plan = plan_rows(samples, rule, seed)
    seeds = [
        *(other for other in _PAPER_SEEDS if other != seed),
        *range(seed + 3048, seed + 3048 + repeats),
    ]
    plans = {seed: plan}
    if plan.folds:
        plans |= {other: plan_rows(samples, plan.rule, other) for other in seeds[:repeats]}
    split = describe(samples, plan)
    using = f"Using {len(samples.names)} columns: {listing(samples.names, 300)}."
    for note in (*samples.notes, using, split.sentence):
        _log.info(note)

    with result_folder(output, _PRODUCTS, overwrite=overwrite) as space:
        study = _study(samples, plans, max_features)
        train = pd.DataFrame(samples.features[plan.final], columns=samples.names)
        names = np.array(samples.class_names)[samples.classes[plan.final]]
        with track("Describing the features", 1):
            tables = _scheme_tables(samples, plan, study) | _feature_tables(
                train, names, samples, seed
            )
        notes = _notes(study.final, len(plan.final), tables["spearman"])
        for note in notes:
            _log.info(note)
        result = _result(
            samples,
            study,
            tables,
            split=split,
            seed=seed,
            output=output,
            notes=(*samples.notes, *notes),
        )
        for name, frame in tables.items():
            index = name.startswith("spearman")
            header = ["feature"] * index + list(frame.columns)
            write_csv(space.staged / f"{name}.csv", header, frame.itertuples(index=index))
        document = result.model_dump_json(indent=2, exclude={"output"})
        (space.staged / "metrics.json").write_text(document, encoding="utf-8")
        page = space.staged / "report.html"
        write_selection_report(page, Path(samples.table).name, result, tables, train, names)
    return result


def _understand(holdout: Table | float | None) -> tuple[Holdout | None, Table | None]:
    if holdout is None:
        return None, None
    if isinstance(holdout, pd.DataFrame):
        return Holdout("given"), holdout
    if rule := parse_holdout(str(holdout)):
        return rule, None
    refuse_url(str(holdout))
    if not Path(str(holdout)).exists():
        raise InputError(
            f"--holdout {holdout} is neither a file nor a rule. Give a table of test rows, a "
            "fraction such as 0.2, 5fold, random:0.25, or 0."
        )
    return Holdout("given"), str(holdout)


def _study(samples: Samples, plans: dict[int, Plan], max_features: int) -> _Study:
    (seed, plan), *repeats = plans.items()
    schemes = study_schemes(samples.sources)
    combined = [scheme for scheme in schemes if scheme.source is None]
    refitted = len(plan.folds) != 1
    total = len(schemes) * (len(plan.folds) + refitted)
    total += len(combined) * sum(len(other.folds) for _, other in repeats)
    with track("Selecting and tuning", total) as advance:
        runner = Runner(samples, plan, schemes, max_features, seed, advance)
        runs = [runner.run()] if plan.folds else []
        final = runner.trial(plan.final) if refitted else runs[0].trials[0]
        runs += [
            Runner(samples, other, combined, max_features, other_seed, advance).run()
            for other_seed, other in repeats
        ]
    return _Study(final, runs)


def _scheme_tables(samples: Samples, plan: Plan, study: _Study) -> dict[str, pd.DataFrame]:
    run = study.runs[0] if study.runs else None
    tables = {
        "schemes": scheme_tables.schemes(study.final, run),
        "rankings": scheme_tables.rankings(study.final, samples),
        "curves": scheme_tables.curves(study.final),
        "thresholds": scheme_tables.thresholds(study.final, samples),
    }
    if run:
        tables["classes"] = scheme_tables.class_scores(run, samples)
        tables["comparisons"] = scheme_tables.comparisons(run, plan.units)
        tables["folds"] = scheme_tables.folds(run, samples)
        tables["splits"] = scheme_tables.splits(study.runs)
    return tables


def _feature_tables(
    train: pd.DataFrame, names: Array, samples: Samples, seed: int
) -> dict[str, pd.DataFrame]:
    shap = feature_tables.importance(train, names, samples.sources, seed)
    top = shap["feature"][shap["rank"] <= feature_tables.TOP]
    by_class, by_pair = feature_tables.separation(train[top], names)
    rho, p = (pd.DataFrame(m, train.columns, train.columns) for m in spearman(train.to_numpy()))
    return {
        "shap": shap,
        "separability": by_class,
        "dunn": by_pair,
        "spearman": rho,
        "spearman_p": p,
    }


def _notes(final: Trial, rows: int, rho: pd.DataFrame) -> list[str]:
    notes = [
        note
        for scheme, choice in final.choices.items()
        if scheme.source is None and (note := threshold_note(str(scheme), choice.ranking))
    ]
    if rows > MOST_ROWS:
        notes.append(f"Tuning and SHAP learned from at most {MOST_ROWS:,} of the training rows.")
    if rows > MOST_SVM_ROWS:
        notes.append(SVM_NOTE)
    return notes + feature_tables.duplicate_notes(rho)


def _result(
    samples: Samples, study: _Study, tables: dict[str, pd.DataFrame], **values: Any
) -> SelectResult:
    scheme, classifier = study.final.best
    choice = study.final.choices[scheme]
    for run in study.runs[:1]:
        values |= vars(run.confusion(run.headline).scores(samples.class_names))
    for name in ("schemes", "comparisons", "folds"):
        values[name] = tables[name].to_dict("records") if name in tables else []
    return SelectResult(
        scheme=str(scheme),
        classifier=classifier,
        settings=choice.tuned[classifier].settings,
        features=tuple(samples.names[column] for column in choice.columns),
        feature_count=choice.count,
        cv_accuracy=choice.tuned[classifier].accuracy,
        columns=samples.names,
        **values,
    )
