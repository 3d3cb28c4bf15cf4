"""`tussock predict`."""

from pathlib import Path

from tussock.models.bands import check_bands
from tussock.models.model import band_names
from tussock.models.storing import load_model
from tussock.storage.files import FilePath
from tussock.storage.results import check_results, result_folder
from tussock.survey.opening import Inputs, open_survey
from tussock.workflows.steps.cleaning import mapping_units
from tussock.workflows.steps.mapping import map_survey
from tussock.workflows.steps.options import check_precision
from tussock.workflows.steps.preparing import announce
from tussock.workflows.steps.publishing import MapResult, describe_map, map_products


def predict(
    model: FilePath,
    inputs: Inputs,
    *,
    output: FilePath,
    min_area: float | None = None,
    polygons: bool = False,
    precision: str = "auto",
    overwrite: bool = False,
) -> MapResult:
    """Map a survey with a saved model, at the resolution that the model learned."""
    folder, products = Path(output), map_products(polygons=polygons)
    check_precision(precision)
    check_results(folder, products, overwrite=overwrite)
    fitted = load_model(Path(model))
    survey = open_survey(
        inputs, bands=band_names(fitted.predictor), model_resolution=fitted.card.resolution
    )
    announce(survey.notes)
    check_bands(survey, fitted.card.bands)
    units = mapping_units(survey, min_area)
    with result_folder(folder, products, overwrite=overwrite) as space:
        mapped = map_survey(
            fitted, survey, space, precision=precision, units=units, polygons=polygons
        )
        return describe_map(space.staged, folder, fitted, mapped, None, survey.notes)
