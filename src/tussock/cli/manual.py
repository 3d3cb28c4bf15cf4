"""`python -m tussock.cli.manual` prints docs/reference.md, from the commands themselves."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import typer.main

import tussock
from tussock.cli.app import app

_INTRODUCTION = """\
# Command and Python reference

`make docs` writes this page from the code. Each command is also a [function](python.md) of the same
name. An option such as `--plot-size` is the keyword `plot_size`, `-o` is `output`, and `--set` is
`settings`.

A problem with the input gives exit status 2 and one message, or `tussock.InputError` in Python. Any
other failure gives 1. With `--json`, standard output holds the result's fields and nothing else."""


def reference() -> str:
    commands = typer.main.get_command(app).commands  # type: ignore[attr-defined]
    uses = Counter(_row(option) for command in commands.values() for option in command.params)
    shared = [row for row, count in uses.items() if count > 2]
    parts = [_INTRODUCTION, " · ".join(f"[`{name}`](#{name})" for name in commands)]
    parts += ["## Shared options", _table(shared)]
    for name, command in commands.items():
        summary, *examples = described(command)
        own = [row for row in map(_row, command.params) if row not in shared]
        common = [f"`{_spelling(option)}`" for option in command.params if _row(option) in shared]
        parts += [
            f"## {name}",
            summary,
            "\n".join(["```", *examples, "```"]),
            _table(own) if own else "",
        ]
        parts += [f"Shared: {', '.join(common)}.", _function(getattr(tussock, name))]
    for name in tussock.REGISTRATIONS:
        function = getattr(tussock, name)
        parts += [f"## {name}", inspect.getdoc(function) or "", _function(function)]
    return "\n\n".join(filter(None, parts))


def described(command: Any) -> list[str]:
    """Its summary, and then each of its examples."""
    return " ".join(command.help.split()).split(" Example: ")


def _takes_value(option: Any) -> bool:
    return option.param_type_name == "option" and not option.is_flag


def _spelling(option: Any) -> str:
    if option.param_type_name == "argument":
        return option.metavar
    name = min(option.opts, key=len)
    return f"{name} {option.metavar or 'VALUE'}" if _takes_value(option) else name


def _row(option: Any) -> str:
    has_default = _takes_value(option) and option.default is not None
    meaning = (option.help or "") + f" Default: {option.default}." * has_default
    cells = (cell.replace("|", r"\|") for cell in (f"`{_spelling(option)}`", meaning))
    return f"| {' | '.join(cells)} |"


def _table(rows: Iterable[str]) -> str:
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows])


def _function(function: Callable[..., Any]) -> str:
    signature = inspect.signature(function)
    plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    text = f"Python: `tussock.{function.__name__}{inspect.Signature(plain)}`"
    result = signature.return_annotation
    fields = getattr(result, "__dataclass_fields__", None) or getattr(result, "model_fields", ())
    names = ", ".join(f"`{name}`" for name in fields)
    return f"{text}. Its result has {names}." if names else f"{text}."


if __name__ == "__main__":
    print(reference())
