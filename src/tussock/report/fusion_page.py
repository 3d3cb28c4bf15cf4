"""The report of `fuse`, and its pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from tussock.arrays import Array, Floats
from tussock.report.pages import write_page
from tussock.report.pictures import picture_uri

_MOST_DETAILS = 12


def write_fusion_page(
    folder: Path,
    wholes: Mapping[str, Floats],
    details: Mapping[str, Floats],
    layers: Sequence[str],
    **values: object,
) -> None:
    """Write `report.html` and `pictures/`, from images with values from 0 to 1."""
    (folder / "pictures").mkdir()
    pictures = {name: _pixels(image) for name, image in wholes.items()}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(folder / "pictures" / f"{name}.png")
    write_page(
        "fuse.html",
        folder / "report.html",
        layers=layers,
        wholes={name: picture_uri(pixels) for name, pixels in pictures.items()},
        details={
            name: [picture_uri(_pixels(band[None])) for band in image[:_MOST_DETAILS]]
            for name, image in details.items()
        },
        **values,
    )


def _pixels(image: Floats) -> Array:
    """Three bands in colour, or else the first in grey; clear where there is no data."""
    bands = image if len(image) == 3 else image[[0, 0, 0]]
    planes = [*np.nan_to_num(bands), ~np.isnan(bands).any(0)]
    return np.rint(255 * np.dstack(planes)).astype(np.uint8)
