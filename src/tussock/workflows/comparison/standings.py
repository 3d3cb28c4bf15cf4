"""The result of a comparison, and its tables."""

from dataclasses import astuple, dataclass, fields
from pathlib import Path

from pydantic_core import to_json

from tussock.maps.metrics import Metrics
from tussock.models.network.size import FrameCost
from tussock.storage.tables import write_csv
from tussock.workflows.comparison.branches import Removal
from tussock.workflows.comparison.cover import CoverShare
from tussock.workflows.comparison.differences import PairedDifference
from tussock.workflows.result import Result

TABLES = (
    "scores.csv",
    "classes.csv",
    "differences.csv",
    "metrics.json",
    "removals.csv",
    "frames.csv",
    "cover.csv",
)
_SCORES = ("overall_accuracy", "kappa", "mean_iou", "macro_f1")
_COSTS = (
    "parameters",
    "multiply_accumulates_per_pixel",
    "steps",
    "training_seconds",
    "megapixels_per_second",
)


@dataclass(frozen=True)
class Standing:
    method: str
    validation_mean_iou: float
    test: Metrics
    mean_recall: float | None
    """Of the classes that have test pixels."""
    parameters: int | None
    multiply_accumulates_per_pixel: int | None
    steps: int | None
    training_seconds: float
    megapixels_per_second: float
    model: Path


@dataclass(frozen=True)
class Comparison(Result):
    winner: str
    """The method with the best mean IoU on validation labels. The test chooses nothing."""
    methods: list[Standing]
    """From the best on validation to the worst."""
    differences: list[PairedDifference]
    removals: list[Removal]
    frames: dict[str, FrameCost]
    """These two are for the dual-branch methods alone."""
    cover: dict[str, list[CoverShare]]
    """For the wetland study alone."""
    failures: dict[str, str]
    notes: tuple[str, ...]
    folder: Path


def write_tables(folder: Path, comparison: Comparison) -> None:
    scores, classes, differences, metrics, removals, frames, cover = map(folder.joinpath, TABLES)
    write_csv(
        scores,
        ("method", "validation_mean_iou", *_SCORES, "mean_recall", "region_accuracy", *_COSTS),
        (
            [
                *(row.method, row.validation_mean_iou),
                *(getattr(row.test, name) for name in _SCORES),
                row.mean_recall,
                row.test.by_region.overall_accuracy,
                *(getattr(row, name) for name in _COSTS),
            ]
            for row in comparison.methods
        ),
    )
    write_csv(
        classes,
        ("method", *vars(comparison.methods[0].test.classes[0])),
        ((row.method, *astuple(entry)) for row in comparison.methods for entry in row.test.classes),
    )
    compared = _SCORES[:3]
    write_csv(
        differences,
        (
            *("method", "reference", "unit", "units"),
            *(name + ending for name in compared for ending in ("", "_low", "_high")),
            *("p", "p_holm"),
        ),
        (
            [
                *(row.method, row.reference, row.unit, row.units),
                *(value for name in compared for value in astuple(getattr(row, name))),
                *(row.p, row.p_holm),
            ]
            for row in comparison.differences
        ),
    )
    if comparison.removals:
        write_csv(removals, tuple(vars(comparison.removals[0])), map(astuple, comparison.removals))
    if comparison.frames:
        write_csv(
            frames,
            ("method", *(field.name for field in fields(FrameCost))),
            ((name, *astuple(cost)) for name, cost in comparison.frames.items()),
        )
    if comparison.cover:
        write_csv(
            cover,
            ("method", *(field.name for field in fields(CoverShare))),
            ((name, *astuple(entry)) for name, own in comparison.cover.items() for entry in own),
        )
    metrics.write_bytes(to_json(comparison, indent=2, inf_nan_mode="null"))
