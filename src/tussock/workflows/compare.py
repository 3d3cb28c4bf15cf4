"""`tussock compare`."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from tussock.errors import InputError
from tussock.labels.opening import LabelInputs
from tussock.learning.studies import Contender, study_named
from tussock.maps.metrics import Metrics
from tussock.phrases import counted
from tussock.report.comparison_page import write_comparison_page
from tussock.storage.files import FilePath, paths_in
from tussock.storage.fingerprint import fingerprint
from tussock.storage.results import check_folders, check_results, result_folder
from tussock.survey.opening import Inputs
from tussock.tiling.cluster import check_scheduler
from tussock.workflows.comparison.branches import study_branches
from tussock.workflows.comparison.cover import study_cover
from tussock.workflows.comparison.differences import paired_differences
from tussock.workflows.comparison.standings import TABLES, Comparison, Standing, write_tables
from tussock.workflows.comparison.trials import Arena, Trial, Turn, reason, take_turns
from tussock.workflows.steps.options import FitOptions, parse_names
from tussock.workflows.steps.preparing import LabelOptions, prepare_site

_log = logging.getLogger(__name__)

_PRODUCTS = (*TABLES, "report.html", "models")
_DEFAULT_SECONDS = 120


def compare(
    inputs: Inputs,
    *,
    labels: "LabelInputs | None" = None,
    output: FilePath,
    methods: str | Sequence[str] | None = None,
    study: str | None = None,
    budget: str | float | None = None,
    steps: int | None = None,
    holdout: "float | LabelInputs | None" = None,
    layers: str | Sequence[str] | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    resolution: float | None = None,
    class_field: str | None = None,
    classes: FilePath | None = None,
    plot_size: float | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Train several methods on one split, choose among them on validation, and test them all.

    `budget` is for each method. In a `study`, the steps that it buys the first network are given
    to all the others. With a Dask `scheduler`, each worker trains one method at a time.
    """
    folder = Path(output)
    if budget is None and steps is None:
        budget = _DEFAULT_SECONDS
        _log.info("Each method gets %d s. Set another time with --budget.", budget)
    entries = {
        each.name: FitOptions.parse(
            each.method, budget, steps, layers, seed, {**(settings or {}), **each.settings}
        )
        for each in _contenders(methods, study)
    }
    sources = [*paths_in(labels), *paths_in(holdout), *paths_in(classes)]
    check_results(folder, _PRODUCTS, overwrite=overwrite, sources=sources)
    check_folders(folder, ["models"])
    check_scheduler(scheduler)
    site = prepare_site(
        inputs,
        labels,
        LabelOptions(class_field, classes, plot_size),
        resolution=resolution,
        layers=parse_names(layers),
        holdout=holdout,
        seed=seed,
    )
    arena = Arena.of(site.survey, site.plan, seed)
    with result_folder(folder, _PRODUCTS, overwrite=overwrite) as space:
        trials, failures = _run_all(arena, entries, space.work, scheduler, equal_steps=bool(study))
        ranked = sorted(trials, key=lambda name: -trials[name].record.validation_mean_iou)
        (space.staged / "models").mkdir()
        standings = []
        for name in ranked:
            model = Path("models", f"{name}.tussock")
            shutil.copyfile(trials[name].model, space.staged / model)
            test = Metrics.of(trials[name].test, site.scored_classes, arena.plan.description)
            standings.append(_standing(name, trials[name], test, folder / model))
        tests = {name: trial.test for name, trial in trials.items() if trial.test}
        reference = next(iter(trials)) if study else ranked[0]
        kept = f"{counted(len(arena.validation.regions), 'region')} chose the winner."
        in_order = {name: trials[name] for name in ranked}
        removals, frames = study_branches(arena, in_order)
        covering = in_order if study == "wetland" else {}
        comparison = Comparison(
            winner=ranked[0],
            methods=standings,
            differences=paired_differences(tests, reference, seed),
            removals=removals,
            frames=frames,
            cover=study_cover(site.survey, covering, site.scored_classes, seed),
            failures=failures,
            notes=(*site.notes, f"Kept out of training, {kept}"),
            folder=folder,
        )
        write_tables(space.staged, comparison)
        write_comparison_page(
            space.staged / "report.html",
            comparison,
            site.scored_classes,
            views={name: trials[name].view for name in ranked},
            curves={name: trials[name].record.training.curves for name in ranked},
        )
    return comparison


def _contenders(methods: str | Sequence[str] | None, study: str | None) -> Sequence[Contender]:
    names = parse_names(methods) or ()
    contenders = [*(study_named(study) if study else ()), *(Contender(n.lower()) for n in names)]
    if len(contenders) < 2:
        raise InputError("Name two methods or more, as in --methods auto,forest, or a --study.")
    return contenders


def _run_all(
    arena: Arena,
    entries: Mapping[str, FitOptions],
    work: Path,
    scheduler: str | None,
    *,
    equal_steps: bool,
) -> tuple[dict[str, Trial], dict[str, str]]:
    parts = [arena.plan.final, arena.validation, *(split.test for split in arena.plan.splits)]
    arena_key = arena.survey.fingerprint, [labels.fingerprint for labels in parts]
    outcomes: dict[str, Trial | Exception] = {}

    def run(names: Sequence[str], steps: int | None) -> None:
        turns = {}
        for name in names:
            options = replace(entries[name], seconds=None, steps=steps) if steps else entries[name]
            turns[name] = Turn(options, work / fingerprint(arena_key, options))
        outcomes.update(take_turns(arena, turns, scheduler))

    waiting, steps = list(entries), None
    while equal_steps and waiting and not steps and entries[waiting[0]].seconds:
        name = waiting.pop(0)
        run([name], None)
        if isinstance(first := outcomes[name], Trial):
            steps = first.record.training.steps
            # Timed folds are shorter than the delivered model, whose steps the others get.
            if steps and arena.plan.description.kind == "folds":
                _log.info("Repeating %s with %d steps in every fold.", name, steps)
                waiting.insert(0, name)
    run(waiting, steps)
    trials = {name: each for name, each in outcomes.items() if isinstance(each, Trial)}
    errors = {name: each for name, each in outcomes.items() if isinstance(each, Exception)}
    if not trials:
        raise next(iter(errors.values()))
    return trials, {name: reason(error) for name, error in errors.items()}


def _standing(name: str, trial: Trial, test: Metrics, model: Path) -> Standing:
    record, size = trial.record, trial.record.size
    recalls = [c.producers_accuracy for c in test.classes if c.producers_accuracy is not None]
    return Standing(
        method=name,
        validation_mean_iou=record.validation_mean_iou,
        test=test,
        mean_recall=fmean(recalls) if recalls else None,
        parameters=size.parameters if size else None,
        multiply_accumulates_per_pixel=size.multiply_accumulates if size else None,
        steps=record.training.steps,
        training_seconds=record.training.seconds,
        megapixels_per_second=record.megapixels_per_second,
        model=model,
    )
