"""Self-contained HTML pages, from templates that escape every value."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from tussock import __version__


def write_page(template: str, path: Path, **values: object) -> None:
    pages = Environment(
        loader=PackageLoader("tussock.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(score=_score, percent=_percent, thousands="{:,}".format)
    text = pages.get_template(template).render(version=__version__, **values)
    path.write_text(text, encoding="utf-8")


def _score(value: float | None) -> str:
    return "–" if value is None or value != value else f"{value:.3f}"


def _percent(value: float | None) -> str:
    return "–" if value is None or value != value else f"{100 * value:.1f}\u202f%"
