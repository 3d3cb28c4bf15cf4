"""The report of a map, and its figure."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tussock.models.model import band_names
from tussock.models.novelty.detector import NOVEL
from tussock.report import curves
from tussock.report.charts import Chart
from tussock.report.facts import MapFacts
from tussock.report.map_figure import write_figure
from tussock.report.methods_text import methods_paragraph, versions
from tussock.report.pages import load_template, write_page
from tussock.report.verdict import verdict
from tussock.report.viewer import build_viewer
from tussock.report.views import whole_views

PAGES = ("report.html", "map.png", "map.pdf")
_TEMPLATES = ("map", "base", "charts", "ranking", "tables", "viewer", "areas")


def write_map_pages(folder: Path, facts: MapFacts) -> None:
    with ThreadPoolExecutor(3) as pool:
        # Compiling is Python's work, and the pictures leave the interpreter idle.
        pool.submit(lambda: [load_template(f"{name}.html") for name in _TEMPLATES])
        views = whole_views(facts)
        figure = pool.submit(write_figure, folder, facts, views)
        class_curves = pool.submit(_class_curves, facts)
        viewer = build_viewer(facts, views)
        figure.result()
    training = facts.model.card.training if facts.model else None
    command = facts.command
    if command and facts.plan and training and training.steps:
        command = command.with_steps(training.steps, training.notes)
    paragraph, references = methods_paragraph(facts)
    write_page(
        "map.html",
        folder / "report.html",
        facts=facts,
        colours={entry.id: entry.colour for entry in facts.classes},
        verdict=verdict(facts),
        viewer=viewer,
        novel=NOVEL,
        class_curves=class_curves.result(),
        sampled=(curves.PIXELS_PER_CLASS, curves.MOST_CLASSES),
        training_curves=curves.training_curves(training.curves) if training else [],
        paragraph=paragraph,
        references=references,
        versions=versions(),
        command=command,
        windows=os.name == "nt",
    )


def _class_curves(facts: MapFacts) -> list[Chart]:
    if not (facts.survey and facts.plan and facts.model):
        return []
    bands, seed = band_names(facts.model.predictor), facts.model.card.training.seed
    return curves.class_curves(facts.survey, facts.plan.final, bands, seed)
