"""Results in a notebook, and parts that are imported on their own."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import tussock
from tussock.workflows.result import Result


@pytest.mark.parametrize("name", tussock.COMMANDS)
def test_every_function_returns_a_result(name):
    annotation = getattr(tussock, name).__annotations__["return"]
    assert issubclass(annotation, Result)


def test_tables_hold_the_results_own_figures(site):
    tables = site.tables
    assert tables["areas"]["hectares"].tolist() == [area.hectares for area in site.areas]
    confusion = tables["metrics.confusion"]
    assert confusion.to_numpy().tolist() == site.metrics.confusion
    assert confusion.sum(axis=1).to_dict() == {c.name: c.support for c in site.metrics.classes}


def test_a_map_shows_its_picture_and_tables(site):
    page = site._repr_html_()
    assert page.startswith('<img src="data:image/png;base64,iVBOR') and "Dry fescue" in page


def test_users_text_stays_text():
    @dataclass
    class Named(Result):
        rows: list
        by_name: dict
        notes: tuple
        figure: Path

    text = "<script>"
    page = Named([{text: text}], {text: [{"a": 1}], "b": text}, (text,), Path(text))._repr_html_()
    assert text not in page and page.count("&lt;script&gt;") >= 5


def test_the_methods_are_a_list_and_a_table():
    methods = tussock.methods()
    assert methods.tables["methods"]["name"].tolist() == [entry.name for entry in methods]


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("workflows.result", "pandas"),
        ("selection.two_stage", "rasterio torch pyproj"),
        ("networks.wetland.afdfnet", "rasterio sklearn pyproj"),
    ],
)
def test_a_part_loads_only_what_it_needs(module, absent):
    script = f"import sys, tussock.{module}; print(*set(sys.argv) & set(sys.modules), end='')"
    assert subprocess.check_output([sys.executable, "-c", script, *absent.split()]) == b""
