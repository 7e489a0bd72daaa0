import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from support import cases, name_of, split

import neurosim as ns


def starting(case, **parameters):
    start = dict(init=case.W0, init_labels=case.W_labels, learning_rate=case.alpha)
    return ns.LVQ(**start, shuffle=False, **parameters)


@pytest.mark.parametrize("case", cases("lvq", "lvq1", "olvq1", "lvq2", "lvq3"), ids=name_of)
def test_equals_r(case):
    # R's lvq2 is LVQ2.1, and its window is on squared distances.
    root = np.sqrt((1 - getattr(case, "win", 0)) / (1 + getattr(case, "win", 0)))
    model = starting(case, rule=case.kind.replace("2", "2.1"), window=(1 - root) / (1 + root))
    model.set_params(epochs=1, epsilon=getattr(case, "epsilon", 0))
    model.fit(case.X[case.order], case.y[case.order])
    assert_array_equal(model.prototypes_, case.W)
    assert_array_equal(model.predict(case.X_test), case.pred_test)


@pytest.mark.parametrize("case", cases("lvq", "lvq1_constant"), ids=name_of)
def test_equals_r_step_by_step(case):
    model = starting(case)
    for row, prototypes in zip(case.order, case.W_history, strict=True):
        assert_array_equal(model.partial_fit(case.X[[row]], case.y[[row]]).prototypes_, prototypes)


@pytest.mark.parametrize("case", cases("lvq", "tutorial"), ids=name_of)
def test_equals_the_hybrid_rule(case):
    model = starting(case, rule="hybrid", window=case.win, schedule="exponential", decay=case.decay)
    model.set_params(epochs=case.max_epochs, min_learning_rate=case.min_alpha)
    model.fit(case.X[case.order], case.y[case.order])
    assert model.n_iter_ == case.epochs
    assert_array_equal(model.prototypes_, case.W)
    assert_array_equal(model.predict(case.X_test), case.pred_test)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(
    ("rule", "x", "label", "expected"),
    [
        ("lvq2", 0.45, "b", [-0.225, 0.725]),
        ("lvq2", 0.45, "a", [0, 1]),
        ("lvq2.1", 0.45, "a", [0.225, 1.275]),
        ("lvq2", 0.36, "b", [-0.18, 0.68]),  # 0.36 / 0.64 is just above 0.7 / 1.3
        ("lvq2", 0.34, "b", [0, 1]),
        ("hybrid", 0.34, "b", [0, 1]),
        ("hybrid", 0.1, "a", [0.05, 1]),
    ],
)
def test_the_window_is_on_plain_distances(metric, rule, x, label, expected):
    model = ns.LVQ(rule=rule, metric=metric, init=[[0], [1]], init_labels=["a", "b"])
    model.set_params(learning_rate=0.5).partial_fit([[x]], [label])
    assert_allclose(model.prototypes_.ravel(), expected)


@pytest.mark.parametrize(("metric", "name"), [("euclidean",) * 2, ("manhattan", "cityblock")])
def test_predicts_the_nearest_prototype(metric, name):
    X, X_test, y, _ = split("digits")
    model = ns.LVQ(metric=metric, epochs=2, random_state=0).fit(X, y)
    nearest = cdist(X_test, model.prototypes_, name).argmin(axis=1)
    assert_array_equal(model.predict(X_test), model.prototype_labels_[nearest])


def test_distances_are_compared_at_full_width():
    model = ns.LVQ(init=[[2**30, 1], [2**30, 0]], init_labels=["A", "B"], epochs=0)
    model.set_params(precision="u31/0").fit([[0, 0], [1, 1]], ["A", "B"])
    assert model.predict([[0, 0]]) == "B"


@pytest.mark.parametrize("precision", [None, "float32", 8, "s32/8"])
def test_divergence_is_an_error_that_leaves_the_model_as_it_was(precision):
    random = np.random.default_rng(0)
    X, y = random.random((600, 2)), random.integers(6, size=600)
    model = ns.LVQ(epochs=0, precision=precision, random_state=0).fit(X, y)
    before = model.prototypes_
    with pytest.raises(ns.DivergenceError, match="lower learning_rate"):
        model.set_params(epochs=200, learning_rate=0.5).fit(X, y)
    assert_array_equal(model.prototypes_, before)


@pytest.mark.parametrize(
    ("init", "expected"), [("first", [0, 1, 5, 5]), ("mean", [1, 1, 5, 5]), ("zeros", [0] * 4)]
)
def test_starts(init, expected):
    model = ns.LVQ(init=init, prototypes_per_class=2, epochs=0)
    model.fit([[0], [5], [1], [2]], ["a", "b", "a", "a"])
    assert model.prototypes_.ravel().tolist() == expected
    assert model.prototype_labels_.tolist() == ["a", "a", "b", "b"]
