"""A default filter does as well in any unit, with any offset, in any frames and after any start."""

import functools
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved import lms_streams

import neurosim as ns
from neurosim.parts.least_mean_squares import FILTER_RULES

TAPS, SAMPLES, START, JUDGED = 8, 4000, 400, 1000
PATH = np.array([0.0, 0.5, -0.3, 0.2, 0.1, -0.05, 0.02, 0.01])
NOISE = 0.003


class Case(NamedTuple):
    """Units, offsets in those units, the rows of a call (0 for `fit`), and the start's loudness."""

    input_unit: float = 1.0
    target_unit: float = 1.0
    input_offset: float = 0.0
    target_offset: float = 0.0
    frame: int = SAMPLES
    start: float = 1.0
    has_bias: bool = True


def random_case(seed):
    random = np.random.default_rng(seed)
    has_bias = random.random() < 0.75
    return Case(
        *10 ** random.uniform(-6, 6, 2),
        *random.choice([0, 0, 1, -3, 20], 2) * has_bias,
        frame=random.choice([0, 10, 37, 160, SAMPLES]),
        start=random.choice([1, 0.3, 0.03, 1e-3, 0]),
        has_bias=has_bias,
    )


def signals(case):
    """Return the rows, the targets, and the targets without their noise."""
    random = np.random.default_rng(0)
    far = random.uniform(-1, 1, SAMPLES)
    far[:START] *= case.start
    echo = np.convolve(far, PATH)[:SAMPLES] + case.target_offset
    heard = echo + NOISE * random.standard_normal(SAMPLES)
    rows = ns.delay_line(case.input_unit * (far + case.input_offset), TAPS)
    return rows, case.target_unit * heard, case.target_unit * echo


def in_frames(model, X, y, frame):
    starts = range(0, len(X), frame)
    return np.concatenate([model.filter(X[k : k + frame], y[k : k + frame]) for k in starts])


@functools.cache
def removed(rule, precision, case):
    """Return by how many decibels a default filter ends up lowering the echo."""
    X, y, _ = signals(case)
    model = ns.LMS(rule=rule, precision=precision, fit_intercept=case.has_bias)
    if case.frame:
        outputs = in_frames(model, X, y, case.frame)
    else:
        outputs = model.set_params(epochs=2).fit(X, y).outputs_
    return 10 * np.log10(y[-JUDGED:].var() / np.mean((y - outputs)[-JUDGED:] ** 2))


# In a start that is 90 dB under its offset, the gain of nlms saturates, which only slows it.
@pytest.mark.filterwarnings("ignore:The signal gain .s40.* overflowed")
@pytest.mark.parametrize("rule", FILTER_RULES)
@pytest.mark.parametrize(("precision", "first_seed"), [(None, 0), ("float32", 1), (16, 1), (24, 0)])
def test_a_default_filter_does_as_well_whatever_its_signals_look_like(rule, precision, first_seed):
    usual = removed(rule, None, Case())
    assert usual > 30
    for seed in range(first_seed, 12, 2):
        case = random_case([seed, FILTER_RULES.index(rule)])
        # Rates are powers of two, and twice the rate leaves a sign rule up to 6 dB more error.
        assert removed(rule, precision, case) > usual - (6 if "sign" in rule else 2), case


@pytest.mark.parametrize("rule", ["lms", "sign-error", "sign-sign"])
@pytest.mark.parametrize("unit", [1e-3, 2000])
def test_one_word_length_for_every_signal_suits_any_unit(rule, unit):
    X, y, _ = signals(Case(unit, unit, target_offset=1))
    model = ns.LMS(rule=rule, precision={"*": 18}, epochs=2).fit(X, y)
    assert_allclose(model.coef_, PATH, atol=0.01)


@pytest.mark.parametrize("rule", ["lms", "sign-sign"])
def test_a_stream_may_come_one_row_at_a_time(rule):
    case = Case(2000, 0.01, input_offset=20, target_offset=-3, frame=1, start=0)
    assert removed(rule, None, case) > removed(rule, None, Case()) - 3


