import tracemalloc

import numpy as np
import padasip
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn.base import RegressorMixin
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LinearRegression
from support import cases, name_of, quiet

import neurosim as ns
from neurosim.parts.least_mean_squares import FILTER_RULES

Q15 = dict.fromkeys(["input", "target", "weight", "rate"], "s16/15")
Q15 |= dict.fromkeys(["error", "gain"], "s16/15:floor:wrap")
Q15 |= {"output": "s16/15:floor", "update": "s17/15:floor"}
PATH = np.array([0.5, -0.3, 0.2, 0.1, -0.05, 0.02, 0.0, 0.01])


def echo(samples=4000, noise=0.01, pole=0.0):
    random = np.random.default_rng(0)
    signal = lfilter([1 - pole], [1, -pole], random.uniform(-0.9, 0.9, samples))
    rows = ns.delay_line(signal, len(PATH))
    return rows, rows @ PATH + noise * random.standard_normal(samples)


def plain(**parameters):
    return ns.LMS(fit_intercept=False, epochs=1, **parameters)


@pytest.mark.parametrize("case", cases("lms_q15"), ids=name_of)
@pytest.mark.parametrize("copied", [False, True])
def test_q15_equals_arm_to_the_bit(case, copied):
    rows = ns.delay_line(case.signal / 2**15, case.taps)
    model = plain(learning_rate=case.rate / 2**15, precision=Q15)
    with quiet():
        model.fit(rows.copy() if copied else rows, case.target / 2**15)
    assert_array_equal(model.outputs_ * 2**15, case.outputs)
    assert_array_equal(model.coef_[::-1] * 2**15, case.weights)


@pytest.mark.parametrize(
    ("rule", "peer"),
    [("lms", "FilterLMS"), ("nlms", "FilterNLMS"), ("sign-sign", "FilterSSLMS")],
)
def test_float_equals_padasip(rule, peer):
    X, y = echo(500)
    other = getattr(padasip.filters, peer)(len(PATH), mu=0.03, w="zeros")
    outputs, _, _ = other.run(y, X)
    model = plain(rule=rule, learning_rate=0.03)
    assert_allclose(model.filter(X, y), outputs, atol=1e-12)
    assert_allclose(model.coef_, other.w, atol=1e-12)


@pytest.mark.parametrize("rule", FILTER_RULES)
def test_each_rule_with_a_leak_and_a_bias_follows_its_formula(rule):
    X, y = echo(300)
    w, b = np.zeros(len(PATH)), 0.0
    for x, t in zip(X, y, strict=True):
        e = t - w @ x - b
        g = 0.02 * {"lms": e, "nlms": e / (x @ x + 1.001)}.get(rule, np.sign(e))
        w, b = 0.99 * w + g * (np.sign(x) if rule == "sign-sign" else x), b + g
    model = ns.LMS(rule=rule, leak=0.01, learning_rate=0.02, epochs=1).fit(X, y)
    assert_allclose([*model.coef_, model.intercept_], [*w, b], atol=1e-12)


def test_it_converges_to_the_wiener_solution():
    X, y = echo(20_000, noise=0.1, pole=0.6)
    short = X[:, :3]  # Too few taps, so that the solution is not the path itself.
    wiener = np.linalg.solve(short.T @ short, short.T @ y)
    assert np.abs(wiener - PATH[:3]).max() > 0.03
    model = plain(learning_rate=0.05, schedule="linear").set_params(epochs=10).fit(short, y)
    assert_allclose(model.coef_, wiener, atol=0.003)


@pytest.mark.parametrize("rate", [0.01, 0.03])
def test_the_misadjustment_is_half_the_rate_times_the_inputs_energy(rate):
    X, y = echo(200_000, noise=0.1)
    excess = (plain(learning_rate=rate).filter(X, y) - X @ PATH)[5000:]
    expected = rate / 2 * np.square(X).sum(axis=1).mean()
    assert np.mean(excess**2) / 0.1**2 == pytest.approx(expected, rel=0.08)


