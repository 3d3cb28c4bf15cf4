"""`tussock assess`."""

from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import Path

from tussock.errors import InputError
from tussock.labels.holdout import SplitDescription
from tussock.labels.labels import Labels, counted
from tussock.labels.learned import LearnedLabels
from tussock.labels.opening import LabelInputs
from tussock.maps.areas import ClassArea, class_areas
from tussock.maps.legend import LEARNED_TAG
from tussock.maps.metrics import Metrics
from tussock.maps.opening import MapSet, open_maps
from tussock.storage.files import FilePath
from tussock.storage.results import check_results, result_folder
from tussock.survey.survey import listing
from tussock.workflows.steps.preparing import LabelOptions, announce, name_of, paths_in
from tussock.workflows.steps.publishing import DESCRIPTIONS, write_descriptions
from tussock.workflows.steps.scoring import score_maps


@dataclass(frozen=True)
class AssessResult:
    areas: list[ClassArea]
    metrics: Metrics | None
    folder: Path | None
    notes: tuple[str, ...]


def assess(
    map: FilePath,
    *,
    labels: "LabelInputs | None" = None,
    output: FilePath | None = None,
    class_field: str | None = None,
    classes: FilePath | None = None,
    plot_size: float | None = None,
    overwrite: bool = False,
) -> AssessResult:
    """Areas of any class map, and its scores on those labels that its model did not learn from.

    `map` is a file, a path with `{id}`, or a folder that `map` or `predict` wrote.
    """
    folder = None if output is None else Path(output)
    if folder:
        sources = [*paths_in(labels), *paths_in(classes)]
        check_results(folder, DESCRIPTIONS, overwrite=overwrite, sources=sources)
    found = open_maps(map, classes)
    areas, table = class_areas(found.cover, found.classes), found.classes
    metrics, notes = None, tuple[str, ...]()
    if labels is not None:
        test = _test_labels(found, labels, LabelOptions(class_field, classes, plot_size))
        table, notes = test.classes, test.notes
        announce(notes)
        metrics = Metrics.of(score_maps(found.maps, test), table, _description(found, test))
    if folder:
        with result_folder(folder, DESCRIPTIONS, overwrite=overwrite) as space:
            write_descriptions(space.staged, found.maps, table, areas, metrics, notes)
    return AssessResult(areas, metrics, folder, notes)


def _test_labels(found: MapSet, labels: "LabelInputs", options: LabelOptions) -> Labels:
    given = options.open(labels, found.maps, known=found.classes)
    mapped = len(found.classes)
    if not given.class_pixels[:mapped].any():
        theirs, ours = ([c.name for c in part] for part in (given.classes[mapped:], found.classes))
        raise InputError(
            f"{name_of(labels)}: the classes there ({listing(theirs)}) match none of the map's "
            f"({listing(ours)}). Name the map's ids with --classes, or check --class-field."
        )
    records = [each.tags[LEARNED_TAG] for each in found.maps if LEARNED_TAG in each.tags]
    learned = reduce(or_, (LearnedLabels.from_text(text) for text in records), LearnedLabels())
    test = learned.remove_from(given)
    if not len(test.regions):
        raise InputError(
            f"{name_of(labels)}: the map's model learned from all of these, or they are drafts, "
            "so a score on them would be inflated. Give labels from other ground, or let "
            "`tussock map` hold some out."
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
