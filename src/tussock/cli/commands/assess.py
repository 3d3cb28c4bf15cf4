from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tussock.cli import options
from tussock.cli.display import forward, print_table
from tussock.cli.summaries import show_areas, show_metrics

if TYPE_CHECKING:
    from tussock.maps.change import Change
    from tussock.maps.landscape import ClassPattern
    from tussock.workflows.assess import AssessResult

Map = Annotated[
    str, typer.Argument(metavar="MAP", help="A class map, a path with {id}, or a folder of maps.")
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="DIR", help="Also write the tables and a report here."),
]
Against = Annotated[
    str | None,
    typer.Option(metavar="OTHER_MAP", help="An earlier map, to measure the change since."),
]


def command(
    map: Map,
    labels: options.OptionalLabels = None,
    output: Output = None,
    zones: options.Zones = None,
    zone_field: options.ZoneField = None,
    against: Against = None,
    class_field: options.ClassField = None,
    classes: options.Classes = None,
    plot_size: options.PlotSize = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Give the areas and scores of any class map.

    Example: tussock assess site/map.tif --labels check.gpkg

    Example: tussock assess site/map.tif --zones paddocks.gpkg -o cover

    Example: tussock assess july/map.tif --against may/map.tif -o change
    """
    forward("assess", locals(), _show)


def _show(result: "AssessResult") -> None:
    show_areas(result.areas)
    if result.zones:
        _show_patterns([*result.zones, *result.patches])
    if result.change:
        _show_change(result.change)
    show_metrics(result.metrics)
    if result.metrics and (adjusted := result.metrics.adjusted_areas):
        row_of = attrgetter(
            "name", "hectares", "low_hectares", "high_hectares", "share", "low_share", "high_share"
        )
        print_table(
            ("Class", "Adjusted ha", "95 % from", "to", "Adjusted share", "95 % from", "to"),
            map(row_of, adjusted),
        )
    if result.folder:
        typer.echo(f"Wrote {result.folder}")


def _show_patterns(patterns: Sequence["ClassPattern"]) -> None:
    rows = [
        (
            "Whole map" if row.zone is None else row.zone,
            row.name,
            row.hectares,
            row.share,
            row.patches,
            row.mean_patch_hectares,
            row.edge_density,
        )
        for row in patterns
        if row.pixels
    ]
    print_table(("Zone", "Class", "Hectares", "Share", "Patches", "Mean ha", "Edge, m/ha"), rows)


def _show_change(change: "Change") -> None:
    names = [entry.name for entry in change.classes]
    unit, matrix = change.matrix
    print_table(
        (f"{unit.capitalize()}, from (rows) to", *names),
        [(name, *row) for name, row in zip(names, matrix, strict=True)],
    )
    typer.echo(f"From {change.earlier} to {change.later}, {change.changed_share:.1%} differs.")
