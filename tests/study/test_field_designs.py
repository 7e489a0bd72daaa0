"""Designs from raw logs, and what they promise of learning in the field."""

import copy

import numpy as np
import pandas as pd
import pytest
from small_designs import design_among, only
from support import command, needs, quiet

import neurosim as ns

LENGTH, ROWS = 16, 480


def log_of(people, seed=0):
    """Return readings whose first channel tells the activities apart, with a user's offset."""
    random, recordings = np.random.default_rng(seed), []
    for person in people:
        offset = 9 * (-1) ** person * (1 + person % 3) / 3
        for activity in range(3):
            readings = random.normal([20 * activity + offset, 0], 12, (ROWS, 2)).round()
            table = pd.DataFrame(readings, columns=["useful", "noise"])
            recordings.append(table.assign(person=person, activity=f"a{activity}"))
    log = pd.concat(recordings, ignore_index=True)
    return log[["useful", "noise"]], log["activity"], log["person"]


@pytest.fixture(scope="module")
def windowed():
    X, y, groups = log_of(range(6))
    options = dict(window=LENGTH, ram=250, test=log_of([8, 11], seed=1))
    return design_among([ns.LVQ], X, y, groups=groups, **options)


def test_a_design_drops_features_that_do_not_pay_and_counts_its_window(windowed):
    names = windowed.model.stage_.feature_names
    assert "useful_mean" in names
    assert len(names) < 10
    without = ns.estimate(windowed.model.with_stage(None), "cortex-m0").ram_bytes
    assert without < ns.estimate(windowed.model, "cortex-m0").ram_bytes <= 250


def test_the_printed_gain_and_forgetting_are_those_of_the_shipped_model(windowed):
    model = windowed.model
    old, gains, losses = model.stage_.cut(*log_of(range(6))), [], []
    new = model.stage_.cut(*log_of([8, 11], seed=1))
    assert windowed.score == model.score(new.X, new.y)
    each = len(new.X) // 6
    places = np.arange(len(new.X)) % each
    for person in 8, 11:
        first = (new.groups == person) & (places < each // 2)
        later = (new.groups == person) & (places > each // 2)  # One window overlaps both halves.
        with quiet():
            adapted = copy.deepcopy(model).partial_fit(new.X[first], new.y[first])
        before, after = (one.score(new.X[later], new.y[later]) for one in (model, adapted))
        gains.append(after - before)
        losses.append(model.score(old.X, old.y) - adapted.score(old.X, old.y))
    assert windowed.gain == pytest.approx(np.mean(gains))
    assert windowed.forgetting == pytest.approx(np.mean(losses))
    assert windowed.gain > 0.03
    assert f"rises by {100 * windowed.gain:.1f} points" in repr(windowed)


def test_the_interval_allows_for_how_much_people_differ(windowed):
    low, high = windowed.interval
    rows = 6 * (2 * ROWS // LENGTH - 1)
    by_rows_alone = 1.96 * np.sqrt(windowed.score * (1 - windowed.score) / rows)
    assert low < windowed.score - 1.5 * by_rows_alone
    assert high > windowed.score


@needs("gcc")
def test_the_self_test_starts_from_raw_readings(windowed, tmp_path):
    windowed.export(tmp_path)
    assert "exactly the simulator's answers and final state" in windowed.self_test
    assert "model_push(" in (tmp_path / "model_test.c").read_text("utf-8")
    assert ns.load(tmp_path / "model.npz").stage_ == windowed.model.stage_


@needs("gcc")
def test_a_design_that_does_not_learn_keeps_its_weights_in_flash(tmp_path):
    options = "--no-learn", "--target", "atmega328p", "--ram", 60, "--out", tmp_path
    with only(ns.Perceptron):
        result = command("design", "wine", *options)
    assert "The model only predicts" in result.output
    assert "model_learn" not in (tmp_path / "model.h").read_text("utf-8") + result.output
    model = ns.load(tmp_path / "model.npz")
    assert ns.estimate(model, "atmega328p").ram_bytes <= 60
    assert "weights" not in (tmp_path / "model.h").read_text("utf-8").partition("typedef struct")[2]


def test_a_design_that_cannot_learn_is_not_shipped_as_one_that_can():
    random = np.random.default_rng(0)  # Labels that no rule explains leave nothing to regain.
    rows, labels = random.normal(size=(150, 2)), np.arange(150) % 2
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("neurosim.study.design.field_settings.MOST_FORGETTING", -100)
        result = design_among([ns.LVQ], rows, labels, ram=50, n_jobs=1)
    assert (result.learns, result.gain, result.resources.learn_instructions) == (False, None, None)
    assert "No good model within the budget can learn safely" in repr(result)


@needs("gcc")
@only(bits=(8,))
def test_rows_without_labels_give_a_detector_whose_printed_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(50, 3, (2200, 3)).round(1), columns=["a", "b", "c"])
    table[:1000].to_csv("normal.csv", index=False)
    faults = np.arange(1200) % 6 == 0
    later = table[1000:] + 15 * faults[:, None]
    later.assign(state=np.where(faults, "fault", "ok")).to_csv("later.csv", index=False)
    options = "--no-label", "--target", "atmega328p", "--ram", 120, "--test", "later.csv"
    output = command("design", "normal.csv", *options, "--out", "design").output
    alarms = ns.load("design/model.npz").predict(later) == -1
    assert alarms[faults].mean() > 0.98
    assert alarms[~faults].mean() < 0.025
    assert f"false alarm for {alarms[~faults].mean():.1%} of the 1,000 normal rows" in output
    names = {}
    exec("\n".join(map(str.strip, output.partition("In Python:")[2].splitlines())), names)
    assert (names["result"].model.predict(later.to_numpy()) == -1).tolist() == alarms.tolist()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (slice(10), {}, "the log is too short"),
        (slice(None), {"window": ROWS + 1}, "longer than the recording"),
        (slice(4 * ROWS), {}, "at least 3 groups"),
    ],
)
def test_a_log_that_cannot_be_judged_is_refused(rows, options, message):
    X, y, groups = (column[rows] for column in log_of(range(4)))
    with pytest.raises(ValueError, match=message):
        ns.design(X, y, groups=groups, target="cortex-m0", **{"window": LENGTH} | options)


def test_a_group_that_holds_a_whole_class_is_refused():
    X, y, groups = log_of(range(4))
    y = y.where((groups != 2) | (y != "a0"), "only")
    with pytest.raises(ValueError, match="group 2 holds all rows of class only"):
        ns.design(X, y, groups=groups, window=LENGTH, target="cortex-m0")
