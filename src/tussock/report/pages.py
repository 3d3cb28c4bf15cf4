"""Self-contained HTML pages, from templates that escape every value."""

import re
from functools import cache
from pathlib import Path, PurePath

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from tussock import __version__
from tussock.report import wording


def write_page(template: str, path: Path, **values: object) -> None:
    text = load_template(template).render(version=__version__, **values)
    # A file name may hold bytes that are no text.
    path.write_text(text, encoding="utf-8", errors="replace")


def load_template(name: str) -> Template:
    return _templates().get_template(name)


@cache
def _templates() -> Environment:
    pages = Environment(
        loader=PackageLoader("tussock.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(
        score=wording.score,
        percent=wording.percent,
        amount=wording.amount,
        thousands="{:,}".format,
        in_words=wording.in_words,
        says_simulated=wording.says_simulated,
        file_name=_file_name,
        greatest_cells=_greatest_cells,
        sections=_sections,
    )
    return pages


def _file_name(path: str) -> str:
    """With its folder, where it is a pattern such as `{id}.tif`."""
    return "/".join(PurePath(path).parts[-2 if "{" in path else -1 :]) or path


def _sections(body: Markup) -> list[tuple[Markup, Markup]]:
    """Each heading with what follows it. The first part has none. Users' text holds no tag."""
    parts = [Markup(), *map(Markup, re.split("<h2>(.*?)</h2>", str(body)))]
    return list(zip(parts[::2], parts[1::2], strict=True))


def _greatest_cells(matrix: list[list[float]], count: int) -> list[tuple[int, int]]:
    """Row and column of the greatest off the diagonal, for a matrix too large to read whole."""
    values = np.array(matrix, float)
    np.fill_diagonal(values, 0)
    order = np.argsort(-values, axis=None, kind="stable")[:count]
    return [divmod(place, len(values)) for place in order.tolist() if values.flat[place]]
