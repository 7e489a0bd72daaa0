"""A batch's sums, added with a split factor, against the model on Python's integers."""

import numpy as np
import pytest
import slow
from numpy.testing import assert_array_equal
from support import fitted

import neurosim as ns


@pytest.mark.parametrize("rate", [2**-4, 2**-9, 0.03])
@pytest.mark.parametrize(
    ("gain_point", "update_point"), [(11, 15), (12, 15), (16, 16), (22, 17), (24, 15), (34, 18)]
)
def test_sums_that_round_twice_keep_their_codes_and_counts(rate, gain_point, update_point):
    random = np.random.default_rng(gain_point)
    X, y = random.integers(-3, 4, (24, 19)) / 16, random.integers(3, size=24)
    X[:, :4] = random.integers(-128, 128, (24, 4)) / 16
    init = random.uniform(-0.5, 0.5, (3, 19))
    # The weights are as fine as the sums, so that they show every bit of them.
    precision = {"input": "s8/4", "weight": "s16/14", "bias": "s16/14", "batch": "s60/14"}
    precision |= {"gain": f"s40/{gain_point}", "update": f"s52/{update_point}"}
    model = ns.SingleLayerNet(init=init, learning_rate=rate, batch_size=6, epochs=2, shuffle=False)
    model = fitted(model.set_params(precision=precision), X, y)
    chip = slow.Chip(model.precision_, seed=0)
    weights, _ = slow.single_layer(chip, X, y, init, rate, "sigmoid", 256, 6, True, 2)
    assert_array_equal(model.coef_, weights)
    for name in "update", "batch":
        assert model.signals_.underflows[name] == chip.counts[name, "underflows"]
