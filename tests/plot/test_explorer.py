import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from support import command, needs, quiet, runs_in, split

import neurosim as ns
from neurosim.plot import explorer

X, X_TEST, Y, Y_TEST = split("iris")
NASTY = "</script><b>"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(autouse=True)
def few_frames(monkeypatch):
    monkeypatch.setattr(explorer, "MOST_FRAMES", 12)


@pytest.mark.parametrize("learner", ns.LEARNERS.values())
def test_every_learner_has_a_page_whose_scores_are_the_simulators(learner, tmp_path):
    model = getattr(ns, learner)(precision=8, scale="minmax", random_state=0)
    ns.plot.explore(model, X, Y, page := tmp_path / "page.html")
    run = runs_in(page)[""]
    assert run["sides"][1] == "float64"
    assert all(len(frame["sides"]) == 2 for frame in run["frames"])
    if learner in ("Perceptron", "SingleLayerNet", "LVQ", "FuzzyARTMAP", "MarkI"):
        with quiet():
            scores = [model.set_params(precision=p).fit(X, Y).score(X, Y) for p in (8, None)]
        assert [curve["scores"][-1] for curve in run["curves"]] == pytest.approx(scores, abs=1e-4)


def test_the_marks_add_up_to_the_counters_and_the_bits_spell_the_values(tmp_path):
    precision = {"input": "u4/2", "weight": "s6/3", "accumulator": "s6/2:wrap"}
    model = ns.Perceptron(precision=precision, epochs=1, learning_rate=0.04, random_state=0)
    ns.plot.explore(model, X[:12], Y[:12], page := tmp_path / "page.html")
    shown = [pair for frame in runs_in(page)[""]["frames"] for pair in frame["sides"][0]["signals"]]
    with quiet():
        counters = model.fit(X[:12], Y[:12]).signals_
    for signal, counter in ("input", "overflows"), ("weight", "lost_updates"):
        marked = sum(own[counter] for name, own in shown if name.strip() == signal)
        assert marked == counters[counter][signal] > 0
    for own in (own for name, own in shown if name.strip() == "weight"):
        assert [((int(bits, 2) + 32) % 64 - 32) / 8 for bits in own["bits"]] == [
            *map(float, own["values"])
        ]


def test_the_parting_is_the_one_that_compare_finds(tmp_path):
    model = ns.LVQ(precision="u5/5", scale="minmax", epochs=3, random_state=0)
    ns.plot.explore(model, X, Y, page := tmp_path / "page.html", test=(X_TEST, Y_TEST))
    run, found = runs_in(page)[""], ns.compare(model, X, Y, test=(X_TEST, Y_TEST), seeds=2).parting
    frame = run["frames"][run["parting"]["frame"]]
    assert (frame["time"], frame["row"]) == (found.step + 1, found.row)


def test_a_stream_has_the_scores_and_events_of_test_then_train(tmp_path):
    stream, model = ns.make_stream("past", chunks=12, random_state=0), ns.TRACED(method="outside")
    ns.plot.animate(model, *stream, page := tmp_path / "page.html")
    run = runs_in(page)[""]
    for curve, method in zip(run["curves"], ("outside", "none"), strict=True):
        chunks = ns.test_then_train(model.set_params(method=method), *stream)
        assert curve["scores"] == pytest.approx(chunks["score"].tolist())
    events = chunks[["created", "updated", "merged"]].to_numpy().tolist()
    assert [frame["events"] for frame in run["frames"][1:]] == events[:-1]


def test_a_page_that_would_be_too_large_has_fewer_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_BYTES", 70_000)
    ns.plot.explore(ns.LVQ(precision=8, epochs=1), X, Y, page := tmp_path / "page.html")
    assert page.stat().st_size < 70_000
    assert 1 < len(runs_in(page)[""]["frames"]) < 12


def test_the_command_replaces_only_its_own_page(tmp_path):
    arguments = "explore", "iris", "--model", "lvq", "--precision", 8, "--out"
    assert [command(*arguments, tmp_path).exit_code for _ in range(2)] == [0, 0]
    assert runs_in(tmp_path / "explore.html")[""]["inputs"][0].startswith("sepal")
    (mine := tmp_path / "mine.html").write_text("<!DOCTYPE html>")
    assert command(*arguments, mine).exit_code == 1


@pytest.fixture
def tab():
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        tab, troubles = browser.new_page(viewport={"width": 375, "height": 700}), []
        tab.on("pageerror", lambda error: troubles.append(error))
        tab.on("request", lambda r: r.url.startswith(("file:", "data:")) or troubles.append(r))
        yield tab
        assert not troubles


@needs("chromium")
def test_the_page_steps_plays_and_jumps_in_a_browser(tab, tmp_path):
    table = pd.DataFrame(X, columns=[NASTY, *"bcd"])
    model = ns.LVQ(precision=4, scale="minmax", epochs=2)
    ns.plot.explore(model, table, np.array([NASTY, "b", "c"])[Y], page := tmp_path / "page.html")
    tab.goto(page.as_uri())
    assert "After step 1 of 210" in tab.inner_text("#caption")
    assert NASTY in tab.text_content("#units")
    assert NASTY in tab.inner_text("#legend")
    assert tab.locator("#units line").count() == 2 * 9 * 4
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375
    tab.keyboard.press("End")
    assert "After step 210 of 210" in tab.inner_text("#caption")
    assert "lost update" in tab.inner_text("#signals table")
    tab.keyboard.press("p")
    assert "Here they first part" in tab.inner_text("#caption")
    tab.fill("#time", "1")
    tab.click("#back")
    assert tab.input_value("#time") == "0"
    tab.click("#play")
    tab.wait_for_function("document.querySelector('#time').value > 1")


@needs("chromium")
def test_streams_can_be_chosen_in_a_browser(tab, tmp_path):
    streams = {kind: ns.make_stream(kind, chunks=5, random_state=0) for kind in ("past", "new")}
    ns.plot.explore(ns.TRACED(), streams, path=(page := tmp_path / "page.html"))
    tab.goto(page.as_uri())
    assert tab.locator("#legend .key").count() == 2
    tab.select_option("#stream", "new")
    assert tab.locator("#legend .key").count() == 3
    assert re.search(r"After chunk 1 of 4\. Neurons: \d+ created", tab.inner_text("#caption"))
    assert "without the trend rule" in tab.inner_text("#score")


@needs("chromium")
def test_after_the_browsers_back_the_controls_name_what_is_drawn(tab, tmp_path):
    streams = {kind: ns.make_stream(kind, chunks=5, random_state=0) for kind in ("past", "new")}
    ns.plot.explore(ns.TRACED(), streams, path=(page := tmp_path / "page.html"))
    (other := tmp_path / "other.html").write_text("<p>Another page</p>")
    tab.goto(page.as_uri())
    tab.select_option("#stream", "new")
    tab.fill("#time", "2")
    tab.goto(other.as_uri())
    tab.go_back()
    tab.wait_for_timeout(200)  # The browser restores controls after the page has loaded.
    classes = {"past": 2, "new": 3}[tab.input_value("#stream")]
    assert tab.locator("#legend .key").count() == classes
    assert f"After chunk {int(tab.input_value('#time')) + 1} of" in tab.inner_text("#caption")
