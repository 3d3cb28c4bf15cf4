"""The viewer, driven in the system's own Chromium."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
WORLD = ".view:not([hidden]) .pane .world"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def page(browser, strip):
    page = browser.new_page(viewport={"width": 1000, "height": 800}, has_touch=True)
    address, trouble = strip.result.report.as_uri(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == address or trouble.append(request.url))
    page.goto(address)
    page.locator(".viewer").scroll_into_view_if_needed()
    yield page
    page.close()
    assert not trouble


def box(page, selector=WORLD):
    return page.locator(selector).bounding_box()


def spot(page, across, down=0.5):
    world = box(page)
    return world["x"] + across * world["width"], world["y"] + down * world["height"]


def colour_at(page, x, y):
    picture = page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
    return Image.open(io.BytesIO(picture)).convert("RGB").getpixel((0, 0))


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def check_scale_bar(page, metres_across):
    metres = float(page.locator(".view:not([hidden]) .scale").inner_text().removesuffix(" m"))
    bar = box(page, ".view:not([hidden]) .scale i")["width"]
    assert bar / box(page)["width"] == pytest.approx(metres / metres_across, rel=0.02)


def test_the_mouse_swipes_zooms_and_pans(page):
    first = spot(page, 0.125)
    red, green, blue = colour_at(page, *first)
    assert red > 2 * max(green, blue)
    drag(page, spot(page, 0.4), spot(page, 0.05))
    assert colour_at(page, *first) == (0x00, 0x9E, 0x73)

    whole, held = box(page)["width"], spot(page, 0.7)
    check_scale_bar(page, 1280)
    page.mouse.dblclick(*held)
    page.mouse.wheel(0, -200)
    expect(page.locator(".stage")).to_have_css("--zoom", "4")
    assert box(page)["width"] == pytest.approx(4 * whole, abs=1)
    assert spot(page, 0.7) == pytest.approx(held, abs=4)
    check_scale_bar(page, 1280)
    before = box(page)["x"]
    drag(page, held, (held[0] - 100, held[1]))
    assert box(page)["x"] == pytest.approx(before - 100, abs=1)
    page.get_by_label("Show all").click()
    assert box(page)["width"] == pytest.approx(whole)


def test_every_layer_and_close_up_shows_and_names_what_is_pointed_at(page, strip):
    readout = page.locator(".readout")
    for number, name in enumerate(strip.names):
        page.mouse.move(*spot(page, 0.125 + number / 4))
        assert readout.inner_text() == name
    quadrat = (2 * 640 + 57) / 2560, 177 / 480
    answers = {
        "Confidence": ["90–100"],
        "Novelty": ["0–9", "10–19", "20–29", "30–39", "40–49"],
        "Labels": [strip.names[2]],
        "Split": ["Training", "Test"],
    }
    for layer, meanings in answers.items():
        page.locator(".layers").get_by_text(layer).click()
        page.mouse.move(*spot(page, *quadrat))
        assert readout.inner_text() in meanings
        assert page.locator(".pane img:visible").get_attribute("alt") == layer
    page.get_by_label("Place").select_option("Close-up 1")
    check_scale_bar(page, 720 * 0.5)


def test_the_keyboard_does_as_much(page):
    whole = box(page)["width"]
    page.locator(".layers :checked").press("ArrowRight")
    assert page.locator(".pane img:visible").get_attribute("alt") == "Confidence"
    page.locator(".stage").press("+")
    before = box(page)
    page.keyboard.press("ArrowRight")
    assert before["width"] == pytest.approx(2 * whole, abs=1) and box(page)["x"] < before["x"] - 50
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowLeft")
    assert page.locator(".swipe").get_attribute("aria-valuenow") == "35"
    page.keyboard.press("0")
    assert box(page)["width"] == pytest.approx(whole)


def test_fingers_pinch_and_pan_on_a_phone_whose_page_does_not_overflow(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator(".stage").scroll_into_view_if_needed()
    screen, whole, (x, y) = page.context.new_cdp_session(page), box(page)["width"], spot(page, 0.7)

    def gesture(start, end):
        moments = [("touchMove", offsets) for offsets in np.linspace(start, end, 3)[1:].tolist()]
        for kind, offsets in [("touchStart", start), *moments, ("touchEnd", [])]:
            points = [{"x": x + offset, "y": y} for offset in offsets]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    gesture([-20, 20], [-60, 60])
    before = box(page)
    assert before["width"] == pytest.approx(3 * whole, rel=0.02)
    gesture([-20], [40])
    assert box(page)["x"] == pytest.approx(before["x"] + 60, abs=2)


def test_names_are_text_and_print_shows_the_whole_map(page, strip):
    text = page.locator("main").inner_text()
    assert all(name in text for name in strip.names)
    assert page.locator("header").inner_text().endswith("a&b it's $x 羊草.tif")
    assert page.locator("script").count() == 1
    page.emulate_media(media="print")
    page.locator(".stage").scroll_into_view_if_needed()
    assert not page.locator(".tools").is_visible()
    assert colour_at(page, *spot(page, 0.125)) == (0x00, 0x9E, 0x73)
    check_scale_bar(page, 1280)
