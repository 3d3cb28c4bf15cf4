"""Open a survey and its labels, and split the labels, before anything is fitted."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeGuard

from tussock.errors import InputError
from tussock.labels.classes import ClassTable
from tussock.labels.grounds import Ground, survey_ground
from tussock.labels.holdout import parse_holdout
from tussock.labels.labels import Labels
from tussock.labels.learned import LearnedLabels
from tussock.labels.opening import LabelInputs, open_labels
from tussock.labels.splits import SplitPlan, plan_split
from tussock.maps.misused import refuse_samples
from tussock.models.model import Model
from tussock.models.withholding import withhold
from tussock.storage.files import FilePath, paths_in
from tussock.survey.opening import Inputs, open_survey
from tussock.survey.rasters.handles import RasterFile, borrowed
from tussock.survey.settings import LabelFile, read_label_files
from tussock.survey.survey import Survey
from tussock.workflows.steps.adapting import plan_after
from tussock.workflows.steps.applying import bands_of, open_for_model, resolution_of

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelOptions:
    class_field: str | None = None
    classes: FilePath | None = None
    plot_size: float | None = None

    def open(
        self,
        labels: "LabelInputs | None",
        grounds: Sequence[Ground],
        *,
        known: ClassTable = (),
        files: Sequence[LabelFile] = (),
    ) -> Labels:
        return open_labels(labels, grounds, **vars(self), known=known, files=files)


@dataclass(frozen=True)
class Site:
    survey: Survey
    plan: SplitPlan
    notes: tuple[str, ...]
    """What was assumed about the inputs, and what was left out of the labels."""
    sources: tuple[FilePath, ...]
    """Every file that was read, which no output may replace."""

    @property
    def scored_classes(self) -> ClassTable:
        """The model's classes, then any that only the test labels have."""
        return (self.plan.splits[0].test if self.plan.splits else self.plan.final).classes


def prepare_site(
    inputs: Inputs,
    labels: "LabelInputs | None",
    label_options: LabelOptions,
    *,
    resolution: float | None,
    layers: Sequence[str] | None,
    holdout: "float | LabelInputs | None",
    seed: int,
    start: Model | None = None,
    without: Sequence[str] = (),
) -> Site:
    """With `start`, the survey is opened as that model needs it, and its classes are kept."""
    if start and without:
        raise InputError(
            "--start-from needs every sensor of that model, so it cannot go with --without. "
            "Train anew on the sensors that you have, or use `tussock predict --without`."
        )
    if start:
        survey, differences = open_for_model(start, inputs, resolution)
    else:
        survey, differences = _open_anew(inputs, resolution, layers), []
    if without:
        bands = bands_of(without, [band.name for band in survey.bands], "the inputs")
        survey, differences = withhold(survey, bands), [f"Left out: {', '.join(without)}."]
    grounds = survey_ground(survey, survey.layers(layers))
    known = start.card.classes if start else ()
    found = label_options.open(labels, grounds, known=known, files=survey.label_files)
    label_paths = _label_paths(labels) or [Path(file.path) for file in survey.label_files]
    behind_drafts = _behind_drafts(found, label_paths, grounds)
    found = behind_drafts.as_drafts_in(found)
    notes: tuple[str, ...] = (*survey_notes(survey), *differences, *found.notes)
    if start and (new := found.classes[len(known) :]):
        notes += (f"New classes: {', '.join(entry.name for entry in new)}.",)
    announce(notes)
    _require_two_classes(found, labels)
    named = map(Path, [*paths_in(inputs), *paths_in(label_options.classes)])
    sources = (*survey.files, *label_paths, *named)
    split = partial(plan_after, start) if start else plan_split
    if _is_rule(holdout):
        return Site(survey, split(found, holdout, seed), notes, sources)
    refuse_samples(holdout, grounds, survey.label_files)
    test = label_options.open(holdout, grounds, known=found.classes, files=survey.label_files)
    test = behind_drafts.as_drafts_in(test)
    announce(test_notes := [f"Of the test labels: {note}" for note in test.notes])
    plan = split(found, test, seed)
    return Site(survey, plan, (*notes, *test_notes), (*sources, *_label_paths(holdout)))


def _open_anew(inputs: Inputs, resolution: float | None, layers: Sequence[str] | None) -> Survey:
    survey = open_survey(inputs, resolution=resolution, layers=layers)
    # A model has one resolution, so scenes that differ from the rest train as they will be mapped.
    usual = resolution_of(survey)
    if usual and any(abs((s.grid.resolution or usual) / usual - 1) > 0.01 for s in survey.scenes):
        return open_survey(inputs, layers=layers, model_resolution=usual)
    return survey


def survey_notes(survey: Survey) -> tuple[str, ...]:
    """The survey's notes, led by its own statement if it is simulated."""
    statements = (f"The survey is simulated. {text}" for text in simulation_tag(survey).values())
    return *statements, *survey.notes


def simulation_tag(survey: Survey) -> dict[str, str]:
    """Empty for real imagery."""
    with suppress(InputError), borrowed(RasterFile.at(survey.scenes[0].reference[0])) as image:
        if statement := image.tags().get("SIMULATED"):
            return {"SIMULATED": statement}
    return {}


def announce(notes: Iterable[str]) -> None:
    for note in notes:
        _log.info(note)


def name_of(labels: "LabelInputs | None") -> str:
    return ", ".join(paths_in(labels)) or "The labels"


def _label_paths(labels: object) -> list[Path]:
    paths = [Path(path) for path in paths_in(labels)]
    lists = (read_label_files(path) for path in paths if path.suffix.lower() == ".toml")
    return paths + [Path(file.path) for files in lists for file in files]


def _behind_drafts(
    found: Labels, paths: Sequence[Path], grounds: Sequence[Ground]
) -> LearnedLabels:
    """Drafts repeat the labels that their model learned, so those would flatter any score."""
    if not found.regions.draft.any():
        return LearnedLabels()
    from tussock.maps.polygons import learned_before

    files = {Path(str(path).replace("{id}", each.id or "")) for path in paths for each in grounds}
    return learned_before(file for file in files if file.suffix == ".gpkg" and file.exists())


def _is_rule(holdout: object) -> TypeGuard[str | float | None]:
    """As against labels. A word that is neither gets the message that lists the rules."""
    if isinstance(holdout, str):
        return bool(parse_holdout(holdout)) or not Path(holdout).suffix
    return holdout is None or isinstance(holdout, int | float)


def _require_two_classes(found: Labels, given: "LabelInputs | None") -> None:
    present = [c.name for c, count in zip(found.classes, found.class_pixels, strict=True) if count]
    if len(present) < 2:
        raise InputError(
            f"{name_of(given)}: only one class, {', '.join(present)}, is labelled on the imagery, "
            "and a map needs at least two. Label what surrounds it too, or check --class-field."
        )
