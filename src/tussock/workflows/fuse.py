"""`tussock fuse`."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np

from tussock.errors import InputError
from tussock.labels.grounds import survey_ground
from tussock.labels.labels import Labels
from tussock.labels.opening import LabelInputs
from tussock.learning.catalogue import FUSIONS
from tussock.learning.method import Task
from tussock.report.fusion_page import write_fusion_page
from tussock.storage.files import FilePath, paths_in
from tussock.storage.results import check_folders, check_results, result_folder
from tussock.storage.tables import write_csv
from tussock.survey.opening import Inputs, open_survey
from tussock.training.budget import Budget
from tussock.workflows.fusion.measuring import QualityRow, quality_table
from tussock.workflows.fusion.picturing import read_pictures
from tussock.workflows.fusion.training import train_fusers
from tussock.workflows.fusion.writing import write_fused
from tussock.workflows.result import Result
from tussock.workflows.steps.options import FitOptions
from tussock.workflows.steps.preparing import LabelOptions, announce, survey_notes

_OTHERS = "fused-others"
_PRODUCTS = ("fused.tif", "fused", _OTHERS, "quality.csv", "pictures", "report.html")

_NO_LABELS = Labels((), (), (), np.empty(0, int), np.empty(0, bool))


@dataclass(frozen=True)
class FuseResult(Result):
    network: str
    """The one that made `files`: of several, that with the best composite on held-out tiles."""
    files: list[Path]
    report: Path
    layers: tuple[str, ...]
    steps: dict[str, int]
    quality: list[QualityRow]
    notes: tuple[str, ...]


def fuse(
    inputs: Inputs,
    *,
    output: FilePath,
    network: str = "mspf",
    budget: str | float | None = None,
    steps: int | None = None,
    layers: str | Sequence[str] | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    resolution: float | None = None,
    labels: "LabelInputs | None" = None,
    class_field: str | None = None,
    classes: FilePath | None = None,
    plot_size: float | None = None,
    overwrite: bool = False,
) -> FuseResult:
    """Train a fusion network on a survey, write its fused image, and measure that.

    `budget` is each network's training time. Labels serve only to fit PVI's soil line and the
    other constants of derived layers.
    """
    folder, asked = Path(output), network.strip().lower()
    if asked not in (*FUSIONS, "all"):
        raise InputError(f"--network {network}: give {', '.join(FUSIONS)} or all.")
    options = FitOptions.parse("auto", budget, steps, layers, seed, settings)
    check_results(folder, _PRODUCTS, overwrite=overwrite)
    survey = open_survey(inputs, resolution=resolution, layers=options.layers)
    sources: list[FilePath] = [*survey.files, *paths_in(labels), *paths_in(classes)]
    check_results(folder, _PRODUCTS, overwrite=overwrite, sources=sources)
    written = {"pictures": True, "fused": survey.is_collection, _OTHERS: asked == "all"}
    check_folders(folder, filter(written.get, written))
    found = _NO_LABELS
    if labels is not None or survey.label_files:
        reading = LabelOptions(class_field, classes, plot_size)
        found = reading.open(labels, survey_ground(survey), files=survey.label_files)
    elif "soil" in options.settings:
        raise InputError("--set soil names a class, so it needs --labels. Give them too.")
    announce(input_notes := (*survey_notes(survey), *found.notes))
    task = Task(survey, found, options.layers, Budget(steps=steps), seed, options.settings)
    with result_folder(folder, _PRODUCTS, overwrite=overwrite) as space:
        networks = FUSIONS if asked == "all" else (asked,)
        trained, own_notes = train_fusers(task, networks, options.seconds, space.work)
        announce(own_notes)
        ranked = sorted(trained, key=lambda name: -(trained[name].composite or 0))
        best, scenes, files = ranked[0], {}, {}
        for name in ranked:
            place = (space.staged, "fused") if name == best else (space.staged / _OTHERS, name)
            scenes[name], files[name] = write_fused(survey, trained[name].fuser, *place, space.work)
        rows = quality_table(scenes)
        header = [field.name for field in fields(QualityRow)]
        write_csv(space.staged / "quality.csv", header, map(astuple, rows))
        names = tuple(layer.name for layer in trained[best].fuser.network.inputs[0].layers)
        notes = (*input_notes, *own_notes)
        pictures = read_pictures(scenes[best][0], {name: own[0] for name, own in files.items()})
        write_fusion_page(space.staged, *pictures, names, network=best, rows=rows, notes=notes)
    return FuseResult(
        network=best,
        files=[folder / path.relative_to(space.staged) for path in files[best]],
        report=folder / "report.html",
        layers=names,
        steps={name: each.steps for name, each in trained.items()},
        quality=rows,
        notes=notes,
    )
