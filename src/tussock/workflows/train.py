"""`tussock train`."""

import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tussock.labels.classes import ClassTable
from tussock.labels.opening import LabelInputs
from tussock.maps.metrics import Metrics
from tussock.models.model import Training
from tussock.models.storing import save_model
from tussock.storage.cache import cached_folder
from tussock.storage.files import FilePath, check_destination, paths_in
from tussock.storage.fingerprint import fingerprint
from tussock.survey.opening import Inputs
from tussock.workflows.result import Result
from tussock.workflows.steps.adapting import open_start
from tussock.workflows.steps.fitting import fit_plan
from tussock.workflows.steps.options import FitOptions
from tussock.workflows.steps.preparing import LabelOptions, prepare_site
from tussock.workflows.steps.scoring import score_predictor


@dataclass(frozen=True)
class TrainResult(Result):
    model: Path
    classes: ClassTable
    training: Training
    metrics: Metrics
    notes: tuple[str, ...]


def train(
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
    overwrite: bool = False,
) -> TrainResult:
    """Fit a model to a survey and its labels, score it on held-out labels, and save it.

    `budget` is the wall time of the whole call, in seconds or as text such as `"10m"`.
    `start_from` is a model to adapt to a new flight or to corrected labels.
    """
    started, path = time.monotonic(), Path(output)
    options = FitOptions.parse(method, budget, steps, layers, seed, settings)
    sources = [*paths_in(inputs), *paths_in(labels), *paths_in(start_from)]
    check_destination(path, overwrite=overwrite, sources=sources)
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
    )
    check_destination(path, overwrite=overwrite, sources=site.sources)
    work = cached_folder(f"training/{fingerprint(str(path.resolve()))}")
    score = partial(score_predictor, site.survey)
    trained = fit_plan(
        site.survey, site.plan, options, started=started, work=work, score=score, start=start
    )
    model, tally = trained.model, trained.folds
    if tally is None and site.plan.splits:
        tally = score(model.predictor, site.plan.splits[0].test)
    save_model(model, path)
    # Converting a network now, while PyTorch is loaded, saves `predict` several seconds.
    model.predictor.runner("float32")
    shutil.rmtree(work, ignore_errors=True)
    metrics = Metrics.of(tally, site.scored_classes, site.plan.description)
    return TrainResult(path, model.card.classes, model.card.training, metrics, site.notes)
