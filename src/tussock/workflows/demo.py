"""`tussock demo`."""

import logging
from pathlib import Path

from tussock.simulation.grassland import simulate_grassland
from tussock.storage.files import FilePath
from tussock.storage.results import check_results
from tussock.workflows.map import map
from tussock.workflows.steps.options import parse_seconds
from tussock.workflows.steps.publishing import MapResult, map_products

_log = logging.getLogger(__name__)

_SURVEY = "simulated-survey"


def demo(
    *, output: FilePath = "tussock-demo", budget: str | float = "45s", overwrite: bool = False
) -> MapResult:
    """Write a simulated survey in `output`, and map it."""
    folder = Path(output)
    parse_seconds(budget)
    check_results(folder, (*map_products(polygons=False), "model.tussock"), overwrite=overwrite)
    _log.info("Writing a simulated survey to %s. It shows no real place.", folder / _SURVEY)
    survey = simulate_grassland(folder / _SURVEY, sensors=("rgb", "ms", "thermal", "lidar"))
    return map(
        survey.inputs,
        labels=survey.labels,
        classes=survey.classes,
        output=folder,
        budget=budget,
        overwrite=overwrite,
    )
