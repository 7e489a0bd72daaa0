import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import get_scorer
from support import quiet, split

import neurosim as ns

X, X_TEST, Y, Y_TEST = split("iris")


@pytest.mark.parametrize("labels", [Y, Y == 1], ids=["three", "two"])
def test_the_average_equals_scikit_learns(labels):
    peer = SGDClassifier("perceptron", penalty=None, learning_rate="constant", eta0=0.25)
    peer.set_params(average=True, max_iter=7, tol=None, shuffle=False).fit(X, labels)
    model = ns.Perceptron(average=True, init="zeros", learning_rate=0.25, epochs=7, margin=0)
    model.set_params(shuffle=False).fit(X, labels)
    assert_allclose(model.coef_, peer.coef_)
    assert_allclose(model.intercept_, peer.intercept_)
    assert_allclose(model.decision_function(X_TEST), peer.decision_function(X_TEST))


def test_in_fixed_point_it_is_the_rounded_mean_of_the_weights_after_each_step():
    given = dict(learning_rate=0.25, precision={"input": "s8/4", "weight": "s12/6"}, shuffle=False)
    given["init"] = "zeros"
    network, seen = ns.Perceptron(epochs=0, **given).fit(X, Y).network_, []
    for row, label in zip(X, Y, strict=True):
        network.advance(row, label)
        seen.append(network.values("units", "weights").copy())
    model = ns.Perceptron(average=True, epochs=1, **given).fit(X, Y)
    assert_array_equal(model.coef_, np.round(np.mean(seen, axis=0) * 64) / 64)


def test_it_is_steady_where_classes_overlap():
    random = np.random.default_rng(0)
    y = random.integers(2, size=2000)
    rows = random.normal(size=(2000, 4)) + 0.6 * y[:, None]

    def worst(**given):
        models = (ns.Perceptron(precision=12, random_state=seed, **given) for seed in range(6))
        return min(model.fit(rows, y).score(rows, y) for model in models)

    assert worst() < 0.67 < 0.71 < worst(average=True)


@pytest.mark.parametrize("learner", [ns.Perceptron, ns.SingleLayerNet, ns.LMS])
def test_a_schedule_equals_passes_at_its_rates(learner):
    given = dict(shuffle=False, scale="minmax", init="zeros")
    falling = learner(schedule="exponential", decay=0.5, learning_rate=0.125, epochs=3, **given)
    by_hand = learner(**given)
    for rate in 0.125, 0.0625, 0.03125:
        by_hand.set_params(learning_rate=rate).partial_fit(X, Y)
    assert_allclose(falling.fit(X, Y).coef_, by_hand.coef_)


@pytest.mark.parametrize("learner", [ns.LVQ, ns.FuzzyARTMAP, ns.TRACED])
@pytest.mark.parametrize("precision", [None, 12])
def test_class_scores_rank_the_rows(learner, precision):
    rows, test_rows, labels, truth = split("breast_cancer")
    with quiet():
        model = learner(scale="minmax", precision=precision, random_state=0).fit(rows, labels)
    assert get_scorer("roc_auc")(model, test_rows, truth) > 0.93
