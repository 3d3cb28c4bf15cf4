from typing import Annotated

import typer

from tussock.cli import options
from tussock.cli.display import forward
from tussock.cli.summaries import show_map

Resolution = Annotated[
    float | None, typer.Option(metavar="METRES", help="Pixel size to map at. Default: the model's.")
]


def command(
    model: options.ModelFile,
    inputs: options.Inputs,
    output: options.OutputFolder,
    resolution: Resolution = None,
    zones: options.Zones = None,
    zone_field: options.ZoneField = None,
    probability: options.Probability = None,
    without: options.Without = None,
    min_area: options.MinArea = None,
    polygons: options.Polygons = False,
    precision: options.Precision = "auto",
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Map a survey with a saved model.

    Example: tussock predict site/model.tussock july.tif -o july
    """
    forward("predict", locals(), show_map)
