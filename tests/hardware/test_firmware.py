"""Exported C as firmware uses it: encoding, status, C++, AVR and dumps."""

import numpy as np
import pytest
from exports import (
    STRICT,
    as_text,
    c_output,
    c_verdict,
    dump_from_c,
    icarus_verdict,
    run,
    small,
)
from numpy.testing import assert_array_equal
from support import needs, quiet, split

import neurosim as ns

X, X_TEST, Y, Y_TEST = split("iris")
pytestmark = needs("gcc")


def output_of(folder, body, text=""):
    """Run some statements on an export, with a reset ``model`` and a ``sample`` at hand."""
    main = (
        "model_state model;\nmodel_input_t sample[MODEL_FEATURES];\n"
        f"int main(void) {{ model_reset(&model); {body} return 0; }}"
    )
    return c_output(folder, main, text)


ENCODE = """
    int32_t readings[MODEL_FEATURES];
    for (long reading, k = 0; scanf("%ld", &reading) == 1; k = (k + 1) % MODEL_FEATURES) {
        readings[k] = (int32_t)reading;
        if (k < MODEL_FEATURES - 1) continue;
        model_encode(readings, sample);
        for (int i = 0; i < MODEL_FEATURES; i++) printf("%lld ", (long long)sample[i]);
    }
"""


@pytest.mark.parametrize(
    ("low", "high", "scale", "form"),
    [
        (0, 100, "minmax", 8),
        (20_000_000, 20_000_100, "minmax", 8),
        (-2_000_000_000, 2_000_000_000, "minmax", 16),
        (0, 1023, (0, 1024), "u6/6"),
        (-40, 125, (-40.5, 125.25), "s12/10:floor"),
        (0, 4095, "standard", 10),
        (-300, 300, None, "s8/-1"),
    ],
)
def test_encode_gives_the_simulators_codes(low, high, scale, form, tmp_path):
    random = np.random.default_rng(0)
    rows = np.r_[[[low] * 3, [high] * 3], random.integers(low, high, (40, 3))]
    learner = "FuzzyARTMAP" if scale == (0, 1024) else "LVQ"  # ART also clips.
    model = small(learner, scale=scale, precision={"input": form, "weight": 12})
    with quiet():
        ns.export_c(model.fit(rows, np.arange(42) % 2), tmp_path)
    margin = (high - low) // 30
    readings = np.linspace(low - margin, high + margin, 6000).round().astype(np.int64)
    readings = np.r_[readings, -(2**31), 2**31 - 1].repeat(3).reshape(-1, 3)
    network = model.network_
    expected = network.formats["input"].encode(network.blueprint.scaler(readings.astype(float)))
    codes = np.array(output_of(tmp_path, ENCODE, as_text(readings)).split(), np.int64)
    assert_array_equal(codes, expected.ravel())


LEARN = """
    for (int code, k = 0; scanf("%d", &code) == 1; k = (k + 1) % (MODEL_FEATURES + 1)) {
        if (k < MODEL_FEATURES) sample[k] = (model_input_t)code;
        else model_learn(&model, sample, code);
    }
"""


def after_learning(model, folder, rows, labels, shown):
    ns.export_c(model, folder)
    codes = model.precision_["input"].encode(model.network_.blueprint.scaler(rows))
    return output_of(folder, LEARN + shown, as_text(np.c_[codes, labels]))


@pytest.mark.parametrize(("rate", "stalled"), [(2**-3, "0"), (2**-9, "1")])
def test_the_firmware_tells_that_learning_has_stalled(rate, stalled, tmp_path):
    with quiet():
        model = small("LVQ", scale="minmax", precision=8, learning_rate=rate).fit(X, Y)
    shown = 'printf("%d", model_has_stalled(&model));'
    assert after_learning(model, tmp_path, X, (Y + 1) % 3, shown) == stalled


@pytest.mark.parametrize(("rate", "stalled"), [(2**-5, "00"), (2**-20, "01")])
def test_errors_in_an_open_batch_are_no_stall(rate, stalled, tmp_path):
    model = small("SingleLayerNet", scale="minmax", batch_size=500, learning_rate=rate)
    with quiet():
        model.set_params(precision={"input": "u8/8", "weight": "s10/6"}, epochs=0).fit(X, Y)
    shown = 'printf("%d", model_has_stalled(&model));'
    ended = f"{shown} model_end_batch(&model); {shown}"
    assert after_learning(model, tmp_path, X, Y, ended) == stalled


@pytest.mark.parametrize(("room", "full"), [(8, "1"), (200, "0")])
def test_the_firmware_tells_that_its_memory_is_full(room, full, tmp_path):
    with quiet():
        model = small("FuzzyARTMAP", scale="minmax", precision=8, max_categories=room).fit(X, Y)
    shown = 'printf("%d", model_is_full(&model));'
    assert after_learning(model, tmp_path, X, (Y + 1) % 3, shown) == full


