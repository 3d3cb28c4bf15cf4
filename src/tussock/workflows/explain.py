"""`tussock explain`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic_core import to_json

from tussock.attribution.explanation import Explanation, explain_model
from tussock.attribution.occlusion import Ranking
from tussock.attribution.places import Place
from tussock.attribution.probe import Probe
from tussock.attribution.shapley import Shap
from tussock.errors import InputError
from tussock.labels.classes import ClassTable
from tussock.labels.grounds import survey_ground
from tussock.labels.labels import Labels
from tussock.labels.learned import LearnedLabels
from tussock.labels.opening import LabelInputs
from tussock.models.bands import check_bands
from tussock.models.model import Model, band_names
from tussock.models.occluding import layers_of
from tussock.models.storing import load_model
from tussock.phrases import listing
from tussock.report.explanation_page import write_explanation_page
from tussock.storage.files import FilePath
from tussock.storage.results import Workspace, check_folders, check_results, result_folder
from tussock.storage.tables import write_csv
from tussock.survey.opening import Inputs, open_survey
from tussock.survey.survey import Survey
from tussock.tiling.rasters import RasterOutput, assemble, write_chunk
from tussock.workflows.result import Result
from tussock.workflows.steps.preparing import (
    LabelOptions,
    announce,
    name_of,
    paths_in,
    survey_notes,
)

_PRODUCTS = ("sensors.csv", "layers.csv", "shap.csv", "places", "explanation.json", "report.html")


@dataclass(frozen=True)
class PlaceFiles:
    """Paths are within the output folder."""

    class_id: int
    scene: str | None
    gradcam: str
    occlusion: str
    window_pixels: int


@dataclass(frozen=True)
class ExplainResult(Result):
    folder: Path
    measured_on: Literal["held-out labels", "predictions"]
    classes: ClassTable
    """In the order of every list by class."""
    sensors: Ranking
    layers: Ranking
    shap: Shap
    joined_bands: dict[str, list[str]]
    places: list[PlaceFiles]
    notes: tuple[str, ...]


def explain(
    model: FilePath,
    inputs: Inputs,
    *,
    output: FilePath,
    labels: "LabelInputs | None" = None,
    class_field: str | None = None,
    classes: FilePath | None = None,
    plot_size: float | None = None,
    effort: float = 1.0,
    seed: int = 0,
    overwrite: bool = False,
) -> ExplainResult:
    """What each sensor, layer and place contributes to a saved model's decisions.

    It is measured on those labels that the model did not learn from, or if there are none on the
    model's own predictions. `effort` multiplies the sample sizes.
    """
    folder = Path(output)
    if not 0 < effort < math.inf:
        raise InputError(f"--effort {effort} is not a positive number. The default is 1.")
    if seed < 0:
        raise InputError(f"--seed {seed} is negative. Give a whole number from 0.")
    sources = [*paths_in(labels), *paths_in(classes)]
    check_results(folder, _PRODUCTS, overwrite=overwrite, sources=sources)
    check_folders(folder, ["places"])
    fitted = load_model(Path(model))
    card, predictor = fitted.card, fitted.predictor
    if any(layer.name not in card.layer_means for layer in layers_of(predictor)):
        raise InputError(f"{model} lacks its layers' training means. Train the model again.")
    survey = open_survey(inputs, bands=band_names(predictor), model_resolution=card.resolution)
    check_bands(survey, card.bands)
    test, label_notes = _held_out(
        fitted, survey, labels, LabelOptions(class_field, classes, plot_size)
    )
    announce(notes := (*survey_notes(survey), *label_notes))
    with result_folder(folder, _PRODUCTS, overwrite=overwrite) as space:
        probe = Probe(predictor, card.layer_means, len(card.classes))
        found = explain_model(probe, survey, test, effort=effort, seed=seed)
        result = ExplainResult(
            folder=folder,
            measured_on="predictions" if test is None else "held-out labels",
            classes=card.classes,
            sensors=found.sensors,
            layers=found.layers,
            shap=found.shap,
            joined_bands=found.joined,
            places=[_write_place(space, place, card.classes) for place in found.places],
            notes=(*notes, f"Method {card.training.method}; effort {effort:g}, seed {seed}."),
        )
        _write_tables(space.staged, found, [entry.name for entry in card.classes])
        document = to_json(result, indent=2, exclude={"folder"}, inf_nan_mode="null")
        (space.staged / "explanation.json").write_bytes(document)
        write_explanation_page(space.staged / "report.html", found, card.classes, result.notes)
        return result


def _held_out(
    model: Model, survey: Survey, labels: "LabelInputs | None", options: LabelOptions
) -> tuple[Labels | None, tuple[str, ...]]:
    """The labels that may be scored, if any, and notes on those that may not."""
    if labels is None and not survey.label_files:
        return None, ("No labels were given, so the model's own predictions are explained.",)
    known, grounds = model.card.classes, survey_ground(survey, layers_of(model.predictor))
    given = options.open(labels, grounds, known=known, files=survey.label_files)
    foreign = [entry.name for entry in given.classes[len(known) :]]
    if not given.class_pixels[: len(known)].any():
        raise InputError(
            f"{name_of(labels)}: the classes there ({listing(foreign)}) match none of the model's "
            f"({listing([entry.name for entry in known])}). Name their ids with --classes, or "
            "check --class-field."
        )
    test = LearnedLabels.from_text(model.card.learned_labels).remove_from(given)
    if foreign:
        test = test.noting(f"Left out, because the model lacks these classes: {listing(foreign)}.")
    if test.class_pixels[: len(known)].any():
        return test, test.notes
    return None, (
        *test.notes,
        "No label is held out, so the model's own predictions are explained.",
    )


def _write_tables(folder: Path, found: Explanation, names: Sequence[str]) -> None:
    for kind, ranking in (("sensor", found.sensors), ("layer", found.layers)):
        write_csv(
            folder / f"{kind}s.csv",
            (kind, "mean_iou_fall", "probability_fall", *names),
            [
                (e.name, e.mean_iou_fall, e.probability_fall, *e.class_falls)
                for e in ranking.effects
            ],
        )
    rows = [(each.name, each.mean, *each.by_class) for each in found.shap.importances]
    write_csv(folder / "shap.csv", ("layer", "mean", *names), rows)


def _write_place(space: Workspace, place: Place, classes: ClassTable) -> PlaceFiles:
    entry, scene = classes[place.class_index], place.patch.scene
    grid, chunk, paths = scene.grid.crop(place.patch.window), space.work / "place.tif", []
    (space.staged / "places").mkdir(exist_ok=True)
    for kind, values in (("gradcam", place.gradcam), ("occlusion", place.occlusion)):
        paths.append(f"places/{entry.id}-{kind}.tif")
        raster = RasterOutput(space.staged / paths[-1], "float32", math.nan, (entry.name,))
        write_chunk(chunk, values[None], raster)
        assemble(grid, {grid.window: chunk}, raster)
    return PlaceFiles(entry.id, scene.id, paths[0], paths[1], place.window)
