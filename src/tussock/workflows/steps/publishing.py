"""The files that describe a finished map, and the result that names them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tussock.attribution.occlusion import Ranking
from tussock.labels.splits import SplitPlan
from tussock.maps.areas import ClassArea, class_areas, measure_cover, write_areas
from tussock.maps.metrics import Metrics
from tussock.models.model import Model
from tussock.models.predictor import Precision
from tussock.report.command import Command
from tussock.report.facts import MapFacts
from tussock.report.map_page import PAGES, write_map_pages
from tussock.report.style import qgis_style
from tussock.storage.results import check_folders
from tussock.survey.survey import Survey
from tussock.workflows.result import Result
from tussock.workflows.steps.mapping import Mapped, raster_path

if TYPE_CHECKING:
    from tussock.maps.zones import Zones

_TABLES = ("areas", "adjusted_areas", "zones", "patches", "change", "change_by_zone")
DESCRIPTIONS = (*(f"{name}.csv" for name in _TABLES), "metrics.json", *PAGES)
_IN_THE_VIEWER = ("confidence", "novelty")
# Of any model, so that one model's rasters never stay beside another's map.
_BESIDE_THE_MAP = (*_IN_THE_VIEWER, "fused_image", "sensor_weights")


def map_products(*, polygons: bool) -> tuple[str, ...]:
    """Earlier polygons are left alone unless new ones are asked for: users correct them."""
    rasters = ("map.tif", *(f"{name}.tif" for name in _BESIDE_THE_MAP))
    # GIS programs keep statistics and pyramids beside a raster, which would outlive its values.
    files = [name + ending for name in rasters for ending in ("", ".aux.xml", ".ovr")]
    vectors = ("polygons.gpkg", "polygons") if polygons else ()
    return (*files, "map.qml", "maps", *_BESIDE_THE_MAP, "probability", *vectors, *DESCRIPTIONS)


def check_map_folders(output: Path, survey: Survey, products: Sequence[str]) -> None:
    """Only many scenes are written to folders, which are the products without a suffix."""
    if survey.is_collection:
        check_folders(output, [name for name in products if "." not in name])


@dataclass(frozen=True)
class MapResult(Result):
    folder: Path
    maps: list[Path]
    report: Path
    figure: Path
    areas: list[ClassArea]
    metrics: Metrics | None
    """None from `predict`, which has no labels."""
    precision: Precision
    partly_covered_pixels: int
    """Left unmapped, though some sensor has data there."""
    gap_pixels: int
    """Mapped from only some of the model's sensors."""
    novel_share: float | None
    """Of the mapped pixels, those unlike anything labelled. None if the model cannot tell."""
    notes: tuple[str, ...]
    sensors: Ranking | None
    """None without held-out labels, or with one sensor."""


def write_descriptions(folder: Path, facts: MapFacts) -> None:
    write_areas(folder / "areas.csv", facts.areas)
    if facts.metrics:
        facts.metrics.write(folder / "metrics.json")
    write_map_pages(folder, facts)


def describe_map(
    staged: Path,
    output: Path,
    model: Model,
    mapped: Mapped,
    metrics: Metrics | None,
    input_notes: Sequence[str],
    sensors: Ranking | None = None,
    *,
    survey: Survey,
    command: Command,
    plan: SplitPlan | None = None,
    zones: "Zones | None" = None,
) -> MapResult:
    """Write the tables and the report in `staged`. The result names them as they will be."""
    card = model.card
    areas = class_areas(measure_cover(mapped.maps), card.classes)
    method = f"Method {card.training.method}, seed {card.training.seed}."
    run_notes = (method, *card.training.notes, *mapped.notes)
    shown = [
        name for name in _IN_THE_VIEWER if raster_path(staged, name, survey.scenes[0]).exists()
    ]
    facts = MapFacts(
        mapped.maps,
        plan.splits[0].test.classes if plan and plan.splits else card.classes,
        areas,
        metrics,
        input_notes,
        command=command,
        model=model,
        survey=survey,
        plan=plan,
        sensors=sensors,
        previews=mapped.previews,
        rasters=[{name: raster_path(staged, name, s) for name in shown} for s in survey.scenes],
        novel_share=mapped.novel_share,
        gap_pixels=mapped.gap_pixels,
        run_notes=run_notes,
    )
    if zones:
        facts = _with_zones(staged, facts, zones)
    write_descriptions(staged, facts)
    style = qgis_style(card.classes)
    for each in mapped.maps:
        each.path.with_suffix(".qml").write_bytes(style)
    return MapResult(
        folder=output,
        maps=[output / each.path.relative_to(staged) for each in mapped.maps],
        report=output / "report.html",
        figure=output / "map.png",
        areas=areas,
        metrics=metrics,
        precision=mapped.precision,
        partly_covered_pixels=mapped.partly_covered_pixels,
        gap_pixels=mapped.gap_pixels,
        novel_share=mapped.novel_share,
        notes=(*input_notes, *run_notes),
        sensors=sensors,
    )


def _with_zones(staged: Path, facts: MapFacts, zones: "Zones") -> MapFacts:
    from tussock.maps.landscape import measure_landscape, write_patterns

    by_zone = measure_landscape(facts.maps, facts.classes, zones)
    patches = measure_landscape(facts.maps, facts.classes)
    write_patterns(staged / "zones.csv", by_zone)
    write_patterns(staged / "patches.csv", patches)
    return replace(facts, zones=by_zone, patches=patches)
