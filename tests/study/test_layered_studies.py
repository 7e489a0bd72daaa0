"""Studies of networks with several learned tables."""

import re
from typing import Annotated, NamedTuple

import numpy as np
import pytest
from sklearn.base import ClusterMixin
from sklearn.datasets import load_iris

import neurosim as ns
from neurosim.network import (
    DistanceUnits,
    InputUnits,
    Learned,
    Parts,
    Signal,
    WinnerTakeAll,
    equation,
)
from neurosim.network.signals import difference, input_, rate, update, weight
from neurosim.study.cost import take_inventory

X, y = load_iris(return_X_y=True)
QUICK = {"seeds": 3, "n_jobs": 1}
TABLES = "hidden1.weight", "hidden2.weight", "weight"

pytestmark = pytest.mark.filterwarnings("ignore::neurosim.PrecisionWarning")


def net(**settings):
    return ns.MLP(**{"hidden": (8, 6), "epochs": 10, "random_state": 0} | settings)


def formats_found(**options):
    result = ns.sweep(net(), X, y, tune=False, tolerance=0.9, **QUICK | options)
    return net().set_params(**result.needs()["nearest_even"].parameters).fit(X, y).precision_


def test_a_word_length_beside_a_pin_covers_every_layer():
    formats = formats_found(precisions=[12], pin={"hidden2.weight": 14})
    names = "input", "hidden1.activation", "hidden2.activation", *TABLES
    assert [formats[name].bits for name in names] == [12, 12, 12, 12, 14, 12]


def test_a_signal_of_the_last_layer_does_not_reach_the_others():
    formats = formats_found(precisions=[9], pin={"last.accumulator": 12})
    assert formats["accumulator"].bits == 12
    for layer in "hidden1", "hidden2":  # Their sums stay exact.
        assert formats[f"{layer}.accumulator"].point == formats[f"{layer}.product"].point
        assert formats[f"{layer}.accumulator"].bits > formats[f"{layer}.product"].bits


def test_pinning_inputs_and_weights_leaves_the_activations_to_sweep():
    formats = formats_found(precisions=[7], pin={"input": 12, "weight": 12})
    assert (formats["hidden1.activation"].bits, formats["hidden1.weight"].bits) == (7, 12)
    with pytest.raises(ValueError, match="is pinned"):
        formats_found(precisions=[7], pin={"input": 12, "weight": 12, "activation": 12})


def test_the_inventory_counts_every_layer():
    precision = {"input": 7, "weight": 9, "hidden2.weight": 10, "activation": 5, "bias": 11}
    counts = take_inventory(net(precision=precision).fit(X, y).network_, learning=False)
    weights, biases = 4 * 8 * 9 + 8 * 6 * 10 + 6 * 3 * 9, (8 + 6 + 3) * 11
    assert counts["memory_bits"] == weights + biases + 4 * 7 + (8 + 6) * 5
    assert counts["multipliers"] == [[7, 9], [5, 10], [5, 9]]


@pytest.mark.parametrize(
    ("key", "signal", "layer"),
    [
        ("hidden2.activation", "hidden2.activation", "hidden layer 2"),
        ("last.weight", "weight", "the last layer"),
    ],
)
def test_compare_names_the_layer_at_fault(key, signal, layer):
    model = net(precision={"stored": 16, key: "s3/-5"})
    result = ns.compare(model, X, y, tolerance=0.1, **QUICK)
    assert {fault.signal for fault in result.diagnosis.faults} == {signal}
    assert f"The fault is in {key} (s3/-5), in {layer}:" in str(result)
    assert f" {key} to " in str(result)
    cured = net(precision=result.cure).fit(X, y)
    assert cured.score(X, y) > 0.8
    assert cured.precision_["hidden1.weight"].bits == 16


