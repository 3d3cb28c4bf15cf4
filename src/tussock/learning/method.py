"""What a method is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

import pydantic

from tussock.errors import InputError
from tussock.labels.labels import Labels
from tussock.labels.splits import Split, carve_validation
from tussock.models.model import Model
from tussock.models.predictor import Predictor
from tussock.survey.survey import Survey
from tussock.training.budget import Budget

Settings = TypeVar("Settings", bound=pydantic.BaseModel)


@dataclass(frozen=True)
class Task:
    """One fit. A method never sees test labels; it carves any validation from `labels`."""

    survey: Survey
    labels: Labels
    layers: tuple[str, ...] | None = None
    """The names given to `--layers`, or None for the method's own choice."""
    budget: Budget = field(default_factory=Budget)
    seed: int = 0
    settings: Mapping[str, object] = field(default_factory=dict)
    """The pairs given to `--set`."""
    checkpoint: Path | None = None
    """A file, named for this very task, where long training may keep its state."""
    start: Model | None = None
    """The model to adapt. Its classes are matched with those of `labels` by name."""

    def validation_split(self, fraction: float) -> Split | None:
        return carve_validation(self.labels, fraction, self.seed)

    def parse_settings(self, schema: type[Settings]) -> Settings:
        known = ", ".join(schema.model_fields) or "none"
        for key in self.settings.keys() - schema.model_fields.keys():
            raise InputError(f"--set {key}: this method has no such setting. It has: {known}.")
        try:
            return schema.model_validate(self.settings)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise InputError(f"--set {key}={first['input']}: {first['msg']}.") from None


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    steps: int | None = None
    """How many training steps the time bought, for methods that take steps."""
    notes: tuple[str, ...] = ()
    """Plain sentences on what was chosen. They are printed, stored and shown in the report."""
    curves: Mapping[str, list[tuple[int, float]]] = field(default_factory=dict)
    """Step and value, for the loss and for any validation score."""


class Method(Protocol):
    def fit(self, task: Task) -> Fit: ...
