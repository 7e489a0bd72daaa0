"""What pictures and the explorer show of a novelty detector."""

import numpy as np
from numpy.testing import assert_allclose

import neurosim as ns
from neurosim.plot.explorer.drawings import winners
from neurosim.plot.explorer.moments import State

X = np.random.default_rng(0).normal(size=(200, 2))


def test_the_explorer_marks_the_nearest_prototype():
    model = ns.Novelty(precision=8, random_state=0).fit(X)
    row = model.network_.blueprint.scaler.readings(model.prototypes_[7])
    assert winners(State(model, model.network_.step(row), {})) == [7]


def test_only_prototypes_in_use_are_drawn():
    model = ns.Novelty(epochs=0, shuffle=False).fit(X).partial_fit(X[:3])
    assert_allclose(ns.plot.prototypes(model, X).collections[-1].get_offsets(), X[:3])
