from typing import TYPE_CHECKING

import typer

from tussock.cli import options
from tussock.cli.display import forward, print_table

if TYPE_CHECKING:
    from tussock.workflows.features import FeaturesResult


def command(
    inputs: options.Inputs,
    output: options.OutputFile,
    labels: options.OptionalLabels = None,
    layers: options.Layers = None,
    settings: options.Settings = None,
    resolution: options.Resolution = None,
    class_field: options.ClassField = None,
    classes: options.Classes = None,
    plot_size: options.PlotSize = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write a table of bands, indices and texture for each labelled region.

    Example: tussock features ortho.tif ms.tif --labels plots.gpkg -o table.csv
    """
    forward("features", locals(), _show)


def _show(result: "FeaturesResult") -> None:
    if result.missing:
        print_table(("Feature", "Regions without a value"), result.missing.items())
    typer.echo(f"Wrote {result.table}: {result.regions:,} regions, {len(result.features)} features")
