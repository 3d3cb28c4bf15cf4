"""The map as a figure for a paper: frame, coordinates, scale bar, north arrow and legend.

It is drawn with Pillow, because importing Matplotlib would take a tenth of a whole `predict`.
"""

import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from tussock.labels.classes import MapClass
from tussock.report.charts import round_length, ticks
from tussock.report.compass import length_text
from tussock.report.facts import MapFacts
from tussock.report.lettering import INK, draw_text, shortened, text_width
from tussock.report.pdf import write_pdf
from tussock.report.pictures import keyed_picture
from tussock.report.views import View
from tussock.report.wording import crs_name

# 152 mm wide, with text of 8 and 7 points.
_DOTS_PER_INCH, _MARGIN, _INNER = 300, 100, 1600
_TEXT, _SMALL, _LINE, _GAP = 34, 29, 52, 50
_ABOVE, _BELOW = 70, 120
_MOST_LEGEND_ENTRIES = 60


def write_figure(folder: Path, facts: MapFacts, views: Sequence[View]) -> None:
    """Write `map.png` and `map.pdf`."""
    across = min(math.ceil(math.sqrt(len(views))), 3)
    side = (_INNER - _GAP * (across - 1)) // across
    sizes = [np.maximum(np.multiply(v.shape, side) // max(v.shape), 1).tolist() for v in views]
    pitch = _ABOVE + max(height for height, _ in sizes) + _BELOW
    entries, remarks = _legend_entries(facts, len(views))
    widest = max(text_width(entry.name[:200], _TEXT) for entry in entries) + 2 * _LINE
    columns = min(len(entries), max(2 if len(entries) > 8 else 1, int(_INNER // widest)))
    lines = math.ceil(len(entries) / columns)
    legend_top = pitch * math.ceil(len(views) / across) + _GAP // 2
    height = legend_top + (lines + len(remarks) + 1) * _LINE
    figure = Image.new("RGB", (_INNER + 2 * _MARGIN, height), "white")
    draw = ImageDraw.Draw(figure)

    colours = [entry.colour for entry in facts.classes]
    for number, (view, (down, wide)) in enumerate(zip(views, sizes, strict=True)):
        left, top = _MARGIN + number % across * (side + _GAP), number // across * pitch + _ABOVE
        picture = keyed_picture(view.classes, colours).resize(
            (wide, down), Image.Resampling.NEAREST
        )
        figure.paste(picture.convert("RGB"), (left, top))
        draw.rectangle((left - 2, top - 2, left + wide + 1, top + down + 1), None, INK, 2)
        if facts.maps[view.scene].id is None:
            _coordinates(figure, view, left, top, wide, down)
        else:
            draw_text(draw, left, top - 16, shortened(view.title, _SMALL, side), _SMALL)
        _scale_bar(draw, view, left, top + down + 72, side)
        if view.compass.north is not None:
            _north_arrow(
                figure, view.compass.north, left + max(wide, side * 2 // 3), top + down + 10
            )

    width = min(widest, _INNER / columns)
    for number, entry in enumerate(entries):
        x, y = _MARGIN + number // lines * width, legend_top + number % lines * _LINE
        draw.rectangle((x, y, x + 48, y + 34), entry.colour, INK, 2)
        draw_text(draw, x + 64, y + 29, shortened(entry.name, _TEXT, width - 90), _TEXT)
    for line, remark in enumerate(remarks, lines):
        text = shortened(remark, _SMALL, _INNER)
        draw_text(draw, _MARGIN, legend_top + line * _LINE + 38, text, _SMALL)

    png = io.BytesIO()
    figure.save(png, "PNG", compress_level=2, dpi=(_DOTS_PER_INCH, _DOTS_PER_INCH))
    (folder / "map.png").write_bytes(png.getvalue())
    write_pdf(folder / "map.pdf", png.getvalue(), _DOTS_PER_INCH)


def _legend_entries(facts: MapFacts, shown: int) -> tuple[list[MapClass], list[str]]:
    """The classes that the map holds, and the lines to write under them."""
    mapped = sorted((area for area in facts.areas if area.pixels), key=lambda area: -area.pixels)
    named = {area.id for area in mapped[:_MOST_LEGEND_ENTRIES]}
    remarks = []
    if len(mapped) > len(named):
        remarks.append(f"{len(mapped) - len(named)} rarer classes are not listed.")
    if shown < len(facts.maps):
        remarks.append(f"{shown} of {len(facts.maps):,} scenes.")
    if facts.maps[0].id is None and (crs := facts.maps[0].grid.crs):
        remarks.append(crs_name(crs))
    if facts.is_simulated:
        remarks.append("Simulated survey: it shows no real place.")
    return [entry for entry in facts.classes if entry.id in named], remarks


def _coordinates(
    figure: Image.Image, view: View, left: int, top: int, wide: int, down: int
) -> None:
    """Along the top and the left, where those edges follow the axes."""
    grid = view.grid
    if grid.crs is None or grid.transform.b or grid.transform.d:
        return
    xs, ys = grid.to_map(np.array([0, grid.width]), np.array([0, grid.height]))
    figure.paste(_ruler(xs[0], xs[1], wide), (left, top - _ABOVE))
    first, last = view.compass.shown(ys)
    figure.paste(_ruler(last, first, down).rotate(90, expand=True), (left - _ABOVE, top))


def _ruler(first: float, last: float, length: int) -> Image.Image:
    ruler = Image.new("RGB", (length, _ABOVE - 2), "white")
    draw = ImageDraw.Draw(ruler)
    for value, label in ticks(min(first, last), max(first, last), max(1, length // 220)):
        x, half = (value - first) / (last - first) * length, text_width(label, _SMALL) / 2
        if half <= x <= length - half:
            draw.line((x, ruler.height - 12, x, ruler.height), INK, 2)
            draw_text(draw, x - half, ruler.height - 22, label, _SMALL)
    return ruler


def _scale_bar(draw: ImageDraw.ImageDraw, view: View, left: int, top: int, side: int) -> None:
    """`side` is the length of the picture's longer side."""
    whole = max(np.multiply(view.grid.shape[::-1], view.grid.pixel_metres or 1))
    length = round_length(0.3 * whole)
    dots = length / whole * side
    draw.rectangle((left, top, left + dots, top + 14), "white", INK, 2)
    draw.rectangle((left, top, left + dots / 2, top + 14), INK)
    label = length_text(length) if view.metres else f"{length:g} px"
    draw_text(draw, left, top - 12, label, _SMALL)


def _north_arrow(figure: Image.Image, degrees: float, right: int, top: int) -> None:
    """Drawn large and reduced, because Pillow does not smooth edges."""
    large = Image.new("RGB", (400, 400), "white")
    draw = ImageDraw.Draw(large)
    draw.polygon([(200, 170), (265, 385), (200, 335), (135, 385)], "white", INK, 7)
    draw.polygon([(200, 170), (200, 335), (135, 385)], INK)
    draw_text(draw, 200 - text_width("N", 140) / 2, 145, "N", 140)
    turned = large.rotate(-degrees, Image.Resampling.BILINEAR, fillcolor="white")
    figure.paste(turned.reduce(4), (right - 100, top))
