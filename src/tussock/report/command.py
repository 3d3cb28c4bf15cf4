"""The command line that repeats a call of a workflow."""

import inspect
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tussock.storage.remote import without_secrets

# These change where and whether a result is written, and never the result.
_LEFT_OUT = ("overwrite", "scheduler")
_IN_MEMORY = "SAVED_FILE"
_TO_REPEAT = re.compile(r"To repeat this run with --steps, add --set (\S+)\.")


@dataclass(frozen=True)
class Command:
    name: str
    positional: tuple[str, ...]
    options: Mapping[str, tuple[str, ...]]
    """The values of each option that is not at its default. A flag has none."""

    @classmethod
    def of(cls, workflow: Callable[..., object], arguments: Mapping[str, object]) -> "Command":
        """`arguments` are the workflow's `locals()`, before it changes any."""
        positional: list[str] = []
        options: dict[str, tuple[str, ...]] = {}
        for name, parameter in inspect.signature(workflow).parameters.items():
            value, default = arguments[name], parameter.default
            at_default = type(value) is type(default) and value == default
            if parameter.kind is not parameter.KEYWORD_ONLY:
                positional += _words(value)
            elif value is True and name not in _LEFT_OUT:
                options[name] = ()
            elif not at_default and name not in _LEFT_OUT and (words := tuple(_words(value))):
                options[name] = (",".join(words),) if name == "layers" else words
        if "output" in options:  # the first result is in the way, and is wanted for comparison
            folder = options["output"][0].rstrip("/\\")
            options["output"] = (f"{folder}{'/' if folder.endswith('.') else '-'}again",)
        return cls(workflow.__name__, tuple(positional), options)

    def with_steps(self, steps: int, notes: Sequence[str] = ()) -> "Command":
        """A time buys another number of steps on every run. `notes` say what else it decided."""
        kept = {name: words for name, words in self.options.items() if name != "budget"}
        if decided := [found[1] for note in notes if (found := _TO_REPEAT.fullmatch(note))]:
            kept["settings"] = (*kept.get("settings", ()), *decided)
        return replace(self, options={"steps": (str(steps),), **kept})

    @property
    def is_complete(self) -> bool:
        """Whether it names everything, as it cannot name a table that Python held in memory."""
        return not any(_IN_MEMORY in words for words in (self.positional, *self.options.values()))

    @property
    def words(self) -> list[str]:
        options = []
        for name, values in self.options.items():
            flag = "--set" if name == "settings" else "--" + name.replace("_", "-")
            options += [word for value in values for word in (flag, value)] or [flag]
        if any(word.startswith("-") for word in self.positional):
            return ["tussock", self.name, *options, "--", *self.positional]
        return ["tussock", self.name, *self.positional, *options]

    def quoted(self, *, powershell: bool) -> list[str]:
        return list(map(_for_powershell if powershell else shlex.quote, self.words))


def _words(value: object) -> Iterator[str]:
    if isinstance(value, list | tuple):
        for each in value:
            yield from _words(each)
    elif isinstance(value, Mapping):
        yield from (f"{key}={each}" for key, each in value.items())
    elif isinstance(value, str | os.PathLike):
        yield without_secrets(os.fspath(value))
    elif value is not None:
        yield str(value) if isinstance(value, int | float) else _IN_MEMORY


def _for_powershell(word: str) -> str:
    """It takes curly quotes for straight ones, so they are doubled too."""
    if re.fullmatch(r"--[a-z-]+|[A-Za-z][\w.:/\\-]*", word, re.ASCII):
        return word
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
