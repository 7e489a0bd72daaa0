"""One check finds a run that has diverged, and names the epoch and the signal."""

import numpy as np
import pytest
from support import split

import neurosim as ns

X, _, Y, _ = split("wine")
NOISE = np.random.default_rng(0).random((600, 2)), np.random.default_rng(1).integers(6, size=600)
LOUD = [[1e10], [-1e10]], [0, 1]


@pytest.mark.parametrize(
    ("model", "rows", "signal"),
    [
        (ns.Perceptron(learning_rate=1e300, init="zeros"), LOUD, "weight"),
        (ns.SingleLayerNet(activation="linear", learning_rate=0.01), (X, Y), "weight"),
        (ns.LVQ(learning_rate=0.5, schedule="constant", epochs=200), NOISE, "weight"),
        (ns.LMS(learning_rate=2.1, rule="nlms"), NOISE, "error"),
        (ns.MLPRegressor(learning_rate=4, activation="sigmoid"), (X, Y), "weight"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_epoch_that_is_named_is_the_first_that_fails(model, rows, signal):
    model.set_params(random_state=0, schedule="constant")
    with pytest.raises(ns.DivergenceError, match=rf"in epoch \d+, as {signal} .*lower") as caught:
        model.fit(*rows)
    epoch = int(str(caught.value).split()[4].rstrip(","))
    with pytest.raises(ns.DivergenceError):
        model.set_params(epochs=epoch).fit(*rows)
    if epoch > 1:
        assert model.set_params(epochs=epoch - 1).fit(*rows).n_iter_ == epoch - 1
