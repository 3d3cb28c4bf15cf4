"""The report of an explanation: its rankings, and its spatial maps over the imagery."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tussock.arrays import Array, Floats, Mask
from tussock.labels.classes import ClassTable
from tussock.report.pages import write_page
from tussock.report.pictures import picture_uri

if TYPE_CHECKING:
    from tussock.attribution.explanation import Explanation
    from tussock.attribution.places import Place

_FOR, _AGAINST = np.array([255, 90, 0]), np.array([0, 110, 255])
_MOST_PLACES = 20


def write_explanation_page(
    path: Path, found: "Explanation", classes: ClassTable, notes: Sequence[str]
) -> None:
    places = [
        {"place": place, "entry": classes[place.class_index], **_pictures(place)}
        for place in found.places[:_MOST_PLACES]
    ]
    write_page("explain.html", path, found=found, classes=classes, places=places, notes=notes)


def _pictures(place: "Place") -> dict[str, object]:
    valid, outline = ~np.isnan(place.occlusion), _outline(place.patch.classes == place.class_index)
    low, high = np.nanpercentile(place.picture[:, valid], [1, 99])
    image = np.nan_to_num((place.picture - low) / (high - low or 1)).clip(0, 1).transpose(1, 2, 0)
    grey = 200 * image.mean(axis=2, keepdims=True)

    def shown(colours: Array, opaque: Mask) -> str:
        pixels = np.empty((*valid.shape, 4), np.uint8)
        pixels[..., :3], pixels[..., 3] = colours, 255 * opaque
        pixels[outline] = 255
        return picture_uri(pixels)

    def overlay(heat: Floats) -> str:
        signed = np.nan_to_num(heat)[..., None]
        tint = np.where(signed > 0, _FOR, _AGAINST)
        return shown(grey + 0.85 * np.abs(signed) * (tint - grey), ~np.isnan(heat))

    reach = float(np.nanmax(np.abs(place.occlusion)))
    return {
        "image": shown(255 * image, valid),
        "gradcam": overlay(place.gradcam),
        "occlusion": overlay(place.occlusion / (reach or 1)),
        "reach": reach,
    }


def _outline(mask: Mask) -> Mask:
    around = np.pad(mask, 1)
    return mask & ~(around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:])
