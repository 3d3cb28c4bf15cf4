"""Arrays and figures as data URIs, so that a page is one file."""

import base64
import io
from typing import TYPE_CHECKING

from PIL import Image

from tussock.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def picture_uri(pixels: Array) -> str:
    """From 8-bit pixels of shape (height, width), or (height, width, 3 or 4)."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=3)
    return _png_uri(buffer)


def figure_uri(figure: "Figure") -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return _png_uri(buffer)


def _png_uri(buffer: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
