"""Word lengths, faults, devices, warnings and files reach every table of a user's learner."""

import functools
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import ClassifierMixin, ClusterMixin
from support import quiet, split

import neurosim as ns
from neurosim import network as nw
from neurosim.network.signals import (
    accumulator,
    activation,
    difference,
    error,
    gain,
    input_,
    input_error,
    output,
    product,
    rate,
    update,
    weight,
)

X, X_TEST, Y, Y_TEST = split("iris")
spread = nw.Signal("spread")


class Own(ns.OnlineLearner):
    def __init__(
        self,
        learning_rate=0.03125,
        epochs=5,
        shuffle=True,
        device=None,
        precision=None,
        scale="standard",
        random_state=0,
    ):
        self.learning_rate, self.epochs, self.shuffle = learning_rate, epochs, shuffle
        self.device, self.precision = device, precision
        self.scale, self.random_state = scale, random_state


@nw.equation(weight.row, rate, input_.row)
def approach(w, r, x):
    w[:] = weight(w + update(r * difference(x - w)))


@nw.equation(spread.row, rate, input_.row, weight.row)
def follow_spread(s, r, x, w):
    s[:] = spread(s + nw.Signal("spread_update")(r * (nw.maximum(x - w, w - x) - s)))


class MoveAndMeasure(NamedTuple):
    spreads: Annotated[np.ndarray, nw.Learned(spread, per_unit=True)]

    def learn(self, path, units, x, winner, target, r):
        follow_spread(path, self.spreads[winner], r, x, units.weights[winner])
        approach(path, units.weights[winner], r, x)
        return True


class TwoTables(ClusterMixin, Own):
    """Competitive learning that also learns how far each unit's rows lie from it."""

    def wire(self, samples, targets, random):
        units = nw.DistanceUnits.starting_at(random.uniform(-1, 1, (3, samples.width)))
        rule = MoveAndMeasure(np.full((3, samples.width), 1.5))
        return nw.Parts(nw.InputUnits(samples.width), units, nw.WinnerTakeAll(), rule)


@nw.equation(input_.row, weight.row)
def clipped_sum(x, w):
    return activation(nw.minimum(nw.maximum(output(accumulator.sum(product(x * w))), -1), 1))


@nw.equation(rate, error, activation)
def unclipped_gain(r, e, a):
    # An activation of one may be stored as the code below, so the slope ends a little earlier.
    return gain(r * nw.choose(16 * a * a < 15, e, 0))


@nw.equation(weight.row, gain, input_.row)
def descend(w, g, x):
    w[:] = weight(w + update(g * x))


class HardTanh(NamedTuple):
    weights: Annotated[np.ndarray, nw.Learned(weight, per_unit=True)]
    outputs: Annotated[np.ndarray, nw.Observed(activation, per_unit=True)]
    input_errors: Annotated[np.ndarray, nw.Wire(input_error)]
    learns: bool = True

    def respond(self, path, x):
        clipped_sum(path, x, self.weights, out=self.outputs)

    def learn_from(self, path, x, errors, r):
        for unit in range(len(self.weights)):
            g = unclipped_gain(path, r, errors[unit], self.outputs[unit])
            descend(path, self.weights[unit], g, x)


class OwnHidden(ClassifierMixin, Own):
    def wire(self, samples, targets, random):
        first = HardTanh(random.uniform(-0.5, 0.5, (8, samples.width)), np.zeros(8), np.zeros(1))
        shape = len(self.classes_), 8
        last = nw.OutputLayer(random.uniform(-0.5, 0.5, shape), *np.zeros((2, shape[0])))
        inputs, rule = nw.InputUnits(samples.width), nw.HingeLoss.over(shape)
        return nw.Parts(inputs, last, nw.ThresholdLogic(0), rule, hidden=(first,))


SECOND = {TwoTables: "spread", OwnHidden: "hidden1.weight"}
both = pytest.mark.parametrize("learner", SECOND)


