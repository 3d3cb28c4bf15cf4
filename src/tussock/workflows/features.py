"""`tussock features`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tussock.errors import InputError
from tussock.labels.grounds import survey_ground
from tussock.labels.labels import Labels
from tussock.labels.opening import LabelInputs
from tussock.learning.classical.table import own_grid, region_table
from tussock.learning.fitted_layers import LayerSettings
from tussock.learning.method import Task
from tussock.phrases import counted
from tussock.storage.files import FilePath, check_destination, paths_in, whole_file
from tussock.storage.tables import write_csv
from tussock.survey.opening import Inputs, open_survey
from tussock.workflows.result import Result
from tussock.workflows.steps.options import parse_names
from tussock.workflows.steps.preparing import LabelOptions, announce, name_of


@dataclass(frozen=True)
class FeaturesResult(Result):
    table: Path
    regions: int
    features: tuple[str, ...]
    missing: dict[str, int]
    """For each feature that has empty cells, how many."""
    notes: tuple[str, ...]


def features(
    inputs: Inputs,
    *,
    labels: "LabelInputs | None" = None,
    output: FilePath,
    layers: str | Sequence[str] | None = None,
    settings: Mapping[str, object] | None = None,
    resolution: float | None = None,
    class_field: str | None = None,
    classes: FilePath | None = None,
    plot_size: float | None = None,
    overwrite: bool = False,
) -> FeaturesResult:
    """Write a CSV table with a row for each labelled region: `region,class,x,y`, then features.

    These are each sensor's mean bands, the indices of those means, and five textures.
    """
    path, names = Path(output), parse_names(layers)
    check_destination(path, overwrite=overwrite)
    survey = open_survey(inputs, resolution=resolution, layers=names)
    named = [name for each in (inputs, labels, classes) for name in paths_in(each)]
    listed = [file.path for file in survey.label_files]
    check_destination(path, overwrite=overwrite, sources=[*survey.files, *listed, *named])
    grounds = survey_ground(survey, survey.layers(names))
    options = LabelOptions(class_field, classes, plot_size)
    found = _without_drafts(options.open(labels, grounds, files=survey.label_files), labels)
    task = Task(survey, found, names, settings=settings or {})
    task.parse_settings(LayerSettings)
    notes = (*survey.notes, *found.notes)
    announce(notes)

    table, regions = region_table(task, own_grid), found.regions
    columns = tuple(feature.name for feature in table.features)
    # Through text, float32 values keep their shortest digits.
    rows = (
        (number, found.classes[index].name, x, y, *map(float, values.astype(str)))
        for number, index, x, y, values in zip(
            regions.number, regions.class_index, regions.x, regions.y, table.values, strict=True
        )
    )
    with whole_file(path) as partial:
        write_csv(partial, ("region", "class", "x", "y", *columns), rows)
    gaps = zip(columns, np.isnan(table.values).sum(axis=0).tolist(), strict=True)
    return FeaturesResult(path, len(regions), columns, {k: n for k, n in gaps if n}, notes)


def _without_drafts(found: Labels, given: "LabelInputs | None") -> Labels:
    """A table cannot mark them, so `select` would test on a model's own guesses."""
    drafts = found.regions.draft
    if drafts.all():
        raise InputError(
            f"{name_of(given)}: every region is a draft, and a table of drafts would give an "
            "inflated accuracy. Give labels from the field."
        )
    if not drafts.any():
        return found
    return found.subset(~drafts).noting(f"Left out {counted(int(drafts.sum()), 'draft region')}.")
