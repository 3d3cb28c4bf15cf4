"""Text in a figure, each letter in a font that has it."""

import logging
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from PIL import ImageDraw, ImageFont

INK = "#1a1a1a"


def text_width(text: str, size: int) -> float:
    return sum(font.getlength(run) for font, run in _runs(text, size))


def draw_text(draw: ImageDraw.ImageDraw, x: float, baseline: float, text: str, size: int) -> None:
    for font, run in _runs(text, size):
        draw.text((x, baseline), run, INK, font, anchor="ls")
        x += font.getlength(run)


def shortened(text: str, size: int, width: float) -> str:
    """Names differ at either end, so it is the middle that goes."""
    kept = min(len(text), 200)
    while kept > 2:
        short = text if kept == len(text) else f"{text[: kept // 2]}…{text[-(kept // 2) :]}"
        if (length := text_width(short, size)) <= width:
            return short
        kept = min(kept - 1, int(kept * width / length))
    return text[:2]


def _runs(text: str, size: int) -> list[tuple[ImageFont.FreeTypeFont, str]]:
    return [(_font(path, size), "".join(run)) for path, run in groupby(text, _font_for)]


@cache
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


@cache
def _font_for(letter: str) -> str:
    # Found without importing Matplotlib, which takes longer than the whole report.
    spec = find_spec("matplotlib")
    usual = str(Path(str(spec and spec.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")
    if letter.isascii() or _has(usual, letter):
        return usual
    if found := next((path for path in _system_fonts() if _has(path, letter)), None):
        return found
    logging.getLogger(__name__).info(f"No installed font has {letter}, so the figure shows a box.")
    return usual


@cache
def _system_fonts() -> list[str]:
    """The shortest names first, which are the regular weights."""
    from matplotlib.font_manager import findSystemFonts

    paths = (path for path in findSystemFonts() if "lastresort" not in path.lower())
    return sorted(paths, key=lambda path: (len(Path(path).name), path))


def _has(path: str, letter: str) -> bool:
    """A font draws a letter that it lacks as it draws a code point that is no letter."""
    with suppress(OSError):  # a font of bitmaps, such as emoji, has only its own sizes
        return _mask(path, letter) != _mask(path, "\U0010ffff")
    return False


@cache
def _mask(path: str, letter: str) -> bytes:
    return bytes(ImageFont.truetype(path, 16, layout_engine=ImageFont.Layout.BASIC).getmask(letter))
