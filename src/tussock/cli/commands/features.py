from typing import TYPE_CHECKING

import typer

import tussock
from tussock.cli import options
from tussock.cli.display import print_table, run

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
    run(
        lambda: tussock.features(
            inputs,
            labels=labels,
            output=output,
            layers=layers,
            settings=options.parse_settings(settings),
            resolution=resolution,
            class_field=class_field,
            classes=classes,
            plot_size=plot_size,
            overwrite=overwrite,
        ),
        _show,
        as_json=as_json,
    )


def _show(result: "FeaturesResult") -> None:
    if result.missing:
        print_table(("Feature", "Regions without a value"), result.missing.items())
    typer.echo(f"Wrote {result.table}: {result.regions:,} regions, {len(result.features)} features")
