"""TRACED runs on a copy that it keeps between calls. None of that may show."""

import copy
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import neurosim as ns
from neurosim.datapath.interpreter import Probe
from neurosim.network import Network, traced_loop

X, Y = ns.make_stream("new", random_state=0)
CHUNKS = list(zip(np.split(X, 20), np.split(Y, 20), strict=True))


def state(network):
    """Return all that learning has changed, the counters included."""
    units = network.parts.units
    neurons = [array[: units.used[0]].tolist() for array in units[:8]]
    return neurons, network.parts.rule.radii.tolist(), network.datapath.signals.tolist()


def trained(chunks, precision=None):
    model = ns.TRACED(r=1, delta=1, precision=precision)
    for chunk in chunks:
        model.partial_fit(*chunk)
    return model


@pytest.mark.parametrize("precision", [None, 12])
def test_a_stream_equals_one_that_is_reloaded_for_each_chunk(precision):
    model, reloaded = trained(CHUNKS[:1], precision), trained(CHUNKS[:1], precision)
    for rows, labels in CHUNKS[1:]:
        reloaded = pickle.loads(pickle.dumps(reloaded))
        assert_array_equal(model.decision_function(rows), reloaded.decision_function(rows))
        reloaded = pickle.loads(pickle.dumps(reloaded)).partial_fit(rows, labels)
        assert state(model.partial_fit(rows, labels).network_) == state(reloaded.network_)


def test_a_shallow_copy_goes_its_own_way():
    model = trained(CHUNKS[:3])
    twin, before = copy.copy(model), pickle.dumps(model)
    model.partial_fit(*CHUNKS[3]).predict(X)
    twin.predict(X)
    assert pickle.dumps(twin) == before
    assert state(twin.partial_fit(*CHUNKS[4]).network_) == state(
        trained([*CHUNKS[:3], CHUNKS[4]]).network_
    )


def test_a_change_in_place_is_seen():
    model = trained(CHUNKS[:3])
    before, labels = model.predict(X), model.network_.parts.units.labels
    labels[:] = 1 - labels
    assert_array_equal(model.predict(X), 1 - before)


def test_a_chunk_that_is_interrupted_leaves_no_trace(monkeypatch):
    model = trained(CHUNKS[:3])
    before = pickle.dumps(model)
    monkeypatch.setattr(traced_loop, "resize", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X, np.arange(len(X)) % 100)  # The new classes need more room.
    monkeypatch.undo()
    assert pickle.dumps(model) == before
    assert state(model.partial_fit(*CHUNKS[3]).network_) == state(trained(CHUNKS[:4]).network_)


@pytest.mark.parametrize("width", [np.inf, np.nan])
def test_a_width_beyond_the_floats_is_refused(width):
    model = trained(CHUNKS[:3])
    units = model.network_.parts.units
    units.widths[np.flatnonzero(units.labels == 1)[-1], 1] = width
    with pytest.raises(ns.DivergenceError, match="widths"):
        model.partial_fit(X[:1], [0])


def test_threads_may_share_a_model():
    model = trained(CHUNKS)
    queries = [np.random.default_rng(seed).normal(size=(2000, 2)) for seed in range(16)]
    with ThreadPoolExecutor(4) as threads:
        scores = list(threads.map(model.decision_function, queries))
    assert_array_equal(scores, [model.decision_function(rows) for rows in queries])


def test_earlier_networks_are_let_go():
    model = trained(CHUNKS[:1])
    earlier = weakref.ref(model.network_)
    model.predict(X)
    model.partial_fit(*CHUNKS[1])
    assert earlier() is None


def test_a_chunk_may_pause_after_every_turn(monkeypatch):
    model, (rows, labels) = ns.TRACED(r=1, delta=1, precision=12).fit(*CHUNKS[9]), CHUNKS[9]
    network = Network(model.network_.blueprint, model.precision_)
    codes = network.datapath.load("input", rows)
    monkeypatch.setattr(traced_loop, "MOST_OPERATIONS", 1)  # The interpreted loop reads it anew.
    traced_loop.learn_chunk(network, codes, labels, Probe(network.datapath))
    assert state(network)[:2] == state(model.network_)[:2]
