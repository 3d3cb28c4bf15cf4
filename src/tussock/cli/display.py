"""Run a workflow with its notes and progress on standard error, and print its result."""

import io
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any, TypeVar

import typer

import tussock
from tussock.cli.options import parse_settings
from tussock.errors import InputError, TussockError
from tussock.progress import Advance, listening

Result = TypeVar("Result")


def run(workflow: Callable[[], Result], show: Callable[[Result], None], *, as_json: bool) -> None:
    try:
        with _reporting():
            result = workflow()
    except (TussockError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    if as_json:
        from pydantic_core import to_json

        typer.echo(to_json(result, indent=2, inf_nan_mode="null"))
    else:
        # Redirected output on Windows has a code page, which lacks most scripts.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        show(result)


def forward(name: str, arguments: Mapping[str, Any], show: Callable[[Any], None]) -> None:
    """Run the workflow `name` with a command's `locals()`, which bear its parameters' names."""
    given = {key: value for key, value in arguments.items() if key != "as_json"}
    if "settings" in given:
        given["settings"] = parse_settings(given["settings"])
    run(lambda: getattr(tussock, name)(**given), show, as_json=arguments["as_json"])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Floats get three decimals or two digits, and None a dash. Numbers are aligned right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = list(rows)
    table = Table(box=box.SIMPLE_HEAD)
    for column, title in enumerate(header):
        numeric = all(isinstance(row[column], int | float | None) for row in body)
        table.add_column(Text(title), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*(Text(format_value(value)) for value in row))
    Console(width=None if sys.stdout.isatty() else 160).print(table)


def format_value(value: object) -> str:
    if value is None or value != value:
        return "–"
    if isinstance(value, float):
        return f"{value:.3f}" if value == 0 or abs(value) >= 0.001 else f"{value:.2g}"
    return str(value)


class _NotePrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar replaces the stream while it shows.
        print(record.getMessage(), file=sys.stderr)


@contextmanager
def _reporting() -> Iterator[None]:
    logger, handler = logging.getLogger("tussock"), _NotePrinter()
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(handler)
    with ExitStack() as stack:
        stack.callback(logger.removeHandler, handler)
        stack.callback(setattr, logger, "propagate", True)
        # Standard output carries the result alone, whatever a library prints.
        stack.enter_context(redirect_stdout(sys.stderr))
        if sys.stderr.isatty():
            stack.enter_context(_progress_bars())
        yield


@contextmanager
def _progress_bars() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    bars = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2)

    @contextmanager
    def bar(description: str, total: float) -> Iterator[Advance]:
        task = bars.add_task(description, total=total)
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)

    with bars, listening(bar):
        yield
