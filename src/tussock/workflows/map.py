"""`tussock map`."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tussock.labels.labels import Labels
from tussock.labels.opening import LabelInputs
from tussock.labels.tally import Tally
from tussock.maps.metrics import Metrics
from tussock.models.predictor import Predictor
from tussock.models.storing import save_model
from tussock.report.command import Command
from tussock.storage.files import FilePath, paths_in
from tussock.storage.results import check_results, result_folder
from tussock.survey.opening import Inputs
from tussock.tiling.cluster import check_scheduler
from tussock.workflows.steps.adapting import open_start
from tussock.workflows.steps.fitting import fit_plan
from tussock.workflows.steps.mapping import MapRequest, map_survey
from tussock.workflows.steps.options import FitOptions, check_precision, parse_sensors
from tussock.workflows.steps.preparing import LabelOptions, prepare_site
from tussock.workflows.steps.publishing import (
    MapResult,
    check_map_folders,
    describe_map,
    map_products,
)
from tussock.workflows.steps.ranking import SensorTrials
from tussock.workflows.steps.scoring import score_maps, score_predictor

if TYPE_CHECKING:
    from tussock.maps.zones import ZoneInput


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
    start_from: FilePath | None = None,
    resolution: float | None = None,
    class_field: str | None = None,
    classes: FilePath | None = None,
    plot_size: float | None = None,
    zones: "ZoneInput | None" = None,
    zone_field: str | None = None,
    probability: str | Sequence[str] | None = None,
    without: str | Sequence[str] | None = None,
    min_area: float | None = None,
    polygons: bool = False,
    precision: str = "auto",
    scheduler: str | None = None,
    overwrite: bool = False,
) -> MapResult:
    """Train on a survey and its labels, map it, and score the map on held-out labels."""
    command = Command.of(map, locals())
    started, folder = time.monotonic(), Path(output)
    options = FitOptions.parse(method, budget, steps, layers, seed, settings)
    check_precision(precision)
    products = (*map_products(polygons=polygons), "model.tussock")
    sources = [
        path for each in (inputs, labels, holdout, start_from, zones) for path in paths_in(each)
    ]
    check_results(folder, products, overwrite=overwrite, sources=sources)
    start = open_start(start_from, options)
    site = prepare_site(
        inputs,
        labels,
        LabelOptions(class_field, classes, plot_size),
        resolution=resolution,
        layers=options.layers,
        holdout=holdout,
        seed=seed,
        start=start,
        without=parse_sensors(without),
    )
    survey, plan = site.survey, site.plan
    check_results(folder, products, overwrite=overwrite, sources=site.sources)
    check_map_folders(folder, survey, products)
    check_scheduler(scheduler, survey.files)
    request = MapRequest.of(
        survey,
        plan.final.classes,
        folder,
        precision=precision,
        min_area=min_area,
        polygons=polygons,
        probability=probability,
        zones=zones,
        zone_field=zone_field,
        scheduler=scheduler,
    )
    trials = SensorTrials(survey, plan, seed)

    def score(predictor: Predictor, test: Labels) -> Tally:
        trials.add(predictor, test)
        return score_predictor(survey, predictor, test, request.units)

    with result_folder(folder, products, overwrite=overwrite) as space:
        trained = fit_plan(
            survey, plan, options, started=started, work=space.work, score=score, start=start
        )
        model, tally = trained.model, trained.folds
        save_model(model, space.staged / "model.tussock")
        test = plan.splits[0].test if plan.splits and tally is None else None
        mapped = map_survey(model, survey, space, request, test)
        if test and request.zones:
            # The split's statement is of all its test labels, and the map lacks those outside.
            tally = score(model.predictor, test)
        elif test:
            tally = score_maps(mapped.maps, test)
            trials.add(model.predictor, test)
        metrics = Metrics.of(tally, site.scored_classes, plan.description)
        sensors = trials.ranking(model.predictor)
        return describe_map(
            space.staged, folder, model, mapped, metrics, site.notes, sensors,
            survey=survey, command=command, plan=plan, zones=request.zones,
        )  # fmt: skip
