"""What compiled code takes for granted: room behind arrays, narrow lanes, and its own shuffle."""

import re
import sys
from typing import NamedTuple

import llvmlite.binding as llvm
import numpy as np
import pytest
import slow
from llvmlite import ir
from numpy.testing import assert_array_equal
from sklearn.base import ClusterMixin
from strategies import assert_counts_equal
from support import python, quiet

import neurosim as ns
from neurosim.jit.codegen.kernels import EMITTERS
from neurosim.network import DistanceUnits, InputUnits, Parts, WinnerTakeAll, equation
from neurosim.network.scaling import Samples, Scaler, no_extremes
from neurosim.network.signals import difference, input_, rate, update, weight
from neurosim.training.seeds import generator
from neurosim.training.watcher import Watcher


@pytest.mark.parametrize("rows", [2, 3, 4, 5, 64, 65, 1000])
def test_the_order_of_each_pass_is_numpys_permutation(rows):
    X, y = np.arange(rows)[:, None] / rows, np.arange(rows) % 2
    model = ns.SingleLayerNet(epochs=3, random_state=2**40 + rows).fit(X, y)
    numpy = np.random.RandomState(np.random.PCG64([2**40 + rows, *b"order"]))
    expected = [numpy.permutation(rows) for _ in range(3)]
    assert_array_equal(np.concatenate(model.retrace(X, y, Watcher()).rows), np.ravel(expected))
    assert generator(0, "a").rand() == np.random.RandomState(np.random.PCG64([0, 97])).rand()


@pytest.mark.parametrize("width", [1, 3, 16, 37, 300])
@pytest.mark.parametrize("clips", [False, True])
def test_compiled_scaling_is_numpys(width, clips):
    X = np.random.default_rng(width).normal(size=(531, width))
    scaler = Scaler.settle((-np.arange(1, width + 1) / 3, 1), Samples(X, None))._replace(
        clips=clips
    )
    scaled, extremes = np.zeros((531 + 16, width))[:531], no_extremes(width)
    Samples(X, scaler).convert(extremes, "float64", scaled)
    assert_array_equal(scaled, scaler(X))
    assert_array_equal(extremes, [scaled.min(axis=0), scaled.max(axis=0)])


@pytest.mark.skipif(sys.platform != "linux", reason="it protects a page through libc")
def test_no_vector_reads_past_the_users_array():
    script = """if 1:
        import ctypes, mmap, numpy as np, neurosim as ns
        pages = mmap.mmap(-1, 3 * mmap.PAGESIZE)
        end = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + 2 * mmap.PAGESIZE
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(end), mmap.PAGESIZE, 0)
        X = np.frombuffer(pages, count=500, offset=2 * mmap.PAGESIZE - 4000).reshape(100, 5)
        X[:], y = np.random.default_rng(0).random(X.shape), np.arange(100) % 3
        for precision in None, 12, "12:stochastic":
            model = ns.LVQ(precision=precision, random_state=0)
            print((model.fit(X, y).predict(X) == model.fit(X.copy(), y).predict(X.copy())).all())
    """
    assert python(script) == "True\n" * 3


@equation(weight.row, rate, input_.row)
def approach(w, r, x):
    w[:] = weight(w + update(r * difference(x - w)))


class Direct(NamedTuple):
    def learn(self, path, units, x, winner, target, r):
        approach(path, units.weights[winner], r, x)
        return True

    def equations(self):
        return {approach: True}


class ThroughOwnArrays(Direct):
    def learn(self, path, units, x, winner, target, r):
        w = np.zeros((len(x), 2), x.dtype)[:, 1]  # Not the network's, and with gaps.
        for k in range(len(x)):
            w[k] = units.weights[winner, k]
        approach(path, w, r, x.astype(np.int64))
        for k in range(len(x)):
            units.weights[winner, k] = w[k]
        return True


class ListedAsUnused(Direct):
    def equations(self):
        return {approach: False}


class Competitive(ClusterMixin, ns.OnlineLearner):
    learning_rate, epochs, shuffle, scale, random_state = 0.25, 2, True, None, 0

    def __init__(self, rule=Direct, precision="s12/10:stochastic"):
        self.rule, self.precision = rule, precision

    def wire(self, samples, targets, random):
        units = DistanceUnits.starting_at(samples[:3])
        return Parts(InputUnits(samples.width), units, WinnerTakeAll(), self.rule())


def test_a_part_may_pass_arrays_of_its_own():
    X = np.random.default_rng(0).random((40, 21))
    direct, own = (Competitive(rule).fit(X) for rule in (Direct, ThroughOwnArrays))
    assert_array_equal(own.network_.parts.units.weights, direct.network_.parts.units.weights)
    assert own.signals_.equals(direct.signals_)
    with pytest.raises(ValueError, match="approach is called, but was taken to be unused"):
        Competitive(ListedAsUnused).fit(X)


@pytest.mark.parametrize("form", ["s16/15", "u16/16", "s24/23", "s31/30"])
@pytest.mark.parametrize("units", [3, 9, 70])
def test_sums_and_winners_are_exact_at_the_ends_of_the_formats(form, units):
    random, low = np.random.default_rng(units), -(form[0] == "s")
    X, init = (
        random.choice([low, low, 1], (n, 2 if form == "s31/30" else 19)) for n in (units, units)
    )
    X[0], init[1] = low, low
    precision, y = {"input": form, "weight": form}, np.arange(units)
    model = ns.Perceptron(init=init, precision=precision, epochs=1, shuffle=False, random_state=0)
    with quiet():
        model.set_params(learning_rate=0.25, fit_intercept=False).fit(X, y)
        sums, answers = model.decision_function(X), model.predict(X)
    chip = slow.Chip(model.precision_, seed=0)
    assert_array_equal(model.coef_, slow.perceptron(chip, X, y, init, 0.25, 0, None, False, 1)[0])
    assert_counts_equal(model, chip)
    x, w = (model.precision_["input"].encode(v).astype(object) for v in (X, model.coef_))
    assert_array_equal(answers, (x @ w.T).argmax(axis=1))
    assert_array_equal(sums, (x @ w.T).astype(float) * model.precision_["output"].step)


@pytest.mark.parametrize("learner", [ns.Perceptron, ns.SingleLayerNet, ns.LVQ, ns.FuzzyART])
def test_rows_are_vectorised_on_arm(learner):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("aarch64-linux-gnu").create_target_machine()
    X, y = np.random.default_rng(0).random((60, 16)), np.arange(60) % 10
    with quiet():
        design = learner(precision=8, random_state=0).fit(X, y).network_.datapath.spec
    for own in (e for e in design.in_use if any(t.row and t.operands for t in e.terms)):
        module, (plan, _) = ir.Module(), design.plan(own)
        EMITTERS[plan.build](own, plan, module).emit().linkage = "external"
        assembly = machine.emit_assembly(llvm.parse_assembly(str(module)))
        assert re.search(r"\tldp?r?\tq\d+", assembly), own
        assert re.search(r"v\d+\.(8h|4s|2d|16b)", assembly), own
