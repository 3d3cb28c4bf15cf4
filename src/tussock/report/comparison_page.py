"""The report of a comparison: scores, paired differences, maps side by side, training curves."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from tussock.arrays import Array
from tussock.labels.classes import ClassTable
from tussock.report.pages import write_page
from tussock.report.panels import page_style, panels, short
from tussock.report.pictures import figure_uri, keyed_uri

if TYPE_CHECKING:
    from tussock.workflows.comparison.standings import Comparison, Standing

Curves = Mapping[str, list[tuple[int, float]]]
_MOST_PIXELS = 6_000_000  # of all the maps together: 8 MB if none of it compresses


def write_comparison_page(
    path: Path,
    comparison: "Comparison",
    classes: ClassTable,
    *,
    views: Mapping[str, Array],
    curves: Mapping[str, Curves],
) -> None:
    """`views` holds each method's class indices for the same ground."""
    trained = {name: own for name, own in curves.items() if own}
    sized = [row for row in comparison.methods if row.parameters and row.test.mean_iou is not None]
    colours = [entry.colour for entry in classes]
    step = math.ceil(math.sqrt(sum(view.size for view in views.values()) / _MOST_PIXELS))
    with page_style():
        training = _curves_picture(trained) if trained else None
        sizes = _sizes_picture(sized) if len(sized) > 1 else None
    write_page(
        "compare.html",
        path,
        comparison=comparison,
        classes=classes,
        pictures={name: keyed_uri(view[::step, ::step], colours) for name, view in views.items()},
        curves=training,
        sizes=sizes,
    )


def _sizes_picture(rows: Sequence["Standing"]) -> str:
    # A legend, since the variants of one network lie too close together for names beside them.
    figure, (axis,) = panels(1, 1, max(3.5, 0.22 * len(rows)))
    for row, marker in zip(rows, cycle("osD^vPX")):
        axis.plot(
            (row.parameters or 0) / 1e6, row.test.mean_iou or 0, marker, label=short(row.method)
        )
    axis.set(xlabel="Parameters, millions", ylabel="Test mean IoU")
    axis.set_xlim(0, 1.05 * axis.get_xlim()[1])
    figure.legend(loc="outside right upper")
    return figure_uri(figure)


def _curves_picture(curves: Mapping[str, Curves]) -> str:
    figure, axes = panels(len(curves), min(3, len(curves)), 2.3)
    legend: dict[str, Line2D] = {}
    for axis, (method, own) in zip(axes, curves.items(), strict=True):
        for name, points in own.items():
            if points:
                colour = f"C{list(dict.fromkeys([*legend, name])).index(name)}"
                (legend[name],) = axis.plot(*zip(*points, strict=True), ".-", ms=3, c=colour)
        axis.set(title=short(method), ylim=(0, None))
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.supxlabel("Step")
    figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=4)
    return figure_uri(figure)
