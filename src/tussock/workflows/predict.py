"""`tussock predict`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tussock.models.storing import load_model
from tussock.report.command import Command
from tussock.storage.files import FilePath, paths_in
from tussock.storage.results import check_results, result_folder
from tussock.survey.opening import Inputs
from tussock.workflows.steps.applying import open_for_model
from tussock.workflows.steps.mapping import MapRequest, map_survey
from tussock.workflows.steps.options import check_precision, parse_sensors
from tussock.workflows.steps.preparing import announce, survey_notes
from tussock.workflows.steps.publishing import (
    MapResult,
    check_map_folders,
    describe_map,
    map_products,
)

if TYPE_CHECKING:
    from tussock.maps.zones import ZoneInput


def predict(
    model: FilePath,
    inputs: Inputs,
    *,
    output: FilePath,
    resolution: float | None = None,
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
    """Map a survey with a saved model, by default at the resolution that the model learned."""
    command = Command.of(predict, locals())
    folder, products = Path(output), map_products(polygons=polygons)
    check_precision(precision)
    sources = [*paths_in(inputs), *paths_in(zones)]
    check_results(folder, products, overwrite=overwrite, sources=sources)
    fitted = load_model(Path(model))
    survey, differences = open_for_model(fitted, inputs, resolution, parse_sensors(without))
    check_results(folder, products, overwrite=overwrite, sources=survey.files)
    check_map_folders(folder, survey, products)
    announce(notes := (*survey_notes(survey), *differences))
    request = MapRequest.of(
        survey,
        fitted.card.classes,
        folder,
        precision=precision,
        min_area=min_area,
        polygons=polygons,
        probability=probability,
        zones=zones,
        zone_field=zone_field,
        scheduler=scheduler,
    )
    with result_folder(folder, products, overwrite=overwrite) as space:
        mapped = map_survey(fitted, survey, space, request)
        return describe_map(
            space.staged, folder, fitted, mapped, None, notes,
            survey=survey, command=command, zones=request.zones,
        )  # fmt: skip
