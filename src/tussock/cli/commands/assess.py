from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tussock.cli import options
from tussock.cli.display import forward
from tussock.cli.summaries import show_areas, show_metrics

if TYPE_CHECKING:
    from tussock.workflows.assess import AssessResult

Map = Annotated[
    str, typer.Argument(metavar="MAP", help="A class map, a path with {id}, or a folder of maps.")
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="DIR", help="Also write the tables and a report here."),
]


def command(
    map: Map,
    labels: options.OptionalLabels = None,
    output: Output = None,
    class_field: options.ClassField = None,
    classes: options.Classes = None,
    plot_size: options.PlotSize = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Give the areas and scores of any class map.

    Example: tussock assess site/map.tif --labels check.gpkg
    """
    forward("assess", locals(), _show)


def _show(result: "AssessResult") -> None:
    show_areas(result.areas)
    show_metrics(result.metrics)
    if result.folder:
        typer.echo(f"Wrote {result.folder}")
