"""Compiled training against C++ on ap_fixed, and against the slow model."""

import json

import numpy as np
import pytest
import slow
from effort import share_of_examples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from slow import ROUND
from strategies import assert_counts_equal, formats, precisions, problems
from support import cases, fitted, name_of, quiet, split

import neurosim as ns
from neurosim.parts.attract_repel import RULES

FORWARD = ["product", "accumulator", "output", "update"]


@pytest.mark.parametrize("case", cases("bittrue"), ids=name_of)
def test_training_equals_ap_fixed(case):
    common = dict(init=case.W0, learning_rate=case.rate, epochs=case.epochs, shuffle=False)
    common["precision"] = json.loads(case.precision)
    with quiet():
        if case.kind == "perceptron":
            model = ns.Perceptron(**common).fit(case.X, case.y)
            assert_array_equal(model.coef_, case.W)
            assert_array_equal(model.intercept_, case.b)
        else:
            model = ns.LVQ(init_labels=case.W_labels, schedule="constant", **common)
            assert_array_equal(model.fit(case.X, case.y).prototypes_, case.W)


@given(
    problems(),
    precisions(["input", "weight"], [*FORWARD, "bias"]),
    st.sampled_from([0, 0.25, -0.3]),
    st.sampled_from([None, 0, 0.125, 0.7]),
    st.booleans(),
)
def test_perceptron_equals_the_slow_model(problem, precision, threshold, margin, has_bias):
    random, X, y = problem
    init = random.uniform(-1, 1, (1 if y.max() == 1 else 3, X.shape[1]))
    rate = random.uniform(0.1, 0.5)
    model = ns.Perceptron(init=init, learning_rate=rate, threshold=threshold, margin=margin)
    model.set_params(fit_intercept=has_bias, epochs=3, shuffle=False, random_state=5)
    model = fitted(model.set_params(precision=precision), X, y)
    chip = slow.Chip(model.precision_, seed=5)
    weights, biases = slow.perceptron(
        chip, X, y, init, rate, threshold, margin, has_bias, model.n_iter_
    )
    assert_array_equal(model.coef_, weights)
    assert_array_equal(model.intercept_, biases)
    assert_counts_equal(model, chip)
    assert not model.signals_.drop([*precision, "bias"], errors="ignore").overflows.any()


@pytest.mark.parametrize("rule", RULES)
@share_of_examples(1 / 3)
@given(
    problems(),
    precisions(["input", "weight"], [*FORWARD, "difference", "window", "epsilon"]),
    st.sampled_from(["euclidean", "manhattan"]),
    st.sampled_from(["constant", "linear"]),
)
def test_lvq_equals_the_slow_model(rule, problem, precision, metric, schedule):
    random, X, y = problem
    labels = np.arange(random.integers(3, 6)) % (y.max() + 1)
    init, rate = random.uniform(-1, 1, (len(labels), X.shape[1])), random.uniform(0.1, 0.5)
    settings = dict(rule=rule, metric=metric, window=0.4, epsilon=0.3)
    model = ns.LVQ(init=init, init_labels=labels, learning_rate=rate, schedule=schedule, **settings)
    model.set_params(precision=precision, epochs=2, shuffle=False, random_state=7)
    model = fitted(model, X, y)
    steps = 2 * len(X)
    falls = schedule == "linear" and rule != "olvq1"
    rates = [rate * (steps - step) / steps if falls else rate for step in range(steps)]
    chip = slow.Chip(model.precision_, seed=7)
    assert_array_equal(model.prototypes_, slow.lvq(chip, X, y, init, labels, rates, **settings))
    assert_counts_equal(model, chip)
    assert not model.signals_.drop([*precision], errors="ignore").overflows.any()


@given(
    st.sampled_from([(3, 40), (16, 16), (19, 33)]),
    formats((4, 9), integer_bits=(0, 6), roundings=ROUND),
    st.sampled_from([{}, {"difference": "s9/7:stochastic"}]),
    st.sampled_from(["euclidean", "manhattan"]),
)
def test_sums_that_round_are_in_order_for_many_units(shape, accumulator, others, metric):
    random = np.random.default_rng(0)
    X, init = random.uniform(-1, 1, (4, shape[1])), random.uniform(-1, 1, shape)
    y, labels = np.arange(4) % 2, np.arange(len(init)) % 2
    precision = {"input": "s10/9", "weight": "s12/10", "accumulator": accumulator} | others
    model = ns.LVQ(init=init, init_labels=labels, learning_rate=0.25, schedule="constant")
    model.set_params(precision=precision, metric=metric, epochs=1, shuffle=False, random_state=1)
    chip = slow.Chip(fitted(model, X, y).precision_, seed=1)
    expected = slow.lvq(chip, X, y, init, labels, [0.25] * 4, "lvq1", metric, 0, 0)
    assert_array_equal(model.prototypes_, expected)
    assert_counts_equal(model, chip)


