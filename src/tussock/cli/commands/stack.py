from typing import TYPE_CHECKING

import typer

from tussock.cli import options
from tussock.cli.display import forward

if TYPE_CHECKING:
    from tussock.workflows.stack import StackResult


def command(
    inputs: options.Inputs,
    output: options.OutputFile,
    layers: options.Layers = None,
    resolution: options.Resolution = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write aligned layers as one float32 GeoTIFF.

    Example: tussock stack ortho.tif ms.tif cloud.laz --layers rgb,ndvi,chm -o stack.tif
    """
    forward("stack", locals(), _show)


def _show(result: "StackResult") -> None:
    others = f" and {len(result.files) - 1} more" if len(result.files) > 1 else ""
    typer.echo(f"Wrote {result.files[0]}{others}: {', '.join(result.layers)}")