def test_the_distance_from_float64_is_over_all_tables():
    result = ns.compare(net(precision=10), X, y, tolerance=0.9, **QUICK)
    pairs = zip(result.model.coefs_, result.twin.coefs_, strict=True)
    gaps = np.concatenate([(ours - theirs).ravel() for ours, theirs in pairs])
    assert result.epochs["weight_distance"].iloc[-1] == pytest.approx(np.sqrt(np.mean(gaps**2)))


def test_minimize_keeps_a_pinned_layer_and_its_answers_rebuild():
    model, pin = net(hidden=8), {"hidden1.weight": "s12/9"}
    options = {"tolerance": 0.1, "rounding": "nearest_even", "tune": False}
    result = ns.minimize_bits(model, X, y, pin=pin, **options | QUICK)
    learned = net(hidden=8, precision=result.precision).fit(X, y)
    rounded = model.fit(X, y).with_precision(result.inference.precision)
    for answer, rebuilt in (result.learning, learned), (result.inference, rounded):
        assert answer.formats == {name: rebuilt.precision_[name] for name in answer.formats}
        assert str(answer.formats["hidden1.weight"]) == "s12/9"
        assert answer.formats["weight"].bits < 12
        assert answer.cost < answer.uniform_cost
    assert "for the activations" in str(result)


def test_the_printed_program_keeps_weights_that_were_brought_in():
    first = net().fit(X, y)
    model = net(init=(first.coefs_, first.intercepts_), epochs=1)
    result = ns.sweep(model, X, y, precisions=[14], tune=False, tolerance=0.5, **QUICK)
    assert "neurosim train" not in str(result)
    line = re.search(r"model = ns\.MLP.*", str(result))[0]
    exec(line, names := {"ns": ns, "X": X, "y": y})
    assert all(map(np.array_equal, names["model"].init[0], first.coefs_))


velocity = Signal("velocity")


@equation(velocity.row, weight.row, rate, input_.row)
def accelerate(v, w, r, x):
    v[:] = velocity(0.5 * v + update(r * difference(x - w)))


@equation(weight.row, velocity.row)
def move(w, v):
    w[:] = weight(w + v)


class MoveWithMomentum(NamedTuple):
    velocities: Annotated[np.ndarray, Learned(velocity, per_unit=True)]

    def learn(self, path, units, x, winner, target, r):
        accelerate(path, self.velocities[winner], units.weights[winner], r, x)
        move(path, units.weights[winner], self.velocities[winner])
        return True


class Momentum(ClusterMixin, ns.OnlineLearner):
    def __init__(
        self,
        learning_rate=1 / 16,
        epochs=3,
        shuffle=True,
        precision=None,
        scale="minmax",
        random_state=0,
    ):
        self.learning_rate, self.epochs, self.shuffle = learning_rate, epochs, shuffle
        self.precision, self.scale, self.random_state = precision, scale, random_state

    def wire(self, samples, targets, random):
        units = DistanceUnits.starting_at(samples[random.permutation(len(samples))[:3]])
        rule = MoveWithMomentum(np.zeros((3, samples.width)))
        return Parts(InputUnits(samples.width), units, WinnerTakeAll(), rule)


def test_studies_cover_the_second_table_of_a_users_learner():
    options = {"tolerance": 0.5, "tune": False} | QUICK
    memory = ns.Cost(adder_bit=0, multiplier_cell=0)
    swept = ns.sweep(Momentum(), X, y, precisions=[11], pin={"input": 9}, **options)
    assert swept.needs()["nearest_even"].memory_bytes == 2 * 3 * 4 * 11 / 8
    least = ns.minimize_bits(Momentum(), X, y, rounding="nearest_even", cost=memory, **options)
    assert least.learning.formats["velocity"].bits < 11
    assert "velocity" not in least.inference.formats
    broken = Momentum(precision={"stored": 14, "velocity": "u6/0:ceil"})
    faults = ns.compare(broken, X, y, tolerance=0.2, seeds=6, n_jobs=1).diagnosis.faults
    assert {fault.signal for fault in faults} == {"velocity"}
