from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pyproj
import pytest
from affine import Affine
from PIL import Image, ImageDraw
from rasterio.crs import CRS

import tussock
from tussock.grid import Grid
from tussock.report import lettering
from tussock.report.compass import Compass

GREEN, ORANGE, INK = (0x00, 0x9E, 0x73), (0xE6, 0x9F, 0x00), (0x1A, 0x1A, 0x1A)


def pixels_of(path):
    return np.asarray(Image.open(path))


def north(crs, transform):
    return Compass.of(Grid(100, 100, transform, CRS.from_user_input(crs)))


@pytest.mark.parametrize(
    ("crs", "lon", "lat"),
    [
        ("EPSG:32633", 17.9, 68),
        ("EPSG:32755", 144.2, -42),
        ("EPSG:3413", 45, 75),
        ("EPSG:3035", -20, 64),
        ("EPSG:27572", 7, 48),
        ("EPSG:2053", 28, -26),
        ("+proj=sinu +R=6371007", 120, 45),
    ],
)
def test_the_arrow_points_to_a_place_due_north(crs, lon, lat):
    project = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    (x, y), (north_x, north_y) = project(lon, lat), project(lon, lat + 1e-4)
    found = north(crs, Affine(1, 0, x - 50, 0, -1, y + 50))
    across, down = Grid(100, 100, Affine(1, 0, x, 0, -1, y), CRS.from_user_input(crs)).pixel_metres
    expected = np.degrees(np.arctan2((north_x - x) * across, (north_y - y) * down))
    assert abs((found.north - expected + 180) % 360 - 180) < 0.05 and not found.flipped


def test_turned_and_upside_down_grids_and_those_that_have_no_north():
    corner = Affine.translation(500_000, 5_200_000)
    turned = corner @ Affine.rotation(30) @ Affine.scale(1, -1)
    assert north("EPSG:32633", turned).north == pytest.approx(30, abs=0.01)
    assert north("EPSG:32633", corner) == Compass(pytest.approx(0, abs=0.01), flipped=True)
    assert north('LOCAL_CS["site",UNIT["metre",1]]', Affine.scale(1, -1)) == Compass()
    assert Compass.of(Grid(9, 9)) == Compass()


def figure_of(tmp_path, write, **profile):
    halves = np.repeat(np.uint8([1, 2]), 50)[:, None].repeat(100, axis=1)
    tussock.assess(write(tmp_path / "classes.tif", halves, **profile), output=tmp_path / "out")
    pixels = pixels_of(tmp_path / "out" / "map.png")
    inside = (pixels[:, 400] == GREEN).all(axis=1) | (pixels[:, 400] == ORANGE).all(axis=1)
    top = inside.argmax()
    bottom = top + inside[top:].argmin()
    width = (pixels[top] == pixels[top, 400]).all(axis=1).sum()
    under = (pixels[bottom + 10 : bottom + 115] == INK).all(axis=2)
    return pixels[top:bottom, 400], width, under


def test_a_map_in_degrees_keeps_its_shape_and_its_scale_bar_is_true(tmp_path, write):
    transform = Affine(1e-4, 0, 10, 0, -1e-4, 60.005)
    column, width, under = figure_of(tmp_path, write, crs="EPSG:4326", transform=transform)
    across = pyproj.Geod(ellps="WGS84").inv(10, 60, 10.01, 60)[2]
    assert width / len(column) == pytest.approx(0.5, abs=0.005)
    bar = under[:, :700].sum(axis=1).max()
    assert bar / width * across == pytest.approx(200, rel=0.02)
    assert under[:, 700:].any()


def test_a_map_stored_south_first_is_not_drawn_mirrored(tmp_path, write):
    column, _, _ = figure_of(tmp_path, write, transform=Affine(1, 0, 5e5, 0, 1, 52e5))
    assert tuple(column[0]) == ORANGE


def test_no_arrow_without_georeferencing(tmp_path, write):
    column, _, under = figure_of(tmp_path, write, crs=None, transform=None)
    assert tuple(column[0]) == GREEN and not under[:, 700:].any()
    assert "True north" not in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_the_pdf_holds_the_very_pixels_of_the_png_at_300_dots_an_inch(strip):
    (page,) = pypdfium2.PdfDocument(strip.folder / "map.pdf")
    (picture,) = page.get_objects()
    expected = pixels_of(strip.result.figure)
    assert (np.asarray(picture.get_bitmap().to_pil().convert("RGB")) == expected).all()
    assert page.get_width() == pytest.approx(expected.shape[1] / 300 * 72)


def test_the_style_holds_the_users_ids_names_and_colours(strip):
    root = ElementTree.parse(strip.folder / "map.qml").getroot()
    entries = root.findall("pipe/rasterrenderer[@type='paletted']/colorPalette/paletteEntry")
    assert [(int(e.get("value")), e.get("label")) for e in entries] == [*enumerate(strip.names, 1)]
    assert entries[0].get("color") == "#009e73"


def drawn(text):
    picture = Image.new("L", (200, 60), "white")
    lettering.draw_text(ImageDraw.Draw(picture), 0, 45, text, 34)
    return picture.tobytes()


def test_dollars_are_not_mathematics_and_long_names_keep_both_ends():
    assert lettering.text_width("$x$", 34) > 2.5 * lettering.text_width("x", 34)
    short = lettering.shortened("Festuca " + "very " * 200 + "dry", 34, 500)
    assert short.startswith("Festuca") and short.endswith("dry")
    assert 400 < lettering.text_width(short, 34) <= 500


def test_chinese_is_drawn_where_the_system_has_a_font():
    from matplotlib.font_manager import findSystemFonts
    from matplotlib.ft2font import FT2Font

    fonts = (path for path in findSystemFonts() if "emoji" not in path.lower())
    if not any(FT2Font(path).get_char_index(ord("羊")) for path in fonts):
        pytest.skip("no font has Chinese letters")
    assert drawn("羊") != drawn("草")
