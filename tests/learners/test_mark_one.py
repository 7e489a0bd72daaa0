import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import zoom
from scipy.stats import binom
from support import split

import neurosim as ns


def digits_on_the_retina():
    X, X_test, y, y_test = split("digits")
    draw = lambda rows: zoom(rows.reshape(-1, 8, 8), (1, 2.5, 2.5), order=1)  # noqa: E731
    return draw(X[y < 8]), draw(X_test[y_test < 8]), y[y < 8], y_test[y_test < 8]


X, X_TEST, Y, Y_TEST = digits_on_the_retina()


@pytest.mark.parametrize("precision", [None, 8])
def test_defaults_read_digits(precision):
    model = ns.MarkI(precision=precision, random_state=0).fit(X, Y)
    assert model.score(X_TEST, Y_TEST) > 0.92
    assert (model.coef_.shape, model.wiring_.shape) == ((8, 512), (512, 400))
    assert_array_equal(model.predict(X_TEST), model.predict(X_TEST.reshape(-1, 400)))


def test_the_plugboard_keeps_its_limits():
    wiring = ns.MarkI(excitatory=20, inhibitory=11, epochs=0).fit(X, Y).wiring_
    assert np.abs(wiring).sum(axis=0).max() == 40
    assert {((row == 1).sum(), (row == -1).sum()) for row in wiring} == {(20, 11)}
    with pytest.raises(ValueError, match="fan-out 40"):
        ns.MarkI(excitatory=20, inhibitory=12).fit(X, Y)


@pytest.mark.parametrize(
    ("excitatory", "inhibitory", "threshold"), [(5, 5, 1), (8, 2, 3), (3, 0, 2)]
)
@pytest.mark.parametrize("lit", [0.2, 0.5])
def test_units_fire_at_the_binomial_rate(excitatory, inhibitory, threshold, lit):
    images = np.random.default_rng(0).random((2000, 400)) < lit
    model = ns.MarkI(excitatory=excitatory, inhibitory=inhibitory, association_threshold=threshold)
    model.set_params(epochs=0, random_state=0).fit(images, np.arange(2000) % 2)
    against = np.arange(inhibitory + 1)
    expected = binom.pmf(against, inhibitory, lit) @ binom.sf(
        against + threshold - 1, excitatory, lit
    )
    assert model.associations(images).mean() == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize("training", ["error-correction", "forced"])
@pytest.mark.parametrize("reinforcement", ["alpha", "gamma"])
@pytest.mark.parametrize("precision", [None, {"input": 2, "weight": "s24/20"}], ids=str)
def test_training_follows_the_rules(training, reinforcement, precision):
    images, labels = X[:150] > 8, Y[:150]
    model = ns.MarkI(training=training, reinforcement=reinforcement, learning_rate=0.125, epochs=2)
    model.set_params(shuffle=False, precision=precision, random_state=0).fit(images, labels)
    weights = np.zeros((8, 512))
    firing = (images.reshape(-1, 400) @ model.wiring_.T >= 1).astype(float)
    for a, label in [*zip(firing, labels, strict=True)] * model.n_iter_:
        step, winner = 0.125 * (a - a.mean() * (reinforcement == "gamma")), np.argmax(weights @ a)
        if training == "forced" or winner != label:
            weights[label] += step
            weights[winner] -= step * (training != "forced")
        weights = weights.clip(-1, 1)
    assert_array_equal(model.coef_, weights)


def test_the_gamma_system_conserves_each_sum():
    model = ns.MarkI(reinforcement="gamma", device=None, random_state=0).fit(X, Y)
    assert_allclose(model.coef_.sum(axis=1), 0, atol=1e-9)
    assert model.coef_.any()


def test_greys_may_have_any_range():
    model = ns.MarkI(epochs=2, random_state=0)
    assert_array_equal(model.fit(X * 16, Y).coef_, model.fit(X / X.max(), Y).coef_)


def test_a_study_takes_images():
    table = ns.sweep(
        ns.MarkI(epochs=5), X, Y, precisions=[10], seeds=1, test=(X_TEST, Y_TEST)
    ).table
    assert table["score"][0] > 0.85
