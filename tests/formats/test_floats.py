from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from strategies import problems
from support import fitted, quiet, split

import neurosim as ns

NAMED = {"float16": np.float16} | {
    name: getattr(ml_dtypes, name) for name in ("bfloat16", "float8_e4m3fn", "float8_e5m2")
}

floats = st.builds(
    ns.Float,
    st.integers(2, 8),
    st.integers(1, 12),
    rounding=st.sampled_from(["nearest_even", "toward_zero", "stochastic"]),
    saturate=st.booleans(),
    subnormals=st.booleans(),
    infinities=st.booleans(),
)


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_named_formats_equal_their_peers_on_every_value_and_tie(name):
    form, kind = getattr(ns, name), NAMED[name]
    words = np.arange(2**form.bits).astype(f"u{form.bits // 8}")
    values = words.view(kind).astype(np.float64)
    finite = np.unique(values[np.isfinite(values)])
    ladder = np.r_[2 * finite[0] - finite[1], finite, 2 * finite[-1] - finite[-2]]
    ties = ((ladder[1:] + ladder[:-1]) / 2).astype(np.float32)
    probes = np.r_[values, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)]
    ours, theirs = form.quantize(probes), probes.astype(kind).astype(np.float64)
    assert_array_equal(ours, theirs)
    assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0]))
    assert_array_equal(form.to_words(values[np.isfinite(values)]), words[np.isfinite(values)])
    assert_array_equal(form.from_words(form.to_words(finite)), finite)
    assert ns.parse_format(name) == form


@pytest.mark.parametrize(
    ("name", "largest"), [("float4_e2m1fn", 6), ("float6_e2m3fn", 7.5), ("float6_e3m2fn", 28)]
)
def test_microscaling_formats_equal_their_peers(name, largest):
    form, kind = ns.parse_format(name.partition("_")[2]), getattr(ml_dtypes, name)
    assert (form.largest, ns.parse_format(name)) == (largest, form)
    words = np.arange(2**form.bits, dtype=np.uint8)
    values = words.view(kind).astype(np.float64)
    assert_array_equal(form.to_words(values), words)
    assert_array_equal(form.from_words(words.astype(np.uint64)), values)
    probes = np.r_[np.arange(-40, 40, 1 / 64), -np.inf, np.inf]
    assert_array_equal(form.quantize(probes), probes.astype(kind).astype(np.float64))
    with pytest.raises(ValueError, match="no code for NaN"):
        form.quantize(np.nan)
    with quiet():  # The compiled cast, of an input beyond the format.
        model = ns.Perceptron(precision={"*": "float16", "input": form}, init="zeros", epochs=1)
        model.set_params(learning_rate=1, shuffle=False).fit([[0, 0], [100, largest]], [0, 1])
    assert model.coef_.tolist() == [[largest, largest]]


def test_the_modes():
    values = [1.2, -1.9, 1e6, np.inf, 0.01]
    assert ns.Float(4, 2).quantize(values).tolist() == [1.25, -2, np.inf, np.inf, 3 / 256]
    assert ns.Float(4, 2, rounding="toward_zero").quantize(values).tolist() == [
        1,
        -1.75,
        224,
        np.inf,
        2 / 256,
    ]
    assert ns.Float(4, 2, saturate=True, subnormals=False).quantize(values).tolist() == [
        1.25,
        -2,
        224,
        224,
        0,
    ]
    drawn = ns.Float(4, 2, rounding="stochastic").quantize(np.full(20_000, -1.2), random_state=0)
    assert set(drawn) == {-1, -1.25}
    assert drawn.mean() == pytest.approx(-1.2, abs=0.003)


@given(floats)
def test_text_parses_back(form):
    assert ns.parse_format(str(form)) == form


@given(st.integers(2, 7), st.integers(1, 5), st.floats(0, 1))
def test_nearest_is_nearest(exponent_bits, mantissa_bits, share):
    form, bias, steps = (
        ns.Float(exponent_bits, mantissa_bits),
        2 ** (exponent_bits - 1) - 1,
        2**mantissa_bits,
    )
    values = [
        Fraction((exponent > 0) * steps + mantissa, steps)
        * Fraction(2) ** (max(exponent, 1) - bias)
        for exponent in range(2**exponent_bits - 1)
        for mantissa in range(steps)
    ]
    probe = float(values[-1]) * share**8
    best = min(range(len(values)), key=lambda code: (abs(values[code] - Fraction(probe)), code % 2))
    assert form.quantize(probe) == values[best]


@given(problems(), st.fixed_dictionaries(dict.fromkeys(["*", "input", "weight", "update"], floats)))
def test_compiled_casts_equal_quantize(problem, precision):
    _, X, y = problem
    model = ns.LVQ(
        precision=precision, learning_rate=0.5, schedule="constant", epochs=0, random_state=1
    )
    model = fitted(model, X, y)
    shown = model.network_.copy()
    for row, label in zip(X, y, strict=True):
        shown.advance(row, label)
    fitted(model.set_params(epochs=1, shuffle=False), X, y)
    assert_array_equal(model.prototypes_, shown.values("units", "weights"))


def test_float16_throughout_equals_numpy():
    X, _, y, _ = split("iris")
    model = ns.Perceptron(precision={"*": "float16"}, init="zeros", learning_rate=0.1, epochs=3)
    model.set_params(fit_intercept=False, shuffle=False).fit(X, y == 1)
    weights, rate = np.zeros(4, np.float16), np.float16(0.1)
    for x, fires in [*zip(X.astype(np.float16), y == 1, strict=True)] * 3:
        if (sum(x * weights, np.float16(0)) > 0) != fires:
            weights += (rate if fires else -rate) * x
    assert_array_equal(model.coef_[0], weights)


@pytest.mark.parametrize("learner", ns.LEARNERS.values())
def test_every_learner_trains_in_small_floats(learner):
    X, X_test, y, _ = split("wine")
    model = getattr(ns, learner)(scale="minmax", random_state=0)
    expected = model.fit(X, y).predict(X_test)
    answers = model.set_params(precision="float16").fit(X, y).predict(X_test)
    assert np.mean(np.isclose(answers, expected, atol=0.02)) > 0.9
    with quiet():
        weights = model.set_params(precision="float8_e4m3fn").fit(X, y).network_.parts.units.weights
    assert_array_equal(weights.astype(ml_dtypes.float8_e4m3fn).astype(float), weights)


def test_overflow_and_lost_updates_give_warnings():
    X, _, y, _ = split("wine")
    with pytest.warns(ns.PrecisionWarning, match="input .* overflowed .* ends at 448"):
        ns.LVQ(precision="float8_e4m3fn:saturate", epochs=1, random_state=0).fit(X, y)
    with pytest.warns(ns.PrecisionWarning, match="stalled"):
        ns.Perceptron(
            precision="float8_e5m2", scale="minmax", learning_rate=2**-20, random_state=0
        ).fit(X, y)
