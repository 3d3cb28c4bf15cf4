from typing import TYPE_CHECKING, Annotated

import typer

from tussock.cli import options
from tussock.cli.display import forward, print_table

if TYPE_CHECKING:
    from tussock.workflows.explain import ExplainResult

Effort = Annotated[
    float, typer.Option(metavar="TIMES", help="Multiply the sample sizes, and so the time.")
]


def command(
    model: options.ModelFile,
    inputs: options.Inputs,
    output: options.OutputFolder,
    labels: options.OptionalLabels = None,
    class_field: options.ClassField = None,
    classes: options.Classes = None,
    plot_size: options.PlotSize = None,
    effort: Effort = 1.0,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Show what each sensor, layer and place contributes to a model.

    Example: tussock explain site/model.tussock rgb.tif ms.tif --labels plots.gpkg -o why
    """
    forward("explain", locals(), _show)


def _show(result: "ExplainResult") -> None:
    for kind, ranking in (("sensor", result.sensors), ("layer", result.layers)):
        print_table(
            (f"Hidden {kind}", "Fall in mean IoU", "Fall in probability"),
            [(each.name, each.mean_iou_fall, each.probability_fall) for each in ranking.effects],
        )
    typer.echo(f"Measured on {result.measured_on}.")
    typer.echo(f"Wrote {result.folder}. Open {result.folder / 'report.html'}")
