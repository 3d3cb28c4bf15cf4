"""Arrays and figures as data URIs, so that a page is one file."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from tussock.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def picture_uri(pixels: Array) -> str:
    """From 8-bit pixels of shape (height, width), or (height, width, 3 or 4)."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=3)
    return _uri("png", buffer)


def photograph_uri(pixels: Array) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=82)
    return _uri("jpeg", buffer)


def keyed_picture(indices: Array, colours: Sequence[str]) -> Image.Image:
    """Each index in its colour, and clear where it is UNLABELLED."""
    palette = bytes.fromhex("".join(f"{colour[1:]}ff" for colour in colours) + "ffffff00")
    if len(colours) > 255:
        return Image.fromarray(np.frombuffer(palette, np.uint8).reshape(-1, 4)[indices])
    picture = Image.fromarray(np.minimum(indices.astype(np.uint8), len(colours)))
    picture.putpalette(palette, "RGBA")
    return picture


def keyed_uri(indices: Array, colours: Sequence[str]) -> str:
    buffer = io.BytesIO()
    keyed_picture(indices, colours).save(buffer, "PNG", compress_level=2, bits=8)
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