@pytest.mark.parametrize("learner", ["Perceptron", "SingleLayerNet", "LVQ", "FuzzyARTMAP"])
def test_a_dump_goes_back_into_python_and_on_from_there(learner, tmp_path):
    with quiet():
        precision = {"input": 8, "weight": "8:stochastic"}
        model = small(learner, scale="minmax", precision=precision).fit(X[:30], Y[:30])
        dump = dump_from_c(model, tmp_path, (X, Y))
        back, before = ns.with_state(model, dump), model.network_.parts.units.weights.copy()
        ns.save(back, tmp_path / "back.npz")
        model.partial_fit(X, Y)
        assert not np.array_equal(before, model.network_.parts.units.weights)
        copies = back, ns.load(tmp_path / "back.npz")
        for each in copies:
            assert_array_equal(each.decision_function(X), model.decision_function(X))
        wanted = model.partial_fit(X_TEST, Y_TEST).network_.parts.units.weights
        for each in copies:
            assert_array_equal(
                each.partial_fit(X_TEST, Y_TEST).network_.parts.units.weights, wanted
            )
    with pytest.raises(ValueError, match="the dump has 3 bytes"):
        ns.with_state(model, dump[:3])


@needs("g++")
@pytest.mark.parametrize("learner", ["SingleLayerNet", "LVQ", "FuzzyARTMAP", "MarkI", "LMS"])
def test_the_source_is_also_cpp(learner, tmp_path):
    with quiet():
        model = small(learner, scale="minmax", precision="10:stochastic").fit(X, Y)
        ns.export_c(model, tmp_path, test=(X_TEST, Y_TEST))
    run(tmp_path, "g++", "-std=c++11", *STRICT[1:], "-x", "c++", "model.c", "model_test.c")
    assert run(tmp_path, "./a.out").strip() == "PASS"


@needs("avr-gcc")
def test_a_large_perceptron_links_for_an_atmega328p(tmp_path):
    rows = np.random.default_rng(0).integers(1024, size=(120, 100))
    with quiet():
        model = small("Perceptron", scale="minmax", precision=8).fit(rows, np.arange(120) % 12)
    ns.export_c(model, tmp_path)
    (tmp_path / "main.c").write_text(
        '#include "model.h"\nmodel_state model; model_input_t x[100]; int32_t readings[100];\n'
        "int main(void) { model_reset(&model); model_encode(readings, x);\n"
        "return model_learn(&model, x, 1); }\n"
    )
    run(tmp_path, "avr-gcc", "-mmcu=atmega328p", "-Os", *STRICT, "model.c", "main.c")
    _, data, zeros = map(int, run(tmp_path, "avr-size", "a.out").split()[6:9])
    assert data < 100
    assert data + zeros < 2048 - 128


@needs("iverilog")
@pytest.mark.parametrize("learner", ["LVQ", "FuzzyARTMAP"])
def test_a_class_in_reserve_is_learned_alike_everywhere(learner, tmp_path):
    model = small(learner, scale=(0, 8), precision=10, reserve=[0]).fit(X[Y > 0], Y[Y > 0])
    assert 0 not in model.predict(X_TEST)
    ns.export_c(model, tmp_path, test=(X, Y))
    ns.export_verilog(model, tmp_path, test=(X[:30], Y[:30]))
    assert c_verdict(tmp_path) == icarus_verdict(tmp_path) == "PASS"
    ns.save(model, tmp_path / "saved")
    answers = ns.load(tmp_path / "saved").partial_fit(X, Y).predict(X_TEST)
    assert_array_equal(answers == 0, Y_TEST == 0)
    assert_array_equal(answers, model.partial_fit(X, Y).predict(X_TEST))


@needs("iverilog")
@pytest.mark.parametrize("lanes", [1, 4])
def test_exports_hold_the_delay_line(lanes, tmp_path):
    signal = np.random.default_rng(0).uniform(-1, 1, 300)
    rows, echo = ns.delay_line(signal, 6), np.convolve(signal, [0, 0.5, -0.25])[:300]
    model = ns.LMS(precision=12, epochs=1).fit(rows, echo).with_delay_line()
    header, *_ = ns.export_c(model, tmp_path, test=(rows[:40], echo[:40]))
    ns.export_verilog(model, tmp_path, lanes=lanes, test=(rows[:40], echo[:40]))
    assert "#define MODEL_FEATURES 1\n" in header.read_text()
    assert c_verdict(tmp_path) == icarus_verdict(tmp_path) == "PASS"


@needs("iverilog")
@pytest.mark.parametrize(("rule", "offset"), [("lms", 2048), ("nlms", -2048), ("sign-sign", 100)])
def test_exports_of_a_filter_follow_counts_with_an_offset(rule, offset, tmp_path):
    rows = ns.delay_line(offset + np.random.default_rng(0).integers(-100, 100, 600), 4)
    echo = rows @ [0, 0.5, -0.25, 0] + 2048
    model = ns.LMS(rule=rule, precision=16)
    for frame in np.split(np.arange(600), 6):
        model.filter(rows[frame], echo[frame])
    model = model.with_delay_line()
    ns.export_c(model, tmp_path, test=(rows[:40], echo[:40]))
    ns.export_verilog(model, tmp_path, test=(rows[:40], echo[:40]))
    assert c_verdict(tmp_path) == icarus_verdict(tmp_path) == "PASS"
