"""Results that several commands print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from tussock.cli.display import format_value, print_table

if TYPE_CHECKING:
    from tussock.maps.areas import ClassArea
    from tussock.maps.metrics import Metrics
    from tussock.workflows.steps.publishing import MapResult


def show_metrics(metrics: "Metrics | None") -> None:
    if metrics is None:
        return
    if metrics.overall_accuracy is not None:
        print_table(
            ("Class", "Test pixels", "Producer's", "User's", "F1", "IoU"),
            [
                (c.name, c.support, c.producers_accuracy, c.users_accuracy, c.f1, c.iou)
                for c in metrics.classes
            ],
        )
        for unit, scores in (("pixel", metrics), ("region", metrics.by_region)):
            typer.echo(
                f"By {unit}: overall accuracy {format_value(scores.overall_accuracy)}, "
                f"kappa {format_value(scores.kappa)}, mean IoU {format_value(scores.mean_iou)}"
            )
    typer.echo(metrics.split.sentence)


def show_areas(areas: Sequence["ClassArea"]) -> None:
    print_table(
        ("Class", "Id", "Pixels", "Hectares", "Share"),
        [(area.name, area.id, area.pixels, area.hectares, area.share) for area in areas],
    )


def show_map(result: "MapResult") -> None:
    show_areas(result.areas)
    show_metrics(result.metrics)
    typer.echo(f"Wrote {result.folder}. Open {result.report}")