def tables(model):
    network = model.network_
    return {table.signal: network.values(*table.place) for table in network.tables()}


@functools.cache
def explicit_formats(learner):
    """Return the formats of 14 bits. Given these, a fit compiles no loop for a float run."""
    return dict(learner(precision=14).fit(X, Y).precision_)


@both
def test_a_word_length_covers_every_table(learner):
    exact, model = (learner(epochs=1, precision=bits).fit(X, Y) for bits in (None, 14))
    assert list(tables(model)) == ["weight", SECOND[learner]]
    start = tables(learner(epochs=0, precision=14).fit(X, Y))
    for signal, values in tables(model).items():
        assert model.precision_[signal].bits == 14
        assert model.with_precision(6).precision_[signal].bits == 6
        assert np.abs(values - start[signal]).max() > 0.1
        assert_allclose(values, tables(exact)[signal], atol=0.01)


@both
def test_faults_reach_every_table(learner):
    model = learner(precision=14).fit(X, Y)
    for signal, values in tables(model.with_faults(flipped=0.2, random_state=0)).items():
        assert np.mean(values != tables(model)[signal]) > 0.7
    stuck = model.with_faults(stuck=1, random_state=0)
    before = tables(stuck)
    with quiet():
        np.testing.assert_equal(tables(stuck.partial_fit(X, Y)), before)


@both
def test_a_device_holds_every_table(learner):
    precision = explicit_formats(learner)
    model = learner(device=ns.Device(limits=0.75, levels=385), precision=precision).fit(X, Y)
    for values in tables(model).values():
        assert np.abs(values).max() <= 0.75
        assert_array_equal(values * 256, np.rint(values * 256))
    with pytest.warns(ns.PrecisionWarning, match=f"every step of {SECOND[learner]} is under"):
        learner(device=ns.Device(limits=2, levels=9), precision=precision).fit(X, Y)


def test_a_further_table_follows_the_law_of_its_device():
    device = ns.Device(asymmetry=0.5, decay=0.01)
    model = TwoTables(device=device, epochs=0, shuffle=False).fit(X, Y)
    w, s = tables(model).values()
    for x in (X - X.mean(axis=0)) / X.std(axis=0):
        winner = np.square(x - w).sum(axis=1).argmin()
        for table, aim in (s, np.abs(x - w[winner])), (w, x):
            asked = (aim - table[winner]) / 32
            table[winner] += asked * np.where(asked > 0, 1.5, 0.5)
        w, s = 0.99 * w, 0.99 * s
    assert_allclose(list(tables(model.partial_fit(X, Y)).values()), [w, s])


@both
def test_warnings_name_the_second_table(learner):
    signal = SECOND[learner]
    with pytest.warns(ns.PrecisionWarning, match=rf"round to zero in {signal} \(s4/0\)"):
        learner(precision={"stored": 14, signal: "s4/0"}).fit(X, Y)
    with pytest.warns(ns.PrecisionWarning, match=rf"{signal} \(s14/15\) overflowed"):
        learner(precision={"stored": 14, signal: "s14/15"}).fit(X, Y)


@both
def test_every_table_is_saved_and_goes_on_to_the_bit(learner, tmp_path):
    device = ns.Device(noise=0.2, gain_spread=0.2)
    precision = explicit_formats(learner).copy()
    for signal in "input", "weight", SECOND[learner]:
        precision[signal] = replace(precision[signal], rounding="stochastic")
    with quiet():
        model = learner(device=device, precision=precision).fit(X, Y)
        model = model.with_faults(stuck=0.01, random_state=0)
        ns.save(model, tmp_path / "own.npz")
        loaded = ns.load(tmp_path / "own.npz", learner)
        np.testing.assert_equal(*(tables(each.partial_fit(X, Y)) for each in (model, loaded)))
    assert model.signals_.equals(loaded.signals_)
