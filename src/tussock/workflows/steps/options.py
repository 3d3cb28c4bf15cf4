"""Options as users give them, checked before any work starts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tussock.errors import InputError
from tussock.learning.catalogue import family_of

_SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}


@dataclass(frozen=True)
class FitOptions:
    method: str
    seconds: float | None
    steps: int | None
    layers: tuple[str, ...] | None
    seed: int
    settings: Mapping[str, object]

    @classmethod
    def parse(
        cls,
        method: str,
        budget: str | float | None,
        steps: int | None,
        layers: str | Sequence[str] | None,
        seed: int,
        settings: Mapping[str, object] | None,
    ) -> "FitOptions":
        method = method.strip().lower()
        family_of(method)
        if budget is not None and steps is not None:
            raise InputError("Give --budget or --steps, not both: each sets how long to train.")
        if steps is not None and steps < 1:
            raise InputError(f"--steps {steps}: give a number of 1 or more.")
        if seed < 0:
            raise InputError(f"--seed {seed}: give a number of 0 or more.")
        seconds = None if budget is None else parse_seconds(budget)
        return cls(method, seconds, steps, parse_names(layers), seed, dict(settings or {}))


def parse_seconds(budget: str | float) -> float:
    found = re.fullmatch(r"(\d+\.?\d*)\s*([a-z]*)", str(budget).strip().lower())
    if not found or found[2] not in _SECONDS or float(found[1]) == 0:
        raise InputError(f"--budget {budget} is not a time. Write it like 120s, 10m or 1.5h.")
    return float(found[1]) * _SECONDS[found[2]]


def parse_names(names: str | Sequence[str] | None) -> tuple[str, ...] | None:
    """From a list, or from one text with commas."""
    if names is None:
        return None
    parts = names.split(",") if isinstance(names, str) else names
    return tuple(dict.fromkeys(part.strip() for part in parts if part.strip())) or None


def parse_sensors(without: str | Sequence[str] | None) -> tuple[str, ...]:
    text = without if isinstance(without, str) else ",".join(without or ())
    return parse_names(text.lower()) or ()


def check_precision(precision: str) -> None:
    if precision not in ("auto", "float32"):
        raise InputError(f"--precision {precision}: give auto or float32.")
