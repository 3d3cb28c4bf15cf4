"""`tussock assess`."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import or_
from pathlib import Path

import numpy as np

from tussock.errors import InputError
from tussock.labels.holdout import SplitDescription
from tussock.labels.labels import Labels
from tussock.labels.legend import read_legend
from tussock.labels.opening import LabelInputs
from tussock.maps.adjusted import write_adjusted
from tussock.maps.areas import ClassArea, class_areas
from tussock.maps.change import Change, measure_change, write_change
from tussock.maps.estimating import estimate
from tussock.maps.landscape import ClassPattern, measure_landscape, write_patterns
from tussock.maps.legend import LEARNED_TAG
from tussock.maps.metrics import Metrics
from tussock.maps.misused import refuse_samples
from tussock.maps.opening import MapSet, open_maps
from tussock.maps.returned import read_returned
from tussock.maps.zones import ZoneInput, open_zones
from tussock.phrases import counted
from tussock.report.command import Command
from tussock.report.facts import MapFacts
from tussock.storage.files import FilePath, paths_in
from tussock.storage.results import check_results, result_folder
from tussock.workflows.result import Result
from tussock.workflows.steps.preparing import LabelOptions, announce, name_of
from tussock.workflows.steps.publishing import DESCRIPTIONS, write_descriptions
from tussock.workflows.steps.scoring import score_maps


@dataclass(frozen=True)
class AssessResult(Result):
    areas: list[ClassArea]
    metrics: Metrics | None
    folder: Path | None
    notes: tuple[str, ...]
    patches: list[ClassPattern]
    """Of the whole map. Measured only with `zones` or `output`."""
    zones: list[ClassPattern]
    change: Change | None
    figure: Path | None


def assess(
    map: FilePath,
    *,
    labels: "LabelInputs | None" = None,
    output: FilePath | None = None,
    zones: "ZoneInput | None" = None,
    zone_field: str | None = None,
    against: FilePath | None = None,
    class_field: str | None = None,
    classes: FilePath | None = None,
    plot_size: float | None = None,
    overwrite: bool = False,
) -> AssessResult:
    """Areas of any class map, and its scores on those labels that its model did not learn from.

    `map` is a file, a path with `{id}`, or a folder that `map` or `predict` wrote. With the
    labelled points of `sample`, the areas are also adjusted for the map's errors. `against` is an
    earlier map, to measure the change since.
    """
    command = Command.of(assess, locals())
    folder = None if output is None else Path(output)
    if zone_field and zones is None:
        raise InputError("--zone-field names a column of --zones. Give that too.")
    if folder:
        sources = [
            path for each in (map, labels, classes, zones, against) for path in paths_in(each)
        ]
        check_results(folder, DESCRIPTIONS, overwrite=overwrite, sources=sources)
    found = open_maps(map, classes)
    zones_on = None if zones is None else partial(open_zones, zones, field=zone_field)
    laid = zones_on(found.maps) if zones_on else None
    earlier = None if against is None else open_maps(against, classes)
    areas = class_areas(found.cover, found.classes)
    facts = MapFacts(found.maps, found.classes, areas, None, (), command=command)
    if labels is not None:
        facts = _scored(facts, found, labels, LabelOptions(class_field, classes, plot_size))
    change = measure_change(earlier, found, zones_on) if earlier else None
    notes = (*facts.notes, *(laid.notes if laid else ()), *(change.notes if change else ()))
    announce(notes)
    patches = measure_landscape(found.maps, found.classes) if laid or folder else []
    by_zone = measure_landscape(found.maps, found.classes, laid) if laid else []
    facts = replace(facts, notes=notes, patches=patches, zones=by_zone, change=change)
    if folder:
        with result_folder(folder, DESCRIPTIONS, overwrite=overwrite) as space:
            _write(space.staged, facts)
    figure = folder / "map.png" if folder else None
    return AssessResult(areas, facts.metrics, folder, notes, patches, by_zone, change, figure)


def _scored(
    facts: MapFacts, found: MapSet, labels: "LabelInputs", options: LabelOptions
) -> MapFacts:
    if returned := read_returned(labels, found, options.class_field, read_legend(options.classes)):
        metrics, table, notes = estimate(returned)
        if options.plot_size:
            notes.append("--plot-size was not used: each point of a sample stands for its pixel.")
        return replace(facts, classes=table, metrics=metrics, notes=notes)
    refuse_samples(labels, found.maps)
    test = _test_labels(found, labels, options)
    metrics = Metrics.of(score_maps(found.maps, test), test.classes, _description(found, test))
    return replace(facts, classes=test.classes, metrics=metrics, notes=test.notes, test=test)


def _write(folder: Path, facts: MapFacts) -> None:
    write_patterns(folder / "patches.csv", facts.patches)
    if facts.zones:
        write_patterns(folder / "zones.csv", facts.zones)
    if facts.change:
        write_change(folder, facts.change)
    if facts.metrics and facts.metrics.adjusted_areas:
        write_adjusted(folder / "adjusted_areas.csv", facts.metrics.adjusted_areas)
    write_descriptions(folder, facts)


def _test_labels(found: MapSet, labels: "LabelInputs", options: LabelOptions) -> Labels:
    given = options.open(labels, found.maps, known=found.classes)
    found.check_named_alike(given.classes, np.flatnonzero(given.class_pixels), name_of(labels))
    test = reduce(or_, (each.learned for each in found.maps)).remove_from(given)
    if not len(test.regions):
        raise InputError(
            f"{name_of(labels)}: the map's model learned from all of these, or they are drafts or "
            "--uncertain points, so a score on them would mislead. Give labels from other ground, "
            "draw some with `tussock sample`, or let `tussock map` hold some out."
        )
    return test


def _description(found: MapSet, test: Labels) -> SplitDescription:
    sentence = f"Tested on {counted(len(test.regions), 'region')} given as test labels."
    if not all(LEARNED_TAG in each.tags for each in found.maps):
        sentence += " The map does not record which labels it was made from."
    untested = [c.name for c, n in zip(test.classes, test.class_pixels, strict=True) if not n]
    if untested:
        sentence += f" Not assessed, for lack of labels: {', '.join(untested)}."
    return SplitDescription(
        kind="given",
        train_regions=0,
        train_pixels=0,
        test_regions=len(test.regions),
        test_pixels=int(test.class_pixels.sum()),
        untested_classes=tuple(untested),
        sentence=sentence,
    )
