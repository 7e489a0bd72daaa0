"""A default filter does as well in any unit, with any offset, in any frames and after any start."""

import functools
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import quiet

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
        start=random.choice([1, 0.3, 0.03, 1e-3, 1e-4, 0]),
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


@pytest.mark.parametrize("rule", FILTER_RULES)
@pytest.mark.parametrize("precision", [None, "float32", 16, 24])
def test_a_default_filter_does_as_well_whatever_its_signals_look_like(rule, precision):
    usual = removed(rule, None, Case())
    assert usual > 30
    for seed in range(12):
        case = random_case([seed, FILTER_RULES.index(rule)])
        # Rates are powers of two, and twice the rate leaves a sign rule up to 6 dB more error.
        assert removed(rule, precision, case) > usual - (6 if "sign" in rule else 2), case