@pytest.mark.parametrize("rule", FILTER_RULES)
@pytest.mark.parametrize("swing", [2000, 100])
def test_the_counts_of_a_converter_give_the_path_and_the_offset(rule, swing):
    X = ns.delay_line(2048 + np.random.default_rng(0).integers(-swing, swing, SAMPLES), TAPS)
    y = X @ PATH + 2048
    for rows, precision in (X, None), (X.copy(), 16):
        model = ns.LMS(rule=rule, precision=precision).fit(rows, y)
        assert model.score(X[TAPS:], y[TAPS:]) > 0.999
        assert_allclose(model.coef_, PATH, atol=0.01)
        assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_, atol=0.2)
    model.intercept_ = 2000
    assert model.intercept_ == pytest.approx(2000, abs=0.01)


def test_unsigned_inputs_and_a_given_power_keep_the_offset():
    X, y, _ = signals(Case(1000, input_offset=2))
    for settings in {"precision": {"input": "u12/0"}}, {"power": 1}:
        assert ns.LMS(epochs=1, **settings).fit(X, y).network_.blueprint.scaler.kind is None


@pytest.mark.parametrize("frame", [160, 12_000])
def test_pauses_do_not_undo_what_nlms_has_learned_on_counts(frame):
    random = np.random.default_rng(0)
    X = ns.delay_line(random.normal(size=12_000) * np.repeat([5000, 3, 5000, 3], 3000), 32)
    y = X[:, :TAPS] @ PATH + random.normal(0, 100, len(X))
    model = ns.LMS(rule="nlms", precision=16, fit_intercept=False)
    assert (y - in_frames(model, X, y, frame))[3000:].std() < 110


@pytest.mark.parametrize("rule", FILTER_RULES)
def test_a_fit_on_a_quiet_start_goes_on_with_the_signal(rule):
    X, y, _ = signals(Case(start=1e-3))
    model = ns.LMS(rule=rule, precision=16).fit(X[:START], y[:START])
    in_frames(model, X[START:], y[START:], 160)
    assert_allclose(model.coef_, PATH, atol=0.01)


@pytest.mark.parametrize("rule", FILTER_RULES)
def test_the_default_rate_and_the_formats_repeat_a_fit_when_they_are_given(rule):
    X, y, _ = signals(Case(2000, 0.01, input_offset=20, target_offset=-3))
    model = ns.LMS(rule=rule, precision=16, epochs=1).fit(X, y)
    given = {"precision": model.precision_, "learning_rate": model.stream_rate}
    assert_array_equal(ns.LMS(rule=rule, epochs=1, **given).fit(X, y).outputs_, model.outputs_)


def test_a_stream_that_is_saved_in_its_quiet_start_goes_on_to_the_bit(tmp_path):
    X, y, _ = signals(Case(2000, input_offset=3, start=0.01))
    model = ns.LMS(precision="16:stochastic", random_state=0).partial_fit(X[:160], y[:160])
    ns.save(model, tmp_path / "model.npz")
    loaded = ns.load(tmp_path / "model.npz")
    assert_array_equal(*(in_frames(each, X[160:], y[160:], 160) for each in (model, loaded)))
    assert loaded.signals_.equals(model.signals_)


@pytest.mark.parametrize("name", lms_streams.NAMES)
def test_a_stream_that_0_2_0_saved_goes_on_to_the_bit(name):
    outputs = lms_streams.going_on(ns.load(lms_streams.FOLDER / f"{name}.npz"))
    assert_array_equal(outputs, np.load(lms_streams.FOLDER / "outputs.npz")[name])


def test_a_delay_line_refuses_complex_samples():
    with pytest.raises(ValueError, match="Complex data not supported"):
        ns.delay_line([1 + 2j, 3], 2)
