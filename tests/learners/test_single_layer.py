import numpy as np
import pytest
import slow
from effort import share_of_examples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from slow import ROUND
from strategies import formats, precisions, problems
from support import cases, fitted, name_of, split

import neurosim as ns

SIGNALS = [
    "product",
    "accumulator",
    "output",
    "bias",
    "error",
    "slope",
    "delta",
    "gain",
    "update",
    "batch",
]


@pytest.mark.parametrize("case", cases("sigmoid"), ids=name_of)
def test_full_batch_equals_the_reference(case):
    model = ns.SingleLayerNet(init=case.w0, learning_rate=case.lr, epochs=case.epochs)
    model.set_params(batch_size=None, fit_intercept=False).fit(case.X, case.y)
    assert_allclose(model.coef_[0], case.w, atol=1e-10, rtol=0)
    assert_allclose(model.loss_curve_, case.sse_history, atol=1e-10, rtol=0)
    assert_allclose(model.predict_proba(case.X)[:, 1], case.output, atol=1e-10, rtol=0)


@pytest.mark.parametrize("activation", ["sigmoid", "plan", "linear"])
@share_of_examples(1 / 2)
@given(
    problems(),
    precisions(["input", "weight"], SIGNALS),
    formats((2, 16), (0, 2), ROUND),
    st.sampled_from([1, 3, 100]),
    st.sampled_from([4, 64, 1024]),
    st.booleans(),
)
def test_fixed_point_equals_the_slow_model(
    activation, problem, precision, squashed, batch, entries, has_bias
):
    random, X, y = problem
    init, rate = (
        random.uniform(-1, 1, (1 if y.max() == 1 else 3, X.shape[1])),
        random.uniform(0.1, 0.4),
    )
    model = ns.SingleLayerNet(
        activation=activation, init=init, learning_rate=rate, batch_size=batch
    )
    model.set_params(
        table_size=entries, fit_intercept=has_bias, epochs=2, shuffle=False, random_state=3
    )
    model = fitted(model.set_params(precision=precision | {"activation": squashed}), X, y)
    chip = slow.Chip(model.precision_, seed=3)
    weights, biases = slow.single_layer(
        chip, X, y, init, rate, activation, entries, batch, has_bias, 2
    )
    assert_array_equal(model.coef_, weights)
    assert_array_equal(model.intercept_, biases)
    counted = model.signals_.drop(index="activation", errors="ignore")
    for counter in "overflows", "underflows":
        assert counted[counter].to_dict() == {n: chip.counts[n, counter] for n in counted.index}


def test_mini_batches_of_many_classes_follow_the_gradient():
    X, _, y, _ = split("iris")
    model = ns.SingleLayerNet(batch_size=8, learning_rate=0.01, epochs=3, shuffle=False).fit(X, y)
    rows, weights = np.c_[X, np.ones(len(X))], np.zeros((3, 5))
    for start in [*range(0, len(X), 8)] * 3:
        x, t = rows[start : start + 8], np.eye(3)[y[start : start + 8]]
        a = expit(x @ weights.T)
        weights += 0.01 * ((t - a) * a * (1 - a)).T @ x
    assert_allclose(np.c_[model.coef_, model.intercept_], weights, atol=1e-12)


def test_adaline_reaches_least_squares():
    X, _, y, _ = split("iris")
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    model = ns.SingleLayerNet(
        activation="linear", batch_size=None, learning_rate=2**-8, epochs=3000
    )
    best, *_ = np.linalg.lstsq(np.c_[X, np.ones(len(X))], np.where(y == 2, 1, -1))
    assert_allclose([*model.fit(X, y == 2).coef_[0], *model.intercept_], best, atol=1e-6)
    assert not hasattr(model, "predict_proba")


def test_adaline_that_diverges_says_so():
    X, _, y, _ = split("wine")
    with pytest.raises(ns.DivergenceError, match="lower learning_rate"):
        ns.SingleLayerNet(activation="linear", learning_rate=0.01).fit(X, y)


def identity(**parameters):
    return ns.SingleLayerNet(init=[[1]], fit_intercept=False, epochs=0, **parameters).fit(
        [[-8], [7]], [0, 1]
    )


def test_a_table_shrinks_to_what_its_input_can_address():
    model = identity(
        table_size=1024,
        precision={"input": "s6/2", "weight": "s2/0", "output": "s6/2", "activation": "u8/8"},
    )
    codes = model.predict_proba(np.arange(-32, 32)[:, None] / 4)[:, 1] * 256
    assert len(model.network_.parts.units.table) == 64
    assert (np.diff(codes) >= 0).all()
    assert (codes[32], codes[-1]) == (128, 255)


def test_plan_has_its_published_error():
    sums = np.linspace(-8, 8, 16001)
    error = np.abs(identity(activation="plan").predict_proba(sums[:, None])[:, 1] - expit(sums))
    assert (error.max(), error.mean()) == pytest.approx((0.01894, 0.00587), abs=1e-5)


@pytest.mark.parametrize("activation", ["sigmoid", "linear"])
def test_the_default_rate_suits_unscaled_inputs(activation):
    X, X_test, y, y_test = split("digits")
    model = ns.SingleLayerNet(activation=activation, random_state=0)
    assert model.fit(X, y).score(X_test, y_test) > 0.9


@pytest.mark.parametrize("batch_size", [1, 4, None])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_stall_is_reported_whatever_the_batch(method, batch_size):
    X, _, y, _ = split("digits")
    model = ns.SingleLayerNet(batch_size=batch_size, learning_rate=1e-4, epochs=3, scale=(0, 16))
    with pytest.warns(ns.PrecisionWarning, match=r"stalled.* weight \(s4/1\)"):
        getattr(model.set_params(precision={"input": 8, "weight": "s4/1"}), method)(X, y)
