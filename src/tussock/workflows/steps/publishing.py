"""The files that describe a finished map, and the result that names them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tussock.attribution.occlusion import Ranking
from tussock.labels.classes import ClassTable
from tussock.maps.areas import ClassArea, class_areas, measure_cover, write_areas
from tussock.maps.class_map import ClassMap
from tussock.maps.metrics import Metrics
from tussock.models.model import Model
from tussock.models.predictor import Precision
from tussock.report.map_page import write_map_page
from tussock.storage.results import check_folders
from tussock.survey.survey import Survey
from tussock.workflows.steps.mapping import Mapped

DESCRIPTIONS = ("areas.csv", "metrics.json", "report.html")
# Of any model, so that one model's rasters never stay beside another's map.
_BESIDE_THE_MAP = ("confidence", "fused_image", "sensor_weights")


def map_products(*, polygons: bool) -> tuple[str, ...]:
    """Earlier polygons are left alone unless new ones are asked for: users correct them."""
    rasters = ("map.tif", *(f"{name}.tif" for name in _BESIDE_THE_MAP))
    # GIS programs keep statistics and pyramids beside a raster, which would outlive its values.
    files = [name + ending for name in rasters for ending in ("", ".aux.xml", ".ovr")]
    vectors = ("polygons.gpkg", "polygons") if polygons else ()
    return (*files, "maps", *_BESIDE_THE_MAP, *vectors, *DESCRIPTIONS)


def check_map_folders(output: Path, survey: Survey, products: Sequence[str]) -> None:
    """Only many scenes are written to folders, which are the products without a suffix."""
    if survey.is_collection:
        check_folders(output, [name for name in products if "." not in name])


@dataclass(frozen=True)
class MapResult:
    folder: Path
    maps: list[Path]
    report: Path
    areas: list[ClassArea]
    metrics: Metrics | None
    """None from `predict`, which has no labels."""
    precision: Precision
    partly_covered_pixels: int
    """Left unmapped, because some sensor has no data there."""
    notes: tuple[str, ...]
    sensors: Ranking | None
    """None without held-out labels, or with one sensor."""


def write_descriptions(
    folder: Path,
    maps: Sequence[ClassMap],
    classes: ClassTable,
    areas: Sequence[ClassArea],
    metrics: Metrics | None,
    notes: Sequence[str],
    sensors: Ranking | None = None,
) -> None:
    write_areas(folder / "areas.csv", areas)
    if metrics:
        metrics.write(folder / "metrics.json")
    write_map_page(folder / "report.html", maps, classes, areas, metrics, notes, sensors)


def describe_map(
    staged: Path,
    output: Path,
    model: Model,
    mapped: Mapped,
    metrics: Metrics | None,
    input_notes: Sequence[str],
    sensors: Ranking | None = None,
) -> MapResult:
    """Write the tables and the report in `staged`. The result names them as they will be."""
    card = model.card
    areas = class_areas(measure_cover(mapped.maps), card.classes)
    method = f"Method {card.training.method}, seed {card.training.seed}."
    notes = (*input_notes, method, *card.training.notes, *mapped.notes)
    write_descriptions(staged, mapped.maps, card.classes, areas, metrics, notes, sensors)
    return MapResult(
        folder=output,
        maps=[output / each.path.relative_to(staged) for each in mapped.maps],
        report=output / "report.html",
        areas=areas,
        metrics=metrics,
        precision=mapped.precision,
        partly_covered_pixels=mapped.partly_covered_pixels,
        notes=notes,
        sensors=sensors,
    )
