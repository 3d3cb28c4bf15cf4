"""What the viewer shows: pictures of each view's layers, and their keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tussock.arrays import UNLABELLED
from tussock.labels.classes import free_colours
from tussock.report.facts import MapFacts
from tussock.report.label_layers import label_parts
from tussock.report.pictures import keyed_uri, photograph_uri
from tussock.report.preview import sampled
from tussock.report.stretch import Stretch
from tussock.report.views import View, close_ups, measured_layers

_MOST_BYTES = 10_000_000
_RIM = "#101010"
# Both ramps rise or fall steadily in lightness, so they read in grey and without colour vision.
_CONFIDENCE = (
    "#440154", "#482878", "#3e4989", "#31688e", "#26828e",
    "#1f9e89", "#35b779", "#6ece58", "#b5de2b", "#fde725",
)  # fmt: skip
_NOVELTY = (
    "#f7fbff", "#e6eff8", "#d4e3f1", "#c1d6ea", "#aec9e2",
    "#e8801e", "#d35c0e", "#b03f08", "#862b06", "#591b05",
)  # fmt: skip
_TENTHS = [f"{start}–{start + 9 + (start == 90)}" for start in range(0, 100, 10)]

Key = list[tuple[str, str]]
"""A colour and its meaning, for each value of a layer."""


@dataclass(frozen=True)
class Shown:
    view: View
    imagery: str | None
    layers: Mapping[str, str]
    """Data URIs."""


@dataclass(frozen=True)
class Viewer:
    views: Sequence[Shown]
    keys: Mapping[str, Key]


def build_viewer(facts: MapFacts, wholes: Sequence[View]) -> Viewer:
    parts = list(label_parts(facts))
    folds = free_colours(["#0072b2", "#e69f00"])
    part_colours = ["#0072b2", "#e69f00", *islice(folds, len(parts))]
    classes = [(entry.colour, entry.name) for entry in facts.classes]
    keys = {
        "map": classes,
        "confidence": list(zip(_CONFIDENCE, _TENTHS, strict=True)),
        "novelty": list(zip(_NOVELTY, _TENTHS, strict=True)),
        "labels": classes,
        "split": list(zip(part_colours, parts, strict=False)),
    }
    views = sorted(wholes, key=lambda view: -np.count_nonzero(view.classes != UNLABELLED))
    views += close_ups(facts, wholes[0]) if len(facts.maps) == 1 else ()
    # Only a map of noise compresses badly enough to need another try.
    for step in (1, 2, 3):
        stretches: dict[int, Stretch] = {}
        shown = [_shown(facts, view, keys, stretches, step) for view in views]
        uris = (uri for each in shown for uri in (each.imagery or "", *each.layers.values()))
        if sum(map(len, uris)) <= _MOST_BYTES:
            break
    return Viewer(shown, {name: keys[name] for name in shown[0].layers})


def _shown(
    facts: MapFacts, view: View, keys: Mapping[str, Key], stretches: dict[int, Stretch], step: int
) -> Shown:
    layers = {
        name: keyed_uri(values[::step, ::step], [*(colour for colour, _ in keys[name]), _RIM])
        for name, values in {"map": view.classes, **measured_layers(facts, view)}.items()
    }
    preview = facts.previews[view.scene] if facts.previews else None
    if preview is None:
        return Shown(view, None, layers)
    if view.scene in stretches:
        sizes = zip(view.window.shape, view.shape, strict=True)
        rows, cols = (sampled(0, *pair) for pair in sizes)
        values = preview.read(view.window).take(rows, 1).take(cols, 2)
    else:
        values = preview.whole()
        stretches[view.scene] = Stretch.of(values, together=preview.balanced)
    pixels = view.compass.shown(stretches[view.scene].apply(values))
    return Shown(view, photograph_uri(pixels[::step, ::step]), layers)
