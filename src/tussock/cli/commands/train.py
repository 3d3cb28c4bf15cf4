from typing import TYPE_CHECKING

import typer

import tussock
from tussock.cli import options
from tussock.cli.display import run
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
    run(
        lambda: tussock.train(
            inputs,
            labels=labels,
            output=output,
            method=method,
            budget=budget,
            steps=steps,
            holdout=holdout,
            layers=layers,
            seed=seed,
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


def _show(result: "TrainResult") -> None:
    show_metrics(result.metrics)
    typer.echo(f"Wrote {result.model}")
