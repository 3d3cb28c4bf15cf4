from typing import TYPE_CHECKING

import typer

from tussock.cli import options
from tussock.cli.display import forward
from tussock.cli.summaries import show_metrics

if TYPE_CHECKING:
    from tussock.workflows.train import TrainResult


def command(
    inputs: options.Inputs,
    output: options.OutputFile,
    labels: options.OptionalLabels = None,
    method: options.Method = "auto",
    budget: options.Budget = None,
    steps: options.Steps = None,
    holdout: options.Holdout = None,
    layers: options.Layers = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    start_from: options.StartFrom = None,
    resolution: options.Resolution = None,
    class_field: options.ClassField = None,
    classes: options.Classes = None,
    plot_size: options.PlotSize = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Fit a model to a survey and its labels.

    Example: tussock train ortho.tif --labels plots.gpkg --budget 120s -o model.tussock
    """
    forward("train", locals(), _show)


def _show(result: "TrainResult") -> None:
    show_metrics(result.metrics)
    typer.echo(f"Wrote {result.model}")
