"""Results that several commands print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from tussock.cli.display import format_value, print_table

if TYPE_CHECKING:
    from tussock.assessment.confusion import Scores
    from tussock.assessment.intervals import Intervals
    from tussock.maps.areas import ClassArea
    from tussock.maps.metrics import Metrics
    from tussock.workflows.steps.publishing import MapResult


def show_metrics(metrics: "Metrics | None") -> None:
    if metrics is None:
        return
    if metrics.overall_accuracy is not None:
        sampled = metrics.split.kind == "sample"
        print_table(
            ("Class", "Points" if sampled else "Test pixels", "Producer's", "User's", "F1", "IoU"),
            [
                (c.name, c.support, c.producers_accuracy, c.users_accuracy, c.f1, c.iou)
                for c in metrics.classes
            ],
        )
        _show_scores("By area" if sampled else "By pixel", metrics, metrics.intervals)
        if not sampled:
            _show_scores("By region", metrics.by_region, metrics.region_intervals)
    typer.echo(metrics.split.sentence)


def _show_scores(title: str, scores: "Scores", intervals: "Intervals | None") -> None:
    span = intervals.overall_accuracy if intervals else None
    within = f" (95 %: {span.low:.3f}–{span.high:.3f})" if span else ""
    typer.echo(
        f"{title}: overall accuracy {format_value(scores.overall_accuracy)}{within}, "
        f"kappa {format_value(scores.kappa)}, mean IoU {format_value(scores.mean_iou)}"
    )


def show_areas(areas: Sequence["ClassArea"]) -> None:
    print_table(
        ("Class", "Id", "Pixels", "Hectares", "Share"),
        [(area.name, area.id, area.pixels, area.hectares, area.share) for area in areas],
    )


def show_map(result: "MapResult") -> None:
    show_areas(result.areas)
    show_metrics(result.metrics)
    typer.echo(f"Wrote {result.folder}. Open {result.report}")
