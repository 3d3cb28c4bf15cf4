from pathlib import Path

from tussock.cli import options
from tussock.cli.display import forward
from tussock.cli.summaries import show_map


def command(
    output: options.OutputFolder = Path("tussock-demo"),
    budget: options.Budget = "45s",
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write a simulated survey, and map it.

    Example: tussock demo -o demo
    """
    forward("demo", locals(), show_map)
