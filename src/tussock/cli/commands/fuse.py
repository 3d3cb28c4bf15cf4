from dataclasses import astuple
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from tussock.cli import options
from tussock.cli.display import forward, print_table

if TYPE_CHECKING:
    from tussock.workflows.fuse import FuseResult

_HEADER = (
    *("Image", "Post-processed", "Entropy", "Spatial frequency", "Mean gradient"),
    *("Laplacian variance", "Tenengrad", "RMS contrast", "Composite", "L1", "MS-SSIM"),
)


def command(
    inputs: options.Inputs,
    output: options.OutputFolder,
    network: Annotated[
        str, Option(metavar="mspf|rcaf|daef|daf|all", help="all trains the four, and picks one.")
    ] = "mspf",
    budget: options.Budget = None,
    steps: options.Steps = None,
    layers: options.Layers = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    resolution: options.Resolution = None,
    labels: options.OptionalLabels = None,
    class_field: options.ClassField = None,
    classes: options.Classes = None,
    plot_size: options.PlotSize = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Fuse a survey's layers into one image, and measure its quality. It needs no labels.

    Example: tussock fuse ortho.tif ms.tif thermal=heat.tif cloud.laz -o fused/
    """
    forward("fuse", locals(), _show)


def _show(result: "FuseResult") -> None:
    rows = map(astuple, result.quality)
    print_table(_HEADER, ((name, "yes" if done else "no", *rest) for name, done, *rest in rows))
    where = result.files[0] if len(result.files) == 1 else result.files[0].parent
    typer.echo(f"Wrote {where} with {result.network}, and {result.report}")
