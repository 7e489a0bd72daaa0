"""What is particular to networks with hidden layers. Random ones are among the other learners."""

import re
import runpy

import numpy as np
import pytest
from exports import STRICT, c_verdict, dump_from_c, icarus_verdict, run, small
from numpy.testing import assert_array_equal
from support import ROOT, needs, needs_library, quiet, split

import neurosim as ns

X, X_NEW, Y, Y_NEW = split("wine")
NEW = X_NEW[:10], Y_NEW[:10]
ARM = [needs("arm-none-eabi-gcc"), needs("qemu-arm")]
AVR = [needs("avr-gcc"), needs_library("simavr")]
NARROW_COPY = {"input": 8, "weight": "16:stochastic", "activation": 8, "forward_weight": 3}
NETS = {
    "hinge": {},
    "log": dict(loss="log", activation="sigmoid", precision=12),
    "squared": dict(loss="squared", activation="plan", hidden=(4, 9, 3), precision=16),
    "frozen": dict(frozen=1, loss="log", precision="8:stochastic_lfsr"),
    "narrow copy": dict(precision=NARROW_COPY),
    "regressor": dict(name="MLPRegressor", precision=12),
}


def trained(name="MLP", labels=Y, **parameters):
    usual = dict(hidden=(10, 6), precision=8, learning_rate=2**-4)
    with quiet():
        return small(name, **usual | parameters).fit(X, labels)


def dump_from_core(model, folder, test):
    _, bench = ns.export_verilog(model, folder, lanes=4, test=test)
    shown = (
        'if (phase == CHECK_FINAL && state_ready) $display("%0d %0d", state_address, state_rdata);'
    )
    bench.write_text(bench.read_text().replace("rst <= 1'b0;", f"rst <= 1'b0; {shown}"))
    run(folder, "iverilog", "-g2005", "model.v", "model_tb.v")
    printed = run(folder, "vvp", "a.out")
    assert printed.endswith("PASS\n")
    lines = re.findall(r"^(\d+) (\d+)$", printed, re.MULTILINE)
    return {int(address): int(word) for address, word in lines}


DUMPS = pytest.mark.parametrize(
    "dump_of",
    [
        pytest.param(dump_from_c, marks=needs("gcc")),
        pytest.param(dump_from_core, marks=needs("iverilog")),
    ],
)


def assert_comes_back_as_partial_fit_leaves_it(model, dump, rows):
    back, before = ns.with_state(model, dump), model.coefs_
    with quiet():
        model.partial_fit(*rows)
    theirs = back.coefs_ + back.intercepts_
    for found, expected in zip(theirs, model.coefs_ + model.intercepts_, strict=True):
        assert_array_equal(found, expected)
    moved = [(old != new).any() for old, new in zip(before, back.coefs_, strict=True)]
    assert moved == [layer >= model.frozen for layer in range(len(before))]


@DUMPS
@pytest.mark.parametrize("net", NETS)
def test_every_layer_learns_on_a_device_as_in_partial_fit(net, dump_of, tmp_path):
    model = trained(**NETS[net])
    assert_comes_back_as_partial_fit_leaves_it(model, dump_of(model, tmp_path, NEW), NEW)


@DUMPS
@pytest.mark.parametrize("loss", ["hinge", "log", "squared"])
def test_a_lone_output_unit_tells_two_classes_apart(loss, dump_of, tmp_path):
    random = np.random.default_rng(0)
    start = [random.normal(0, 0.3, shape) for shape in ((13, 5), (5, 1))], [np.zeros(5), [0]]
    model, rows = trained(labels=Y % 2, loss=loss, init=start, precision=12), (NEW[0], NEW[1] % 2)
    assert_comes_back_as_partial_fit_leaves_it(model, dump_of(model, tmp_path, rows), rows)


def test_a_frozen_layer_is_constant_and_has_no_backward_pass(tmp_path):
    model = trained()
    all_words = ns.state_words(model, exported=model)
    header, source = ns.export_c(model.set_params(frozen=1), tmp_path)
    assert "hidden1_weights" not in header.read_text()
    assert re.search(r"static const \w+ hidden1_weights\S+ IN_FLASH", source.read_text())
    assert not re.search("hidden1_(error|delta|gain|step|learn)", source.read_text())
    assert len(all_words) - len(ns.state_words(model, exported=model)) == 10 * (13 + 1)
    [core] = ns.export_verilog(model, tmp_path)
    assert "hidden1_weights_write_address" not in core.read_text()
    assert "hidden2_weights_write_address" in core.read_text()


@pytest.mark.parametrize(
    "target", [pytest.param("cortex-m0", marks=ARM), pytest.param("atmega328p", marks=AVR)]
)
@pytest.mark.parametrize("net", ["hinge", "log", "frozen"])
def test_formulas_come_near_the_compiler_and_the_emulator(net, target):
    model = trained(**NETS[net])
    guess, truth = ns.estimate(model, target), ns.measure(model, target)  # It checks the answers.
    assert truth.learn_instructions > truth.predict_instructions > model.network_.weight_count
    assert guess.ram_bytes == truth.ram_bytes
    assert guess.figures == pytest.approx(truth.figures, rel=0.35)


@needs("avr-gcc")
@needs_library("simavr")
def test_an_avr_multiplies_bytes_without_a_routine():
    model = trained(hidden=32)
    taken = ns.measure(model, "atmega328p").predict_instructions
    assert taken < 28 * model.network_.weight_count  # With the routine it is about 38.


@needs("avr-gcc")
def test_frozen_layers_build_for_an_avr_without_a_warning(tmp_path):
    ns.export_c(trained(frozen=2), tmp_path)
    assert run(tmp_path, "avr-gcc", *STRICT, "-mmcu=atmega328p", "-c", "model.c") == ""


def test_lanes_go_up_to_the_widest_layer():
    model = trained(hidden=(32, 4))
    narrow, wide = (ns.estimate(model, "ecp5-25k", lanes) for lanes in (16, 32))
    assert wide.predict_cycles < narrow.predict_cycles


def test_devices_stuck_bits_and_too_many_weights_are_refused(tmp_path, monkeypatch):
    for model in ns.load(ROOT / "tests/saved/v4/mlp-device.npz"), trained().with_faults(stuck=0.1):
        with pytest.raises(ValueError, match="a device or stuck bits"):
            ns.export_c(model, tmp_path)
    monkeypatch.setattr("neurosim.hardware.program.exportable.MOST_WEIGHTS", 200)
    with pytest.raises(ValueError, match="more than 200 weights"):
        ns.export_c(trained(), tmp_path)


@needs("gcc")
@needs("iverilog")
@pytest.mark.parametrize("learner", ["TwoTables", "OwnHidden"])
def test_a_users_own_layers_and_tables_are_exported(learner, tmp_path):
    own = runpy.run_path(str(ROOT / "tests/learners/test_own_tables.py"))[learner]
    with quiet():
        model = own(precision=12, epochs=0).fit(X, Y)
    ns.export_c(model, tmp_path, test=NEW)
    assert c_verdict(tmp_path) == "PASS"
    ns.export_verilog(model, tmp_path, lanes=2, test=NEW)
    assert icarus_verdict(tmp_path) == "PASS"
    assert len(ns.state_words(model, exported=model)) >= model.network_.weight_count
