"""`tussock predict`."""

import math
from pathlib import Path

from tussock.models.bands import check_bands
from tussock.models.model import band_names
from tussock.models.storing import load_model
from tussock.storage.files import FilePath
from tussock.storage.results import check_results, result_folder
from tussock.survey.opening import Inputs, open_survey
from tussock.survey.survey import Survey
from tussock.workflows.steps.cleaning import mapping_units
from tussock.workflows.steps.mapping import map_survey
from tussock.workflows.steps.options import check_precision
from tussock.workflows.steps.preparing import announce, paths_in, resolution_of, survey_notes
from tussock.workflows.steps.publishing import (
    MapResult,
    check_map_folders,
    describe_map,
    map_products,
)


def predict(
    model: FilePath,
    inputs: Inputs,
    *,
    output: FilePath,
    resolution: float | None = None,
    min_area: float | None = None,
    polygons: bool = False,
    precision: str = "auto",
    overwrite: bool = False,
) -> MapResult:
    """Map a survey with a saved model, by default at the resolution that the model learned."""
    folder, products = Path(output), map_products(polygons=polygons)
    check_precision(precision)
    check_results(folder, products, overwrite=overwrite, sources=paths_in(inputs))
    fitted = load_model(Path(model))
    survey = open_survey(
        inputs,
        resolution=resolution,
        bands=band_names(fitted.predictor),
        model_resolution=fitted.card.resolution,
    )
    check_results(folder, products, overwrite=overwrite, sources=survey.files)
    check_map_folders(folder, survey, products)
    notes = (*survey_notes(survey), *_pixel_size_notes(survey, fitted.card.resolution))
    announce(notes)
    check_bands(survey, fitted.card.bands)
    units = mapping_units(survey, min_area)
    with result_folder(folder, products, overwrite=overwrite) as space:
        mapped = map_survey(
            fitted, survey, space, precision=precision, units=units, polygons=polygons
        )
        return describe_map(space.staged, folder, fitted, mapped, None, notes)


def _pixel_size_notes(survey: Survey, learned: float | None) -> list[str]:
    if learned is None:
        return []
    mapped, scene = resolution_of(survey), survey.scenes[0]
    if mapped is None or not math.isclose(mapped, learned, rel_tol=0.05):
        size = "of unknown size" if mapped is None else f"of {mapped:.3g} m"
        return [
            f"The model learned from pixels of {learned:.3g} m, and maps pixels {size}. "
            "Its accuracy may not hold."
        ]
    if all(scene.grid != scene.sensor_grid(sensor) for sensor in survey.sensors):
        return [f"Resampled to {mapped:.3g} m, the pixel size that the model learned."]
    return []
