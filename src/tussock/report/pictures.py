"""Arrays and figures as data URIs, so that a page is one file."""

import base64
import io
import warnings
from typing import TYPE_CHECKING

from PIL import Image

from tussock.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def picture_uri(pixels: Array) -> str:
    """From 8-bit pixels of shape (height, width), or (height, width, 3 or 4)."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=3)
    return _uri("png", buffer)


def figure_uri(figure: "Figure") -> str:
    """As SVG with live text, so that the browser's fonts draw names in any script."""
    from matplotlib import rc_context

    buffer = io.BytesIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    return _uri("svg+xml", buffer)


def _uri(kind: str, buffer: io.BytesIO) -> str:
    return f"data:image/{kind};base64," + base64.b64encode(buffer.getvalue()).decode()
