from typing import TYPE_CHECKING

import typer

from tussock.cli import options
from tussock.cli.display import forward

if TYPE_CHECKING:
    from tussock.workflows.export import ExportResult


def command(
    model: options.ModelFile,
    output: options.OutputFile,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write a model's network as ONNX, with its scaling, layer names and classes.

    Example: tussock export site/model.tussock -o model.onnx
    """
    forward("export", locals(), _show)


def _show(result: "ExportResult") -> None:
    for kind, tensors in (("Input", result.inputs), ("Output", result.outputs)):
        for name, bands in tensors.items():
            typer.echo(f"{kind} {name}: {', '.join(bands)}")
    typer.echo(f"Wrote {result.file}")
