"""Write a model's maps of a survey, through the tile engine."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tussock.errors import InputError
from tussock.labels.classes import ClassTable, MapClass, name_key
from tussock.labels.grounds import survey_ground
from tussock.labels.labels import Labels
from tussock.labels.learned import LearnedLabels
from tussock.maps.class_map import ClassMap
from tussock.maps.legend import HELD_OUT_TAG, IMAGE_TAG, LEARNED_TAG, class_raster, write_names
from tussock.models.feeding import chunk_side
from tussock.models.model import Model, ModelCard, workload
from tussock.models.novelty.detector import NOVEL
from tussock.models.predictor import Precision, Predictor, predictor_digest
from tussock.models.shared_tiles import SharedTiles
from tussock.phrases import listing
from tussock.report.preview import Preview, previews
from tussock.storage.files import whole_file
from tussock.storage.fingerprint import fingerprint
from tussock.storage.results import Workspace, check_folders
from tussock.survey.survey import Scene, Survey
from tussock.tiling.engine import Job, run_jobs
from tussock.tiling.rasters import RasterOutput
from tussock.workflows.steps.chunks import MapChunk
from tussock.workflows.steps.cleaning import mapping_units, run_cleaned
from tussock.workflows.steps.preparing import announce, simulation_tag

if TYPE_CHECKING:
    from tussock.maps.zones import ZoneInput, Zones

_NO_PERCENT = 255
_PROBABILITY = "probability"
_LONGEST_NAME = 50  # letters, which may take four bytes each


@dataclass(frozen=True)
class MapRequest:
    """How to map, checked before any long work."""

    precision: str
    units: Sequence[int] | None
    """Each scene's minimum mapping unit, in pixels."""
    polygons: bool
    probabilities: Sequence[MapClass]
    zones: "Zones | None"
    scheduler: str | None

    @classmethod
    def of(
        cls,
        survey: Survey,
        classes: ClassTable,
        output: Path,
        *,
        precision: str,
        min_area: float | None,
        polygons: bool,
        probability: str | int | Sequence[str | int] | None,
        zones: "ZoneInput | None",
        zone_field: str | None,
        scheduler: str | None,
    ) -> "MapRequest":
        names = [probability] if isinstance(probability, str | int) else probability or []
        asked = list(dict.fromkeys(_class_called(str(name), classes) for name in names))
        check_folders(output, [_PROBABILITY] if asked else [])
        units, laid = mapping_units(survey, min_area), None
        if zones is not None:
            from tussock.maps.zones import open_zones

            laid = open_zones(zones, survey_ground(survey), zone_field)
            announce(laid.notes)
        elif zone_field:
            raise InputError("--zone-field names a column of the zones. Add --zones FILE.")
        return cls(precision, units, polygons, asked, laid, scheduler)


@dataclass(frozen=True)
class Mapped:
    maps: list[ClassMap]
    precision: Precision
    partly_covered_pixels: int
    """Left unmapped, though some sensor has data there."""
    gap_pixels: int
    """Mapped from only some of the model's sensors."""
    novel_share: float | None
    """Of the mapped pixels. None if the model has no detector."""
    previews: list[Preview | None]
    notes: tuple[str, ...]


