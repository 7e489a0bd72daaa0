import shutil
from dataclasses import replace

import numpy as np
import pytest
from exports import run, small
from support import needs, needs_library, quiet, split

import neurosim as ns

X, _, Y, _ = split("wine")
ARM = [needs("arm-none-eabi-gcc"), needs("qemu-arm")]
TOOLS = {
    "cortex-m0": ARM,
    "cortex-m4": ARM,
    "atmega328p": [needs("avr-gcc"), needs_library("simavr")],
}
MICROCONTROLLERS = [pytest.param(target, marks=marks) for target, marks in TOOLS.items()]


def trained(name="LVQ", precision=8, rows=X, labels=Y, **parameters):
    with quiet():
        return small(name, precision=precision, scale="minmax", **parameters).fit(rows, labels)


@pytest.mark.parametrize("target", MICROCONTROLLERS)
@pytest.mark.parametrize("learner", ["Perceptron", "LVQ", "FuzzyARTMAP"])
def test_formulas_come_near_the_compiler_and_the_emulator(learner, target):
    model = trained(learner, **{"max_categories": 12} if "ART" in learner else {})
    guess, truth = ns.estimate(model, target), ns.measure(model, target)
    assert min(truth.learn_instructions, truth.predict_instructions) > X.shape[1] * 9
    assert guess.ram_bytes == truth.ram_bytes
    assert guess.figures == pytest.approx(truth.figures, rel=0.35)


@pytest.mark.parametrize("target", MICROCONTROLLERS)
def test_the_figures_cover_all_that_firmware_links(target, tmp_path):
    labels = np.array(["the first cultivar", "the second one", "and the third cultivar"])[Y]
    model, chip = trained(labels=labels), ns.TARGETS[target]
    ns.export_c(model, tmp_path)
    (tmp_path / "main.c").write_text(
        '#include "model.h"\nmodel_state model;\n'
        "const char *step(const int32_t *readings, model_input_t *x) { model_reset(&model);\n"
        "model_encode(readings, x); model_learn(&model, x, 1);\n"
        "return model_labels[model_predict(&model, x)]; }\n"
    )
    tools = "avr" if chip.core == "avr" else "arm-none-eabi"
    bare = "-ffreestanding", "-nostartfiles", "-nodefaultlibs", "-Wl,-e,step"
    libraries = ["-lc", "-lgcc"] if chip.core == "avr" else ["-lgcc"]
    run(tmp_path, f"{tools}-gcc", *chip.flags, *bare, "main.c", "model.c", *libraries)
    code, data, zeros = map(int, run(tmp_path, f"{tools}-size", "a.out").split()[6:9])
    guess, truth = ns.estimate(model, target), ns.measure(model, target)
    assert guess.ram_bytes == truth.ram_bytes == data + zeros
    assert 0 < code + data - truth.flash_bytes < 100  # That is step() itself.
    assert guess.flash_bytes == pytest.approx(truth.flash_bytes, rel=0.2)


@needs("yosys")
def test_formulas_come_near_synthesis():
    model = trained(prototypes_per_class=10)
    guess, truth = (
        ns.estimate(model, "ice40-up5k", 2),
        ns.measure(model, "ice40-up5k", 2, route=False),
    )
    assert (guess.block_rams, guess.dsps) == (truth.block_rams, truth.dsps)
    assert guess.luts == pytest.approx(truth.luts, rel=0.3)


@needs("arm-none-eabi-gcc")
@needs("qemu-arm")
@pytest.mark.parametrize(
    ("learner", "shape", "weight", "parameters"),
    [
        ("Perceptron", (5, 23), "s16/12", {}),
        ("LVQ", (6, 28), "u9/9:stochastic", {"rule": "lvq2.1", "metric": "manhattan"}),
    ],
)
def test_code_that_gcc_12_once_broke_runs_on_a_cortex_m0(learner, shape, weight, parameters):
    rows, labels = np.random.default_rng(0).random((60, shape[1])), np.arange(60) % shape[0]
    parameters |= {"prototypes_per_class": 1} if learner == "LVQ" else {}
    model = trained(learner, {"input": 8, "weight": weight}, rows, labels, **parameters)
    taken = ns.measure(model, "cortex-m0", rows=(rows, labels))  # It checks the answers.
    assert taken.predict_instructions > 4 * shape[0] * shape[1]


def test_a_shift_register_is_estimated_at_some_tens_of_luts_for_a_lane():
    rows, labels = np.random.default_rng(0).random((30, 16)), np.arange(30) % 3
    plain, drawing = (
        ns.estimate(trained("LVQ", {"input": 8, "weight": weight}, rows, labels), "ecp5-25k", 16)
        for weight in ("s8/6", "s8/6:stochastic_lfsr")
    )
    assert 20 < (drawing.luts - plain.luts) / 16 < 100  # Yosys takes 51.


def test_without_learning_a_chip_needs_less():
    model = trained(precision="8:stochastic")
    for target, figure in ("cortex-m0", "flash_bytes"), ("ecp5-25k", "luts"):
        both, only = (ns.estimate(model, target, learn=learn).figures for learn in (True, False))
        assert only[figure] < 0.8 * both[figure]
        assert not [name for name in only if name.startswith("learn")]


@pytest.mark.filterwarnings("error")
def test_made_up_rows_are_not_held_against_the_decimals_of_the_readings():
    assert ns.estimate(trained(rows=X.round()), "cortex-m0").predict_instructions > X.shape[1]


def test_a_target_can_be_changed():
    tiny = replace(ns.TARGETS["cortex-m0"], name="tiny", ram_bytes=64)
    assert ns.estimate(trained(), tiny).beyond() == ["ram_bytes"]


def test_a_missing_tool_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    for target, hint in ("cortex-m0", "apt install gcc-arm-none-eabi"), ("ecp5-25k", "fpga"):
        with pytest.raises(OSError, match=f"is not installed: .*{hint}"):
            ns.measure(trained(), target)


@pytest.mark.parametrize(
    ("target", "lanes", "cause"), [("z80", 1, "cortex-m0"), ("cortex-m0", 4, "FPGAs")]
)
def test_what_is_no_chip_is_refused(target, lanes, cause):
    with pytest.raises(ValueError, match=cause):
        ns.estimate(trained(), target, lanes)


def test_rows_without_labels_say_nothing_of_learning():
    assert ns.estimate(trained(), "cortex-m0", rows=(X, None)).learn_instructions is None


def test_a_state_that_was_read_back_and_has_grown_fits_the_same_core():
    shipped = trained("FuzzyARTMAP", rows=X[:60], labels=Y[:60])
    words = ns.state_words(shipped, exported=shipped)
    grown = ns.with_state(shipped, words).partial_fit(X[60:], Y[60:])
    assert len(grown.weights_) > len(shipped.weights_)
    assert (later := ns.state_words(grown, exported=shipped)).keys() == words.keys()
    assert (ns.with_state(shipped, later).weights_ == grown.weights_).all()
