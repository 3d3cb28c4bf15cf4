"""Write a model's maps of a survey, through the tile engine."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.grid import Window
from tussock.labels.learned import LearnedLabels
from tussock.maps.class_map import ClassMap
from tussock.maps.legend import IMAGE_TAG, LEARNED_TAG, class_raster, write_names
from tussock.models.deciding import decide
from tussock.models.feeding import chunk_side, predict_window
from tussock.models.model import Model, workload
from tussock.models.predictor import PROBABILITIES, Precision, Predictor, predictor_digest
from tussock.models.shared_tiles import SharedTiles
from tussock.storage.files import whole_file
from tussock.storage.fingerprint import fingerprint
from tussock.storage.results import Workspace
from tussock.survey.survey import Scene, Survey
from tussock.tiling.engine import Chunk, Job, run_jobs
from tussock.tiling.rasters import RasterOutput
from tussock.workflows.steps.cleaning import run_cleaned
from tussock.workflows.steps.preparing import announce

_NO_CONFIDENCE = 255


@dataclass(frozen=True)
class Mapped:
    maps: list[ClassMap]
    precision: Precision
    partly_covered_pixels: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class MapChunk:
    """The pure task of mapping one window."""

    scene: Scene
    predictor: Predictor
    precision: Precision
    outputs: Mapping[str, RasterOutput]
    class_ids: tuple[int, ...] = ()
    shared: SharedTiles = field(default_factory=SharedTiles)

    def __call__(self, window: Window) -> Chunk:
        run = self.predictor.runner(self.precision)
        found = predict_window(self.scene, window, self.predictor, run, self.shared)
        arrays: dict[str, Array] = dict(found.outputs)
        if PROBABILITIES in arrays:
            index, probability = decide(arrays.pop(PROBABILITIES))
            arrays["map"] = np.array(self.class_ids, self.outputs["map"].dtype).take(index)[None]
            arrays["confidence"] = (probability * 100 + 0.5).astype(np.uint8)[None]
        mapped = int(np.count_nonzero(found.valid))
        if mapped < found.valid.size:
            for name, values in arrays.items():
                np.copyto(values, self.outputs[name].nodata, "unsafe", ~found.valid)
        return Chunk(arrays, {"mapped": mapped, "partly covered": found.partly_covered})


def map_survey(
    model: Model,
    survey: Survey,
    space: Workspace,
    *,
    precision: str = "auto",
    units: Sequence[int] | None = None,
    polygons: bool = False,
) -> Mapped:
    """`units` is each scene's minimum mapping unit, in pixels."""
    predictor, classes = model.predictor, model.card.classes
    work = space.work / fingerprint(
        predictor_digest(predictor), classes, survey.fingerprint, precision
    )
    chosen = settle_precision(predictor, survey, work, precision)
    learned = LearnedLabels.from_text(model.card.learned_labels)
    ids, side = tuple(entry.id for entry in classes), chunk_side(predictor, len(classes))
    jobs, shared = [], SharedTiles()
    for scene in survey.scenes:
        near = learned.near(scene.grid, scene.identity).to_text()
        tags = {IMAGE_TAG: scene.identity, LEARNED_TAG: near}
        outputs = {
            "map": class_raster(raster_path(space.staged, "map", scene), classes, tags),
            "confidence": RasterOutput(
                raster_path(space.staged, "confidence", scene),
                "uint8",
                _NO_CONFIDENCE,
                ("confidence",),
            ),
            **other_outputs(predictor, space.staged, scene),
        }
        jobs.append(
            Job(scene.grid, MapChunk(scene, predictor, chosen, outputs, ids, shared), outputs, side)
        )
    counts = run_cleaned(jobs, classes, units, work) if units else run_jobs(jobs, work, "Mapping")
    if not counts["mapped"]:
        raise InputError(
            "No pixel has data from every sensor that the model needs, so there is nothing to "
            "map. See where each sensor has data with `tussock inspect`."
        )
    maps = []
    for scene, job in zip(survey.scenes, jobs, strict=True):
        write_names(job.outputs["map"].path, classes)
        maps.append(ClassMap.open(job.outputs["map"].path, scene.id))
        if polygons:
            from tussock.maps.polygons import write_polygons

            path = raster_path(space.staged, "polygons", scene).with_suffix(".gpkg")
            write_polygons(path, maps[-1], classes)
    notes = [f"Mapped {counts['mapped']:,} pixels in {chosen}."]
    if partly := counts["partly covered"]:
        notes.append(f"Left unmapped, because some sensor has no data there: {partly:,} pixels.")
    if units:
        changed = counts["changed"]
        notes.append(f"Merged {changed:,} pixels of patches under --min-area into larger ones.")
    announce(notes)
    return Mapped(maps, chosen, partly, tuple(notes))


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
