"""The `tussock` command."""

import atexit
import ctypes
import gc
import importlib
import platform
from typing import Annotated

import typer

import tussock

app = typer.Typer(
    help="Turn drone and satellite surveys and a few field labels into a vegetation map with an "
    "accuracy statement. Start with: tussock demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for _name in tussock.COMMANDS:
    app.command(_name)(importlib.import_module(f"tussock.cli.commands.{_name}").command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(tussock.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


_MALLOC = {-8: 1, -3: 100 << 20, -1: 1 << 30}  # M_ARENA_MAX, M_MMAP_ and M_TRIM_THRESHOLD


def main() -> None:
    # The libraries make a million lasting objects. Searching them for cycles as they load, and
    # again at exit, would take up to a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # Every chunk would otherwise hand its arrays back to the system, and get them anew.
        for setting, value in _MALLOC.items():
            ctypes.CDLL(None).mallopt(setting, value)
    app(prog_name="tussock")