def test_learning_stalls_once_every_update_is_under_half_a_step():
    signs, rate, step = np.resize([1.0, -1.0], (4000, 1)), 2**-4, 2**-8
    precision = {"input": "s4/2", "target": "s16/14", "weight": "s10/8"}
    model = plain(learning_rate=rate, precision=precision).set_params(epochs=3)
    with pytest.warns(ns.PrecisionWarning, match="stalled"):
        model.fit(signs, 0.75 * signs[:, 0])
    assert 0.75 - model.coef_[0] == pytest.approx(step / 2 / rate, abs=step)


@pytest.mark.parametrize("rule", FILTER_RULES)
@pytest.mark.parametrize("precision", [None, 24])
def test_the_default_rate_is_stable_on_unscaled_data(rule, precision):
    X, _ = load_wine(return_X_y=True)
    y = X @ np.linspace(-1, 1, 13)
    assert ns.LMS(rule=rule, epochs=30, precision=precision).fit(X, y).score(X, y) > 0.8


def test_a_bias_that_ends_near_zero_can_still_move():
    X, y = echo(noise=0.001)
    model = ns.LMS(precision=16).fit(X, y)
    assert model.precision_["target"].bits == 16
    assert model.partial_fit(X, y - 0.1).intercept_ == pytest.approx(-0.1, abs=0.005)


def test_standard_scaling_comes_near_least_squares():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    best = LinearRegression().fit(X, y).score(X, y)
    for precision in None, 16:
        model = ns.LMS(scale="standard", precision=precision).fit(X, y)
        assert model.score(X, y) > best - 0.02


@pytest.mark.parametrize("rate", [1.2, 50])
def test_divergence_is_an_error(rate):
    with pytest.raises(ns.DivergenceError, match="lower learning_rate"):
        plain(learning_rate=rate).fit(*echo(1000))


def test_a_signal_in_pieces_gives_the_same_outputs():
    X, y = echo()
    whole, pieces = (plain(learning_rate=2**-4, precision=Q15) for _ in range(2))
    parts = [pieces.filter(X[part], y[part]) for part in (slice(1500), slice(1500, None))]
    assert_array_equal(np.concatenate(parts), whole.filter(X, y))


@pytest.mark.parametrize("precision", [None, 16])
def test_a_delay_line_is_never_made_whole(precision):
    signal = np.random.default_rng(0).uniform(-1, 1, 50_000)
    model = plain(precision=precision).fit(ns.delay_line(signal[:1000], 256), signal[:1000] / 2)
    tracemalloc.start()
    model.fit(X := ns.delay_line(signal, 256), signal / 2).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size * 8 / 10


def test_a_users_regressor_gets_its_real_targets():
    class Mine(RegressorMixin, ns.OnlineLearner):
        __init__, wire = ns.LMS.__init__, ns.LMS.wire

    X, y = echo()
    assert_allclose(Mine(learning_rate=0.02, precision=16).fit(X, y).predict(X), y, atol=0.06)


@pytest.mark.parametrize("rule", FILTER_RULES)
@pytest.mark.parametrize("size", [1e-3, 1, 2e4])
def test_the_defaults_learn_an_echo_of_any_loudness(rule, size, tmp_path):
    X, y = echo(noise=0.001)
    X, y = ns.delay_line(size * X[:, 0], len(PATH)), size * y
    for precision in None, 16, 32:
        model = ns.LMS(rule=rule, precision=precision).fit(X, y)
        assert_allclose(model.coef_, PATH, atol=0.03)
    ns.save(model, tmp_path / "model.npz")
    later = ns.load(tmp_path / "model.npz")
    assert_array_equal(later.filter(X, y), model.filter(X, y))


def test_a_filter_without_noise_can_be_rounded():
    X, y = echo(noise=0)
    model = ns.LMS().fit(X, y)
    assert abs(model.intercept_) < 1e-15
    assert_allclose(model.with_precision(16).predict(X), y, atol=1e-3)


@pytest.mark.parametrize("block", [1, 160])
def test_the_default_rate_falls_when_a_stream_gets_louder(block):
    signal = np.random.default_rng(0).uniform(-0.9, 0.9, 1600) * np.repeat([0.01, 1], [200, 1400])
    X, model = ns.delay_line(signal, len(PATH)), plain()
    for first in range(0, len(X), block):
        model.filter(rows := X[first : first + block], rows @ PATH)
    assert_allclose(model.coef_, PATH, atol=0.01)
