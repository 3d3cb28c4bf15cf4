from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tussock.cli import options
from tussock.cli.display import forward, print_table

if TYPE_CHECKING:
    from tussock.labels.audit import LabelAudit
    from tussock.workflows.inspect import Inspection

Write = Annotated[
    Path | None, typer.Option(metavar="TOML", help="Write what was understood, for you to edit.")
]
Prepare = Annotated[
    bool,
    typer.Option("--prepare", help="Also work through large clouds, series and striped mosaics."),
]
_MOST_SKIPPED = 30


def command(
    inputs: options.Inputs,
    labels: options.OptionalLabels = None,
    write: Write = None,
    resolution: options.Resolution = None,
    class_field: options.ClassField = None,
    classes: options.Classes = None,
    plot_size: options.PlotSize = None,
    prepare: Prepare = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Show what was understood of the inputs and why, and audit the labels.

    Example: tussock inspect export/ cloud.laz --labels plots.gpkg --write survey.toml
    """
    forward("inspect", locals(), _show)


def _show(result: "Inspection") -> None:
    _show_bands(result)
    _show_sensors(result)
    for skipped in result.skipped[:_MOST_SKIPPED]:
        typer.echo(f"Skipped {skipped.path}: {skipped.reason}.")
    if len(result.skipped) > _MOST_SKIPPED:
        typer.echo(f"Skipped {len(result.skipped) - _MOST_SKIPPED} more, which --json lists.")
    for note in result.notes:
        typer.echo(note)
    _show_run(result)
    if result.labels:
        _show_labels(result.labels)
    if result.written:
        typer.echo(f"Wrote {result.written}")


def _show_bands(result: "Inspection") -> None:
    rows = [
        (
            band.name,
            band.file.name + (f":{band.number}" if band.number else ""),
            band.name_reason,
            f"{band.unit} ({band.unit_reason})",
            None if band.low is None else f"{band.low:.5g} to {band.high:.5g}",
            band.nodata,
        )
        for band in result.bands
    ]
    print_table(("Band", "File", "Named by", "Unit", "1–99 %", "No data"), rows)


def _show_sensors(result: "Inspection") -> None:
    rows = [
        (
            sensor.name,
            f"{sensor.width} × {sensor.height}",
            sensor.resolution and f"{sensor.resolution:.3g} m",
            sensor.crs,
            f"{sensor.overlap:.0%}",
            sensor.position,
        )
        for sensor in result.sensors
    ]
    print_table(("Sensor", "Pixels", "Resolution", "CRS", "Overlap", "Position"), rows)


def _show_run(result: "Inspection") -> None:
    from rich.filesize import decimal

    grid, disk = result.grid, result.disk
    place = f" of {grid.resolution:.3g} m in {grid.crs}" if grid.crs else ", with no CRS"
    typer.echo(f"Grid: {grid.width} × {grid.height} px{place}, from {grid.reference}.")
    if grid.scenes > 1:
        typer.echo(f"That is the first of {grid.scenes} scenes, {grid.pixels:,} px in all.")
    typer.echo(
        f"Disk: at most {decimal(disk.map)} for a map, {decimal(disk.stack)} for a stack, and "
        f"{decimal(disk.cache)} in the cache."
    )
    typer.echo(f"Default layers: {', '.join(result.layers)}")
    typer.echo(f"Indices: {', '.join(result.indices) or 'none; name the bands as BANDS=FILE'}")


def _show_labels(audit: "LabelAudit") -> None:
    rows = [(one.id, one.name, one.regions, one.pixels) for one in audit.classes]
    print_table(("Id", "Class", "Regions", "Pixels"), rows)
    for note in audit.notes:
        typer.echo(note)
