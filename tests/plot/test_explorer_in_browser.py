"""The explorer's page in Chromium, on a phone's screen."""

import shutil

import numpy as np
import pandas as pd
import pytest
from pages import write_page
from playwright.sync_api import sync_playwright
from support import needs, runs_in, split

import neurosim as ns

pytestmark = needs("chromium")

X, _, Y, _ = split("iris")
WIDTH = 390
MARKUP = "</script><b>"
FEATURES = [MARKUP, *(f"acceleration_of_the_left_wrist_{axis}_in_metres" for axis in "xyz")]
CLASSES = [MARKUP, "walking_up_the_stairs_slowly", "walking_up_the_stairs_quickly"]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
CUT_NUMBERS = """() => [...document.querySelectorAll('.value, td > .twin, .bits, .mark')]
    .filter(span => span.offsetParent)
    .filter(span => {
        const range = document.createRange();
        range.selectNodeContents(span);
        const edge = Math.min(span.closest('td, th').getBoundingClientRect().right, innerWidth);
        const isBroken = span.matches('.value, .twin') && range.getClientRects().length > 1;
        return isBroken || range.getBoundingClientRect().right > edge + 0.5;
    }).map(span => span.textContent)"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("pages"), pd.DataFrame(X, columns=FEATURES)
    lvq = ns.LVQ(precision=4, scale="minmax", epochs=2)
    mlp = ns.MLP(hidden=(20, 3), precision=24, epochs=1, loss="log")
    streams = {kind: ns.make_stream(kind, chunks=5, random_state=0) for kind in ("past", "new")}
    return {
        "lvq": write_page(folder / "lvq.html", lvq, table, np.array(CLASSES)[Y]),
        "mlp": write_page(folder / "mlp.html", mlp, table, Y, frames=4),
        "streams": write_page(folder / "streams.html", ns.TRACED(precision=12), streams, frames=8),
    }


@pytest.fixture(scope="module")
def phone():
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        yield browser.new_context(viewport={"width": WIDTH, "height": 700}, has_touch=True)


@pytest.fixture
def tab(phone, pages):
    """Open the page of LVQ. No page may raise an error, or fetch anything."""
    tab, troubles = phone.new_page(), []
    tab.on("pageerror", lambda error: troubles.append(error))
    tab.on("request", lambda r: r.url.startswith(("file:", "data:")) or troubles.append(r))
    tab.goto(pages["lvq"].as_uri())
    yield tab
    tab.close()
    assert not troubles


def test_the_page_tells_its_story_steps_and_jumps(tab, pages):
    assert tab.inner_text("#stall").startswith("No weight ever moved. Rounding lost")
    assert "Step 1 of 210" in tab.inner_text("#heading")
    assert tab.locator("#network line").count() == 2 * 9 * 4
    tab.keyboard.press("End")
    frame = runs_in(pages["lvq"])[""]["frames"][-1]
    assert all(side["caption"] in tab.inner_text("#caption") for side in frame["sides"])
    [rows] = frame["sides"][0]["weights"]
    assert tab.locator("#weights .mark").all_inner_texts() == [r["mark"] for r in rows if r["mark"]]
    shown = [
        text for r in rows for text in (r["before"]["value"], r["update"], r["after"]["value"])
    ]
    assert tab.locator("#weights .value").all_inner_texts() == shown
    assert tab.locator("#weights .bits").first.text_content() == rows[0]["before"]["bits"]
    assert [tab.locator(f"#network .{fate}").count() for fate in ("lost", "changed")] == [1, 1]
    assert tab.is_hidden("#parting")
    tab.keyboard.press("p")
    assert tab.is_visible("#parting")
    assert tab.locator("#parting .value").count() == 4
    tab.fill("#time", "1")
    tab.click("#back")
    assert tab.input_value("#time") == "0"


def test_space_plays_and_pauses_whatever_button_was_pressed_last(tab):
    tab.click("#forward")
    for label in "Pause", "Play":
        tab.keyboard.press("Space")
        assert tab.inner_text("#play") == label
    tab.click("#play")
    tab.wait_for_function("document.querySelector('#time').value > 1")
    tab.keyboard.press("Space")
    assert tab.inner_text("#play") == "Play"


def test_a_swipe_on_the_chart_scrolls_and_only_a_tap_changes_the_step(tab):
    tab.eval_on_selector("#score svg", "chart => chart.scrollIntoView({block: 'center'})")
    box = tab.locator("#score svg").bounding_box()
    x, y = box["x"] + 0.95 * box["width"], box["y"] + box["height"] / 2
    tab.touchscreen.tap(x, y)
    assert tab.input_value("#time") == tab.get_attribute("#time", "max")
    tab.keyboard.press("Home")
    tab.eval_on_selector("#score svg", "chart => chart.scrollIntoView({block: 'center'})")
    scrolled, touch = tab.evaluate("scrollY"), tab.context.new_cdp_session(tab)
    for kind, rise in ("touchStart", 0), ("touchMove", 5), ("touchMove", 60), ("touchMove", 120):
        touch.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - rise}]}
        )
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    tab.wait_for_function(f"scrollY > {scrolled}")
    assert tab.input_value("#time") == "0"


def test_names_stay_text_and_long_ones_differ_and_have_tooltips(tab):
    labels = tab.eval_on_selector_all(
        "#network figure:first-child text",
        "texts => texts.map(text => [text.firstChild.data, text.lastChild.textContent])",
    )
    inputs, units = dict(labels[:4]), [(s[3:], full[3:]) for s, full in labels[4:]]
    assert list(inputs.values()) == FEATURES
    assert sorted(dict(units).values()) == sorted(CLASSES)
    assert tab.locator("#signals .phase").first.locator("th[title]").count() == 4
    assert all(name in tab.inner_text("#legend") for name in CLASSES)
    assert tab.locator("main b", has_text="script").count() == 0


@pytest.mark.parametrize("page", ["lvq", "mlp", "streams"])
def test_no_number_is_cut_on_a_phone(page, tab, pages):
    tab.goto(pages[page].as_uri())
    for key in "Home", "p", "End":
        tab.keyboard.press(key)
        assert tab.evaluate("document.documentElement.scrollWidth") <= WIDTH
        assert tab.evaluate(CUT_NUMBERS) == []


def test_every_layer_is_drawn_with_the_errors_that_flow_back(tab, pages):
    tab.goto(pages["mlp"].as_uri())
    assert tab.locator("#network line").count() == 2 * (4 * 12 + 12 * 3 + 3 * 3)
    sides = runs_in(pages["mlp"])[""]["frames"][0]["sides"]
    deltas = [delta for side in sides for layer in side["layers"] for delta in layer["deltas"]]
    assert tab.locator("#network .delta").count() == np.count_nonzero(deltas) > 6
    headings = tab.locator("#signals .phase th:first-child").all_inner_texts()
    layers = ["hidden1", "hidden2", "the last layer"]
    assert [heading.partition(" of ")[2] for heading in headings] == layers + layers[::-1]


def test_a_stream_can_be_chosen_and_the_browsers_back_keeps_the_controls_true(tab, pages):
    tab.goto(pages["streams"].as_uri())
    assert tab.locator("#legend .key").count() == 2
    tab.select_option("#stream", "new")
    assert tab.locator("#legend .key").count() == 3
    assert "without the trend rule" in tab.inner_text("#score")
    tab.fill("#time", "2")
    tab.goto(pages["lvq"].as_uri())
    tab.go_back()
    tab.wait_for_timeout(200)  # The browser restores controls after the page has loaded.
    assert tab.locator("#legend .key").count() == {"past": 2, "new": 3}[tab.input_value("#stream")]
    assert f"Chunk {int(tab.input_value('#time')) + 1} of" in tab.inner_text("#heading")
