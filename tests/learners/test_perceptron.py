import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Perceptron as Peer
from support import cases, name_of, split

import neurosim as ns


@pytest.mark.parametrize("case", cases("perceptron", "threshold"), ids=name_of)
def test_equals_the_threshold_rule(case):
    model = ns.Perceptron(init=case.w0, threshold=case.threshold, learning_rate=case.lr)
    model.set_params(fit_intercept=False, shuffle=False)
    for epochs, weights in zip(case.history_epochs, case.w_history, strict=True):
        assert_array_equal(model.set_params(epochs=epochs).fit(case.X, case.y).coef_, [weights])
    model.set_params(epochs=case.epochs).fit(case.X, case.y)
    assert_array_equal(model.coef_, [case.w])
    assert_array_equal(model.predict(case.X), case.pred)


@pytest.mark.parametrize("case", cases("perceptron", "sklearn"), ids=name_of)
def test_equals_scikit_learn(case):
    model = ns.Perceptron(margin=0, learning_rate=case.lr, shuffle=False)
    model.set_params(init=np.c_[case.W0, case.b0] if case.fit_intercept else case.W0)
    model.set_params(epochs=case.epochs, fit_intercept=case.fit_intercept)
    model.fit(case.X[case.order], case.y[case.order])
    assert_array_equal(model.coef_, case.W)
    assert_array_equal(model.intercept_, case.b)
    assert_array_equal(model.predict(case.X), case.pred)


@pytest.mark.parametrize("name", ["breast_cancer", "wine"])
def test_decision_function_equals_scikit_learn(name):
    X, X_test, y, _ = split(name)
    model = ns.Perceptron(margin=0, learning_rate=1, epochs=3, shuffle=False, init="zeros").fit(
        X, y
    )
    peer = Peer(max_iter=3, tol=None, shuffle=False).fit(X, y)
    assert_allclose(model.decision_function(X_test), peer.decision_function(X_test), rtol=1e-9)


def test_stops_after_an_epoch_with_nothing_to_learn():
    X, _, y, _ = split("iris")
    model = ns.Perceptron(random_state=0).fit(X, y == 0)
    assert model.n_iter_ == len(model.errors_) < 10
    assert model.errors_[-1] == 0 < model.errors_[-2]


@pytest.mark.parametrize("precision", [None, "float32", "s8/4"])
@pytest.mark.parametrize(("threshold", "fires"), [(0.25, 0), (np.nextafter(0.25, 0), 1)])
def test_the_threshold_is_compared_exactly(precision, threshold, fires):
    model = ns.Perceptron(init=[0.5], threshold=threshold, epochs=0, precision=precision)
    assert model.fit([[0.0], [0.5]], [0, 1]).predict([[0.5]]) == fires


def test_assigned_weights_take_effect():
    model = ns.Perceptron(init=[1], precision="s8/4").fit([[0.0], [1.0]], [0, 1])
    assert model.predict([[0.0], [1.0]]).tolist() == [0, 1]
    model.coef_, model.intercept_ = [[-1.01]], [0.5]
    assert model.coef_.tolist() == [[-1]]
    assert model.predict([[0.0], [1.0]]).tolist() == [1, 0]
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0, 0] = 1


def test_infinite_weights_are_an_error():
    with pytest.raises(ns.DivergenceError):
        ns.Perceptron(learning_rate=1e300, init="zeros").fit([[1e10], [-1e10]], [0, 1])
