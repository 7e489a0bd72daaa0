"""Windows against their definitions, in float and on Python's integers."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import slow_window
from numpy.lib.stride_tricks import sliding_window_view

import neurosim as ns

LEAST, GREATEST = -(2**31), 2**31 - 1


def log(rows=200):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "ax": random.normal(0, 2, rows).round(3),
            "switch": random.integers(0, 2, rows),
            "pascals": (101325 + random.normal(0, 3, rows)).round(2),
            "volts": random.normal(0, 1e-5, rows),
        }
    )


def test_features_are_the_statistics_of_the_readings():
    readings = log()
    window = ns.Window(20).fit(readings)
    assert window.reading_scales[:3] == [1000, 1, 100]
    assert window.feature_names[3:6] == ["ax_greatest", "ax_change", "switch_mean"]
    held = sliding_window_view(readings.to_numpy(), 20, axis=0)[::10]
    exact = [held.mean(2), held.std(2), held.min(2), held.max(2), abs(np.diff(held)).mean(2)]
    found = (window.cut(readings).X / window.feature_scales).reshape(-1, 4, 5)
    errors = abs(found - np.stack(exact, axis=2)).max(axis=(0, 2))
    assert (errors < [1e-4, 0.06, 1e-3, 1e-9]).all()


@pytest.mark.parametrize(("length", "hop"), [(2, 1), (7, 3), (8, 8), (5, 13), (64, 9), (300, 7)])
@pytest.mark.parametrize("reach", [3, 5000, 2**22, 2**31])
def test_any_32_bit_reading_gives_the_slow_models_features(length, hop, reach):
    random = np.random.default_rng(length)
    usual = random.integers(-reach, reach, (330, 2)) // [1, 2**10]
    window = ns.Window(length, hop).fit(usual)
    wild = random.choice([LEAST, GREATEST], usual.shape)
    for rows in usual, wild, np.full_like(usual, GREATEST):
        assert window.cut(rows).X.tolist() == slow_window.features(window, rows)


def test_the_longest_window_cannot_overflow():
    rows = np.resize([LEAST, GREATEST], (2**16, 1))
    window = ns.Window(2**16).fit(rows)
    assert window.cut(rows).X.tolist() == slow_window.features(window, rows)


def test_far_readings_are_clamped_at_least_a_range_beyond_the_training_rows():
    readings = log()
    window = ns.Window(4, features=["least", "greatest"]).fit(readings)
    (low, high), span = window.reading_limits, readings.max() - readings.min()
    assert (low <= readings.min() - span).all()
    assert (high >= readings.max() + span).all()
    found = window.cut(np.outer([1e300, -1e300, 0, 0], np.ones(4))).X / window.feature_scales
    np.testing.assert_allclose(found.reshape(4, 2).T, window.reading_limits)


def test_no_window_spans_two_groups_or_labels():
    y, groups = np.repeat(list("abba"), [5, 7, 4, 6]), np.repeat([7, 9], [12, 10])
    readings = np.arange(22)
    cut = ns.Window(4, features="least").fit(readings).cut(readings, y, groups)
    assert cut.starts.tolist() == (cut.X.ravel() / 100).tolist() == [0, 5, 7, 12, 16, 18]
    assert cut.recordings.tolist() == [0, 1, 1, 2, 3, 3]
    assert ("".join(cut.y), cut.groups.tolist(), cut.length) == ("abbbaa", [7, 7, 7, 9, 9, 9], 4)


def test_a_window_has_the_real_target_of_its_last_row():
    window = ns.Window(4).fit(readings := np.arange(8))
    assert window.cut(readings, readings / 2).y.tolist() == [1.5, 2.5, 3.5]
    assert window.cut(readings, readings, regression=True).y.tolist() == [3, 5, 7]


def test_keeping_gives_those_columns():
    window = ns.Window(16).fit(readings := log())
    X = window.cut(readings).X
    assert (X[:, [11, 0, 4]] == window.keeping([11, 0, 4]).cut(readings).X).all()
    assert window.keeping(["ax_spread"]) == window.keeping(np.arange(20) == 1) != window


def test_tables_are_matched_by_name():
    window = ns.Window(16).fit(readings := log())
    assert (window.cut(readings.iloc[:, ::-1]).X == window.cut(readings.to_numpy()).X).all()


def test_memory_grows_with_the_rows_alone():
    window = ns.Window(2000, 1).fit(readings := np.arange(20_000) % 97)
    tracemalloc.start()
    window.cut(readings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * readings.nbytes


def test_a_window_comes_back_from_plain_values():
    window = ns.Window(16, 3).fit(log()).keeping([7, 2])
    plain = json.loads(json.dumps(window.to_dict()))
    assert ns.Window.from_dict(plain) == window
    for damage in {"top": 2**40}, {"columns": [[9, "mean"]]}, {"channels": [["a", 0, 0, 3, 1]]}:
        with pytest.raises(ValueError, match="no window can have"):
            ns.Window.from_dict(plain | damage)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda w: w.cut(log(9)), "too short: it has 9 readings, and one window takes 10"),
        (lambda w: w.cut(log(0)), "too short"),
        (
            lambda w: w.cut(log(30), ["sit"] * 24 + ["run"] * 6, [4] * 30),
            "recording of group '4' and label 'run' in rows 24 to 29.*window of at most 6",
        ),
        (lambda w: w.cut(log(30), [0, 1] * 15), "must be consecutive readings"),
        (lambda w: w.cut(log(30), [0] * 29), "each of the 30 rows"),
        (lambda w: w.cut(log(30), None, [0] * 29 + [None]), "groups has no value in row 29"),
        (lambda w: w.cut(np.zeros((30, 3))), "takes 4 channels"),
        (lambda w: w.cut(np.full((30, 4), np.nan)), "NaN, in row 0"),
        (lambda w: w.fit(1.7e12 + np.arange(20)), "'x0' varies by only 19 around 1.7e"),
        (lambda w: w.fit([-1e308, 1e308]), "scale them down"),
        (lambda w: w.keeping([20]), "no feature 20"),
        (lambda w: w.keeping([]), "must keep some"),
        (lambda w: ns.Window(1), "length must be a whole number of at least 2"),
        (lambda w: ns.Window(8, 0), "hop must be"),
        (lambda w: ns.Window(8, features=["median"]), "one of mean, spread"),
        (lambda w: ns.Window(8).cut(log()), "call its fit first"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(ns.Window(10).fit(log()))
