"""`tussock map`."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tussock.labels.labels import Labels
from tussock.labels.opening import LabelInputs
from tussock.labels.tally import Tally
from tussock.maps.metrics import Metrics
from tussock.models.predictor import Predictor
from tussock.models.storing import save_model
from tussock.storage.files import FilePath
from tussock.storage.results import check_results, result_folder
from tussock.survey.opening import Inputs
from tussock.workflows.steps.cleaning import mapping_units
from tussock.workflows.steps.fitting import fit_plan
from tussock.workflows.steps.mapping import map_survey
from tussock.workflows.steps.options import FitOptions, check_precision
from tussock.workflows.steps.preparing import LabelOptions, paths_in, prepare_site
from tussock.workflows.steps.publishing import (
    MapResult,
    check_map_folders,
    describe_map,
    map_products,
)
from tussock.workflows.steps.ranking import SensorTrials
from tussock.workflows.steps.scoring import score_maps, score_predictor


def map(
    inputs: Inputs,
    *,
    labels: "LabelInputs | None" = None,
    output: FilePath,
    method: str = "auto",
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
    min_area: float | None = None,
    polygons: bool = False,
    precision: str = "auto",
    overwrite: bool = False,
) -> MapResult:
    """Train on a survey and its labels, map it, and score the map on held-out labels."""
    started, folder = time.monotonic(), Path(output)
    options = FitOptions.parse(method, budget, steps, layers, seed, settings)
    check_precision(precision)
    products = (*map_products(polygons=polygons), "model.tussock")
    sources = [*paths_in(inputs), *paths_in(labels), *paths_in(holdout)]
    check_results(folder, products, overwrite=overwrite, sources=sources)
    site = prepare_site(
        inputs,
        labels,
        LabelOptions(class_field, classes, plot_size),
        resolution=resolution,
        layers=options.layers,
        holdout=holdout,
        seed=seed,
    )
    survey, plan = site.survey, site.plan
    check_results(folder, products, overwrite=overwrite, sources=site.sources)
    check_map_folders(folder, survey, products)
    units, trials = mapping_units(survey, min_area), SensorTrials(survey, plan, seed)

    def score(predictor: Predictor, test: Labels) -> Tally:
        trials.add(predictor, test)
        return score_predictor(survey, predictor, test, units)

    with result_folder(folder, products, overwrite=overwrite) as space:
        trained = fit_plan(survey, plan, options, started=started, work=space.work, score=score)
        model, tally = trained.model, trained.folds
        save_model(model, space.staged / "model.tussock")
        mapped = map_survey(
            model, survey, space, precision=precision, units=units, polygons=polygons
        )
        if tally is None and plan.splits:
            tally = score_maps(mapped.maps, plan.splits[0].test)
            trials.add(model.predictor, plan.splits[0].test)
        metrics = Metrics.of(tally, site.scored_classes, plan.description)
        sensors = trials.ranking(model.predictor)
        return describe_map(space.staged, folder, model, mapped, metrics, site.notes, sensors)
