"""The quick ways to update a row give the codes and the counters of the slow model."""

import numpy as np
import pytest
import slow
from numpy.testing import assert_array_equal
from strategies import assert_counts_equal
from support import quiet

import neurosim as ns
from neurosim.formats.rounding import LIMITS


def assert_perceptron_is_exact(precision, rate, units, width, rows=12, margin=0):
    random = np.random.default_rng(width)
    X, init = random.uniform(-1, 1, (rows, width)), random.uniform(-1, 1, (units, width))
    X[::2, ::3], init[:, ::4], y = 0, 0, random.permutation(rows) % units
    model = ns.Perceptron(init=init, learning_rate=rate, margin=margin, precision=precision)
    with quiet():
        model.set_params(epochs=1, shuffle=False, random_state=0).fit(X, y)
    chip = slow.Chip(model.precision_, seed=0)
    weights, biases = slow.perceptron(chip, X, y, init, rate, 0, margin, True, 1)
    assert_array_equal(model.coef_, weights)
    assert_array_equal(model.intercept_, biases)
    assert_counts_equal(model, chip)


@pytest.mark.parametrize("rounding", LIMITS)
@pytest.mark.parametrize("width", [5, 53])
def test_steps_round_alike_whether_or_not_they_fit_16_bits(rounding, width):
    precision = {"input": "s8/7", "weight": f"s6/5:{rounding}", "bias": "s8/5", "rate": "u24/20"}
    # With these formats, a step fits if the rate is under 2 and a multiple of 2**-13.
    for rate in 4, 2, 2 - 2**-13, 2**-2, 3 / 16, 255 / 2**13, 255 / 2**14, 0.1:
        assert_perceptron_is_exact(precision, rate, 3, width, rows=6)


@pytest.mark.parametrize("weight", ["s6/5:wrap", "u6/5", "s14/5", "s16/15", "s8/7:stochastic"])
def test_long_rows_count_every_event(weight):
    assert_perceptron_is_exact({"input": "s8/7", "weight": weight, "bias": "s8/5"}, 0.25, 3, 64)


@pytest.mark.parametrize(
    ("update", "weight"),
    [
        ("s17/15:floor", "s16/15"),
        ("s14/15:nearest_even", "s16/15:wrap"),
        ("s17/15:toward_zero", "s16/15"),
        ("s32/30", "s16/15:nearest_away"),
    ],
)
def test_a_narrow_gain_steps_exactly_up_to_the_ends_of_16_bits(update, weight):
    random = np.random.default_rng(0)
    X, init = random.uniform(-1, 1, (12, 50)), random.uniform(-0.1, 0.1, (3, 50))
    X[::2, ::3], X[1::2, 5], init[:, ::4], y = 0, -1, 0, np.arange(12) % 3
    init[1, 20], init[2, 40] = 0.999, -0.999  # The second and the third vector overflow.
    precision = dict.fromkeys(["input", "bias", "gain"], "s16/15")
    precision |= {"update": update, "weight": weight}
    for rate in 2**-15, 2**-6, 0.5:
        model = ns.SingleLayerNet(activation="linear", init=init, learning_rate=rate, epochs=1)
        with quiet():
            model.set_params(precision=precision, shuffle=False, random_state=0).fit(X, y)
        chip = slow.Chip(model.precision_, seed=0)
        weights, _ = slow.single_layer(chip, X, y, init, rate, "linear", None, 1, True, 1)
        assert_array_equal(model.coef_, weights)
        assert_counts_equal(model, chip)


@pytest.mark.parametrize("precision", [None, "float32"])
@pytest.mark.parametrize("units", [3, 4, 7, 21])
def test_the_first_of_equal_float_outputs_wins(units, precision):
    random = np.random.default_rng(units)
    X, init = (random.integers(-1, 2, (rows, 3)).astype(float) for rows in (200, units))
    y = np.arange(200) % units
    linear = ns.Perceptron(init=init, epochs=0, fit_intercept=False, precision=precision)
    assert_array_equal(linear.fit(X, y).predict(X), (X @ init.T).argmax(axis=1))
    nearest = ns.LVQ(init=init, init_labels=np.arange(units), epochs=0, precision=precision)
    distances = np.square(X[:, None] - init).sum(axis=2)
    assert_array_equal(nearest.fit(X, y).predict(X), distances.argmin(axis=1))


def test_a_row_may_have_more_events_than_16_bits_count():
    width = 2**16 + 21
    X, precision = np.ones((2, width)), {"input": "s8/4", "weight": "s8/4"}
    model = ns.Perceptron(init="zeros", learning_rate=0.25, margin=0, precision=precision)
    with quiet():
        model.set_params(epochs=1, shuffle=False, fit_intercept=False).fit(X * [[1], [2]], [1, 0])
    assert_array_equal(model.coef_, np.full((1, width), -0.25))
    assert model.network_.datapath.counts("changes")["weight"] == 2 * width


@pytest.mark.parametrize("units", [9, 12])  # The least and the most that take two groups.
def test_long_rows_are_summed_for_every_unit(units):
    assert_perceptron_is_exact(
        {"input": "s8/7", "weight": "s8/6", "bias": "s8/5"}, 0.25, units, 259
    )


@pytest.mark.parametrize("margin", [None, 0, 0.5])
@pytest.mark.parametrize("units", [15, 16, 17, 33, 70])
def test_every_wrong_unit_is_found(units, margin):
    precision = {"input": "s3/1", "weight": "s4/2", "bias": "s4/2"}  # So that outputs tie.
    assert_perceptron_is_exact(precision, 0.5, units, 2, rows=units, margin=margin)


@pytest.mark.parametrize("difference", ["s2/2:wrap", "s5/3:stochastic"])
def test_a_rate_of_zero_still_counts_and_draws_in_the_difference(difference):
    random = np.random.default_rng(0)
    X, y, init = random.uniform(-1, 1, (30, 3)), np.zeros(30, int), random.uniform(-1, 1, (4, 3))
    y[-1], labels = 1, np.array([0, 0, 0, 1])
    precision = {"input": "s6/5", "weight": "s3/1", "difference": difference, "rate": "s5/5:floor"}
    # Where both nearest prototypes are right, the rate times epsilon is rounded to zero.
    settings = dict(rule="lvq3", metric="euclidean", window=0.4, epsilon=0.125)
    model = ns.LVQ(init=init, init_labels=labels, learning_rate=0.125, epochs=1, **settings)
    model.set_params(precision=precision, schedule="constant", shuffle=False, random_state=0)
    with quiet():
        model.fit(X, y)
    chip = slow.Chip(model.precision_, seed=0)
    prototypes = slow.lvq(chip, X, y, init, labels, [0.125] * len(X), **settings)
    assert_array_equal(model.prototypes_, prototypes)
    assert model.signals_.loc["rate", "underflows"] > 0
    assert_counts_equal(model, chip)
