from typing import TYPE_CHECKING

from tussock.cli import options
from tussock.cli.display import forward, print_table

if TYPE_CHECKING:
    from tussock.workflows.methods import MethodEntry


def command(as_json: options.Json = False) -> None:
    """List every method, with the sensors that it needs.

    Example: tussock methods
    """
    forward("methods", locals(), _show)


def _show(entries: "list[MethodEntry]") -> None:
    print_table(
        ("Method", "Sensors", "What it is"), [(e.name, e.sensors, e.summary) for e in entries]
    )