def map_survey(
    model: Model, survey: Survey, space: Workspace, request: MapRequest, test: Labels | None = None
) -> Mapped:
    """The maps record where the `test` labels lie, so that nobody is sent to label them again."""
    predictor, card, classes, zones = model.predictor, model.card, model.card.classes, request.zones
    work = space.work / fingerprint(
        predictor_digest(predictor),
        (classes, card.gaps, card.novelty),
        survey.fingerprint,
        (request.precision, request.probabilities, zones and zones.fingerprint),
    )
    chosen = settle_precision(predictor, survey, work, request.precision)
    recorded = {LEARNED_TAG: LearnedLabels.from_text(card.learned_labels)}
    if test:
        recorded[HELD_OUT_TAG] = LearnedLabels.of(test)
    ids, side = tuple(entry.id for entry in classes), chunk_side(predictor, len(classes))
    asked = {f"{_PROBABILITY}-{entry.id}": entry for entry in request.probabilities}
    indices = {name: classes.index(entry) for name, entry in asked.items()}
    jobs, shared, pictures = [], SharedTiles(), previews(survey, predictor, work / "preview")
    simulated = simulation_tag(survey)
    for number, scene in enumerate(survey.scenes):
        near = {key: at.near(scene.grid, scene.identity).to_text() for key, at in recorded.items()}
        tags = {IMAGE_TAG: scene.identity, **near, **simulated}
        outputs = {
            "map": class_raster(raster_path(space.staged, "map", scene), classes, tags),
            **other_outputs(predictor, space.staged, scene),
        }
        for name in ("confidence", "novelty") if card.novelty else ("confidence",):
            outputs[name] = _percentages(raster_path(space.staged, name, scene), name)
        for name, entry in asked.items():
            path = raster_path(space.staged / _PROBABILITY, _file_name(entry), scene)
            outputs[name] = _percentages(path, f"probability of {entry.name}")
        compute = MapChunk(
            scene,
            predictor,
            chosen,
            outputs,
            ids,
            shared,
            gaps=card.gaps,
            detector=card.novelty,
            probabilities=indices,
            inside=zones.covers[number].mask if zones else None,
            preview=pictures[number],
        )
        jobs.append(Job(scene.grid, compute, outputs, side))
    if request.units:
        counts = run_cleaned(jobs, classes, request.units, work, request.scheduler)
    else:
        counts = run_jobs(jobs, work, "Mapping", scheduler=request.scheduler)
    if not counts["mapped"]:
        raise InputError(
            f"No pixel{' in the zones' if zones else ''} has data from the sensors that the model "
            "needs, so there is nothing to map. See where each sensor has data with "
            "`tussock inspect`."
        )
    maps = []
    for scene, job in zip(survey.scenes, jobs, strict=True):
        write_names(job.outputs["map"].path, classes)
        maps.append(ClassMap.open(job.outputs["map"].path, scene.id))
        if request.polygons:
            from tussock.maps.polygons import write_polygons

            path = raster_path(space.staged, "polygons", scene).with_suffix(".gpkg")
            write_polygons(path, maps[-1], classes)
    precision = "float32" if chosen == "winograd" else chosen
    announce(notes := tuple(_notes(counts, precision, card, request)))
    novel = counts["novel"] / counts["mapped"] if card.novelty else None
    return Mapped(maps, precision, counts["partly covered"], counts["gaps"], novel, pictures, notes)


def _notes(
    counts: Counter[str], precision: Precision, card: ModelCard, request: MapRequest
) -> Iterator[str]:
    mapped = counts["mapped"]
    yield f"Mapped {mapped:,} pixels in {precision}{', inside the zones' if request.zones else ''}."
    if gaps := counts["gaps"]:
        yield (
            f"Mapped from only some of the sensors, at lower confidence: {gaps:,} pixels, or "
            f"{100 * gaps / mapped:.3g} % of the map. Accuracy measured with every sensor does not "
            "hold there."
        )
    if partly := counts["partly covered"]:
        why = "the imagery" if card.gaps else "some sensor"
        yield f"Left unmapped, because {why} has no data there: {partly:,} pixels."
    if card.novelty:
        yield (
            f"{100 * counts['novel'] / mapped:.1f} % of the map is unlike anything labelled: its "
            f"novelty is {NOVEL} or more."
        )
    if request.units:
        changed = counts["changed"]
        yield f"Merged {changed:,} pixels of patches under --min-area into larger ones."


def _class_called(name: str, classes: ClassTable) -> MapClass:
    called = {str(entry.id): entry for entry in classes}
    called |= {name_key(entry.name): entry for entry in classes}
    if name_key(name) not in called:
        raise InputError(
            f"--probability {name}: there is no such class. Give the name or id of one of "
            f"{listing([entry.name for entry in classes])}."
        )
    return called[name_key(name)]


def _file_name(entry: MapClass) -> str:
    """The id keeps it apart from other classes', and from the names that Windows reserves."""
    words = [] if entry.name == str(entry.id) else re.findall(r"\w+", entry.name[:_LONGEST_NAME])
    return "_".join([str(entry.id), *words])


def _percentages(path: Path, band: str) -> RasterOutput:
    return RasterOutput(path, "uint8", _NO_PERCENT, (band,))


def raster_path(folder: Path, name: str, scene: Scene) -> Path:
    """`map.tif` for one scene, or `maps/ID.tif` for each of many."""
    if scene.id is None:
        return folder / f"{name}.tif"
    return folder / ("maps" if name == "map" else name) / f"{scene.id}.tif"


def other_outputs(predictor: Predictor, folder: Path, scene: Scene) -> dict[str, RasterOutput]:
    return {
        name: RasterOutput(raster_path(folder, name, scene), "float32", np.nan, bands)
        for name, bands in predictor.outputs.items()
    }


def settle_precision(predictor: Predictor, survey: Survey, work: Path, asked: str) -> Precision:
    """Chosen once for a run, so that a continued run does not mix arithmetics."""
    record = work / "precision.json"
    if not record.exists():
        automatic = asked == "auto"
        chosen = predictor.choose_precision(workload(predictor, survey)) if automatic else asked
        with whole_file(record) as partial:
            partial.write_text(json.dumps(chosen))
    return json.loads(record.read_text())
