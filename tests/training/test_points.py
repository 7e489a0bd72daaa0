"""Open points are placed for how well a model learns, and saturation does not hide."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from support import quiet, split

import neurosim as ns

X, X_TEST, Y, Y_TEST = split("digits")


@pytest.mark.parametrize(
    ("learner", "bits", "least"),
    [(ns.SingleLayerNet, 7, 0.92), (ns.SingleLayerNet, 5, 0.88), (ns.LVQ, 6, 0.92)],
)
def test_a_narrow_word_is_placed_so_that_it_learns(learner, bits, least):
    model = learner(scale="minmax", precision=bits, random_state=0).fit(X, Y)
    assert model.score(X_TEST, Y_TEST) > least
    with quiet():
        again = learner(scale="minmax", precision=model.precision_, random_state=0).fit(X, Y)
    assert again.errors_ == model.errors_


def test_the_point_is_chosen_by_where_training_ends():
    """While a perceptron learns, it errs about as often at a good point as at a bad one."""
    rows, new_rows, labels, truth = split("wine")
    with quiet():
        models = [
            ns.Perceptron(scale="minmax", precision=4, random_state=seed).fit(rows, labels)
            for seed in range(8)
        ]
    assert np.mean([model.score(new_rows, truth) for model in models]) > 0.85


def test_rounding_lets_a_stray_weight_saturate():
    model = ns.Perceptron(epochs=1, fit_intercept=False).fit(X, Y)
    weights = np.random.RandomState(0).uniform(-1, 1, model.coef_.shape)
    weights[0, 0] = 4
    model.coef_ = weights
    assert model.with_precision({"weight": 3}).precision_["weight"].step == 0.25


def test_weights_on_the_rails_are_blamed_on_the_range():
    precision = {"input": "u8/8", "weight": "s4/4:stochastic"}
    model = ns.Perceptron(margin=1, epochs=10, scale="minmax", precision=precision, random_state=0)
    with pytest.warns(ns.PrecisionWarning, match="on its rails"):
        model.fit(X, Y)
    result = ns.compare(model, *load_digits(return_X_y=True))
    assert (result.verdict, result.diagnosis.faults[0].kind) == ("faulty", "overflow")
    assert ns.parse_format(result.cure["weight"]).bits < 16


def test_one_seed_decides_nothing_and_a_stream_is_compared():
    X, y = ns.make_stream("new", random_state=0)
    model = ns.LVQ(precision=14)
    assert ns.compare(model, X, y, seeds=1).verdict == "undecided"
    result = ns.compare(model, X, y, chunk_size=50)
    assert result.verdict == "healthy"
    chunks = ns.test_then_train(model.set_params(random_state=0), X, y)
    assert result.score == pytest.approx(chunks["score"].mean())