@given(problems(), formats((2, 16)), formats((2, 16)))
def test_unnamed_signals_are_exact(problem, inputs, weights):
    random, X, y = problem
    init, labels = random.uniform(-1, 1, (3, X.shape[1])), np.arange(3) % (y.max() + 1)
    named = {"input": inputs, "weight": weights, "rate": ns.parse_format("u8/9")}
    model = ns.LVQ(init=init, init_labels=labels, learning_rate=0.3, schedule="constant")
    model.set_params(precision=named, epochs=1, shuffle=False, random_state=1)
    rates = [0.3] * len(X)
    exact = slow.lvq(slow.Chip(named, 1), X, y, init, labels, rates, "lvq1", "euclidean", 0, 0)
    assert_array_equal(fitted(model, X, y).prototypes_, exact)


@given(
    formats((1, 40), integer_bits=(-70, 70)),
    st.lists(st.floats(-1e150, 1e150) | st.floats(-4, 4, width=16), min_size=2, max_size=40),
)
def test_any_real_input_is_cast_exactly(form, reals):
    precision = {"input": form, "weight": ns.Fixed(4, frac_bits=form.frac_bits), "rate": "u1/0"}
    model = ns.Perceptron(precision=precision, fit_intercept=False, learning_rate=1, epochs=1)
    model = fitted(
        model.set_params(random_state=3, shuffle=False, init="zeros"), [reals, reals], [1, 0]
    )
    chip = slow.Chip(model.precision_, seed=3)
    weights, _ = slow.perceptron(chip, [reals] * 2, [1, 0], [[0] * len(reals)], 1, 0, None, 0, 1)
    assert_array_equal(model.coef_, weights)
    assert_counts_equal(model, chip)


@pytest.mark.parametrize(
    "model",
    [ns.Perceptron(margin=0.1), *(ns.LVQ(rule=rule, schedule="constant") for rule in RULES)],
    ids=["perceptron", *RULES],
)
@share_of_examples(1 / 5)
@given(problem=problems(), precision=precisions(["input", "weight"], FORWARD))
def test_step_shows_what_the_compiled_loop_does(model, problem, precision):
    _, X, y = problem
    model = fitted(model.set_params(precision=precision, epochs=1, random_state=2), X, y)
    step, expected = model.network_.step(X[0], y[0]), model.network_.values("units", "weights")
    if step.updated:
        expected[step.updated] = step["weight"].reshape(len(step.updated), -1)
    with quiet():
        model.partial_fit(X[:1], y[:1])
    assert_array_equal(model.network_.values("units", "weights"), expected)


@pytest.mark.parametrize("model", [ns.Perceptron(), ns.LVQ(schedule="constant")], ids=repr)
@pytest.mark.parametrize("rounding", ["nearest_even", "stochastic"])
def test_a_stream_in_any_split_equals_fit(model, rounding):
    X, _, y, _ = split("iris")
    named = {"input": "u5/5", "weight": "s8/5", "accumulator": "s12/6", "rate": "u4/6"}
    model.set_params(
        precision={name: f"{form}:{rounding}" for name, form in named.items()},
        init=X[: 9 if isinstance(model, ns.LVQ) else 3] / 8,
        **dict(learning_rate=0.1, scale=(0, 8), shuffle=False, epochs=3, random_state=0),
    )
    whole, stream = (type(model)(**model.get_params()) for _ in range(2))
    with quiet():
        whole.fit(X, y)
        for _ in range(3):
            for rows in np.split(np.arange(len(X)), [1, 2, 40]):
                stream.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
                stream.predict(X[:3])
    assert_array_equal(stream.network_.parts.units.weights, whole.network_.parts.units.weights)
    assert stream.signals_.equals(whole.signals_)
