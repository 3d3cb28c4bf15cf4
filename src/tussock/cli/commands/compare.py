from typing import TYPE_CHECKING, Annotated

import typer

from tussock.cli import options
from tussock.cli.display import forward, print_table

if TYPE_CHECKING:
    from tussock.workflows.comparison.standings import Comparison

Methods = Annotated[str | None, typer.Option(metavar="A,B", help="The methods to compare.")]
Study = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="A paper's whole comparison: forest, grassland, selection or wetland."
    ),
]


def command(
    inputs: options.Inputs,
    output: options.OutputFolder,
    labels: options.OptionalLabels = None,
    methods: Methods = None,
    study: Study = None,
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
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find which method suits a site. --budget is for each.

    Example: tussock compare ortho.tif --labels plots.gpkg --methods auto,forest -o trial
    """
    forward("compare", locals(), _show)


def _show(result: "Comparison") -> None:
    print_table(
        ("Method", "Validation mean IoU", "Test mean IoU", "Test accuracy", "Training, s", "Mpx/s"),
        [
            (
                *(row.method, row.validation_mean_iou),
                *(row.test.mean_iou, row.test.overall_accuracy),
                *(round(row.training_seconds), row.megapixels_per_second),
            )
            for row in result.methods
        ],
    )
    for method, reason in result.failures.items():
        typer.echo(f"{method} failed: {reason}")
    typer.echo(result.methods[0].test.split.sentence)
    typer.echo(f"Best on validation: {result.winner}. Open {result.folder / 'report.html'}")
