"""Show what was understood of the inputs and labels, before anything is run on them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tussock.errors import InputError
from tussock.labels.audit import LabelAudit, audit_labels
from tussock.labels.grounds import survey_ground
from tussock.layers.indices import INDICES
from tussock.storage.files import FilePath, check_destination, paths_in
from tussock.survey import summary
from tussock.survey.arguments import Inputs, parse_inputs
from tussock.survey.exports import Skipped
from tussock.survey.opening import describe_plans, survey_of
from tussock.survey.placing import working_grid
from tussock.survey.planning import ScenePlan, plan_scenes
from tussock.survey.settings import LabelFile, Settings
from tussock.survey.survey import Survey
from tussock.survey.writing import write_settings
from tussock.workflows.result import Result

if TYPE_CHECKING:
    from tussock.labels.opening import LabelInputs

_QUICK_BYTES = 16 * 2**20  # a cloud, series or striped mosaic of this size is ready in seconds


@dataclass(frozen=True)
class Inspection(Result):
    """Of a collection, the bands and sensors are those of its first scene."""

    bands: tuple[summary.BandFacts, ...]
    sensors: tuple[summary.SensorFacts, ...]
    grid: summary.GridFacts
    disk: summary.DiskFacts
    layers: tuple[str, ...]
    """Those used by default."""
    indices: tuple[str, ...]
    """The indices and formulas that these bands allow."""
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]
    labels: LabelAudit | None
    written: Path | None


def inspect(
    inputs: Inputs,
    *,
    labels: "LabelInputs | None" = None,
    write: FilePath | None = None,
    resolution: float | None = None,
    class_field: str | None = None,
    classes: FilePath | None = None,
    plot_size: float | None = None,
    prepare: bool = False,
    overwrite: bool = False,
) -> Inspection:
    """Describe the inputs from their headers and a sample of their values, and audit the labels.

    `write` names a survey.toml to write, which spells out what was understood. Large clouds,
    series and striped mosaics are read only with `prepare`, which does what a first run would.
    """
    written = None if write is None else Path(write)
    if written:
        if written.suffix.lower() != ".toml":
            raise InputError(f"{written} would not be read as settings. End its name in .toml.")
        check_destination(written, overwrite=overwrite)
    settings = parse_inputs(inputs, resolution)
    try:
        plans = plan_scenes(settings)
        first = plans[0].previewed(math.inf if prepare else _QUICK_BYTES).aligned(settings)
    except InputError as error:
        if written is None or "survey.toml" not in str(error) or written.exists():
            raise
        # The remedy lies in the very file that was asked for.
        write_settings(written, _with_labels(settings, labels, class_field), [])
        raise InputError(f"{error} {written} now lists the inputs, for you to edit.") from error

    grids = [working_grid(plan.reference, settings.resolution) for plan in plans]
    catalogue = Survey((), first.bands, "", formulas=settings.formulas)
    layers = tuple(layer.name for layer in catalogue.layers())
    indices = _indices(catalogue)
    audit, seen = None, [first]
    if labels is not None or settings.labels:
        from tussock.labels.opening import open_labels

        seen += [plan.previewed(math.inf if prepare else 0).aligned(settings) for plan in plans[1:]]
        found = open_labels(
            labels,
            survey_ground(survey_of(seen, first.bands, settings)),
            class_field=class_field,
            classes=classes,
            plot_size=plot_size,
            files=settings.labels,
        )
        audit = audit_labels(found)
    if written:
        write_settings(written, _with_labels(settings, labels, class_field), plans)
    grid = summary.grid_facts(first, grids)
    return Inspection(
        bands=tuple(summary.band_facts(first)),
        sensors=tuple(summary.sensor_facts(first)),
        grid=grid,
        disk=summary.disk_facts(plans, grid.pixels, len(layers)),
        layers=layers,
        indices=indices,
        skipped=first.skipped,
        notes=(*describe_plans([replace(first, alignments={}, skipped=())]), *_unread(seen)),
        labels=audit,
        written=written,
    )


def _indices(catalogue: Survey) -> tuple[str, ...]:
    """A user's formula that cannot be computed is an error; an index is merely not on offer."""
    names = [layer.name for name in catalogue.formulas for layer in catalogue.layers([name])]
    for name in INDICES:
        with suppress(InputError):
            catalogue.layers([name])
            names.append(name)
    return tuple(dict.fromkeys(names))


def _unread(plans: Sequence[ScenePlan]) -> Iterator[str]:
    sensors = {s for plan in plans for part in plan.parts if part.is_unread for s in part.sensors}
    if sensors:
        yield (
            f"Not read in full, since that takes long: {', '.join(sorted(sensors))}. Add --prepare "
            "to see all offsets and ranges, and the labels that lie over no data."
        )


def _with_labels(settings: Settings, labels: object, class_field: str | None) -> Settings:
    listed = {file.path.absolute() for file in settings.labels}
    added = [
        LabelFile(path=path, class_field=class_field)
        for path in map(Path, paths_in(labels))
        if path.absolute() not in listed and path.suffix.lower() != ".toml"
    ]
    return settings.model_copy(update={"labels": (*settings.labels, *added)})
