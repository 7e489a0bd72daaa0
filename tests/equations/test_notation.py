"""Quotients, roots, tables and choices, compiled and interpreted, against exact arithmetic."""

import math
from fractions import Fraction

import numba
import numpy as np
import pytest
import slow
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from strategies import formats

import neurosim as ns
from neurosim.datapath.datapath import Datapath
from neurosim.datapath.interpreter import Probe
from neurosim.equations.resolve import Expectations, Range
from neurosim.formats.precision import Request
from neurosim.jit.codegen.calls import make_callable
from neurosim.network import Signal, choose, equation, exp2, greatest, log2, root, whole

first, second, result = Signal("first"), Signal("second"), Signal("result")
LENGTH, COUNT = 19, 7


def step_of(form):
    return Fraction(2) ** -form.frac_bits


def exact_root(a, b, forms):
    scaled = max(a, 0) * 4**200
    whole_part = math.isqrt(int(scaled))
    return (whole_part + Fraction(whole_part**2 != scaled, 2)) / 2**200


def table_logarithm(a, b, forms):
    mantissa, exponent = math.frexp(max(a, step_of(forms[0])))
    entry = round(math.log2(math.floor(mantissa * 2048) / 1024) * 2**16)
    return exponent - 1 + Fraction(entry, 2**16)


def table_power(a, b, forms):
    shift, fraction = divmod(math.floor(min(a, 0) * 1024), 1024)
    return Fraction(round(2 ** (16 + fraction / 1024)), 2**16) * Fraction(2) ** shift


OPERATIONS = {
    "divide": (lambda a, b, n: a / b, lambda a, b, forms: a / (b or step_of(forms[1]))),
    "count": (lambda a, b, n: a / n, lambda a, b, forms: a / COUNT),
    "root": (lambda a, b, n: root(a), exact_root),
    "log2": (lambda a, b, n: log2(a), table_logarithm),
    "exp2": (lambda a, b, n: exp2(a), table_power),
    "choose": (lambda a, b, n: choose(a > 0.5, a, b), lambda a, b, forms: a if a > 0.5 else b),
    "greatest": (lambda a, b, n: greatest(a) - a, None),
}


def kernel(operation):
    @equation(result.row, first.row, second.row, whole(1000))
    def apply(out, a, b, n):
        out[:] = result(operation(a, b, n))

    make_callable(apply)
    return apply, numba.njit(lambda paths, out, a, b, n: apply(paths[0], out, a, b, n))


KERNELS = {name: kernel(operation) for name, (operation, _) in OPERATIONS.items()}


def both_ways(name, named, a, b):
    """Return the datapath, and the results of compiled code and of the interpreter."""
    apply, compiled = KERNELS[name]
    stored = dict.fromkeys(["first", "second"], Range(-1, 1))
    lengths = dict.fromkeys(["first", "second", "result"], LENGTH)
    requests = {signal: Request(form) for signal, form in named.items()}
    datapath = Datapath(
        {apply: True}, requests, Expectations(stored, {}, {}, {}, lengths, {}, {}), 0
    )
    outs = np.zeros((2, LENGTH), a.dtype)
    compiled(datapath.paths, outs[0], a, b, COUNT)
    apply(Probe(datapath), outs[1], a, b, COUNT)
    return datapath, outs


@pytest.mark.parametrize("name", OPERATIONS)
@settings(max_examples=settings().max_examples // 2)  # Most examples compile a kernel.
@given(
    st.tuples(formats(), formats()),
    st.none() | formats(roundings=tuple(slow.ROUND)).filter(lambda form: form.saturates),
    st.integers(0, 2**16),
)
def test_fixed_point_is_the_exact_value_cast(name, forms, named_result, seed):
    random = np.random.default_rng(seed)
    a, b = (
        random.integers(f.min_code, f.max_code, LENGTH, endpoint=True)
        >> random.integers(0, f.bits, LENGTH)
        for f in forms
    )
    named = {"first": forms[0], "second": forms[1]}
    try:
        datapath, outs = both_ways(
            name, named | {"result": named_result} if named_result else named, a, b
        )
    except ns.PrecisionError:
        reject()
    values = [
        [int(code) * step_of(f) for code in row] for row, f in zip((a, b), forms, strict=True)
    ]
    exact = OPERATIONS[name][1] or (lambda own, *_: max(values[0]) - own)
    form = datapath.formats["result"]
    expected = [slow.encode(exact(*pair, forms), form) for pair in zip(*values, strict=True)]
    assert outs.tolist() == [expected, expected]
    assert named_result or not datapath.counts("overflows")["result"]


def test_floats_use_the_functions_themselves():
    a, b = np.random.default_rng(0).uniform(0.01, 2, (2, LENGTH))
    expected = dict(divide=a / b, count=a / COUNT, root=a**0.5, log2=np.log2(a))
    expected |= dict(choose=np.where(a > 0.5, a, b), greatest=a.max() - a)
    for name, values in expected.items():
        np.testing.assert_allclose(both_ways(name, {}, a, b)[1], [values] * 2, rtol=1e-14)
    np.testing.assert_allclose(both_ways("exp2", {}, -a, b)[1], [2**-a] * 2, rtol=1e-14)


def stores(value):
    def function(w, x):
        w[:] = value(w, x)

    return function


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda w, x: result.sum(w) if x > 0 else None, "cannot branch"),
        (lambda w, x: None, "either return one value or store one row"),
        (lambda w, x: result(w + x), "one value cast to a signal"),
        (stores(lambda w, x: w + x), "must be cast to that signal"),
        (stores(lambda w, x: first(w + first(x))), "casts to first a second time"),
    ],
)
def test_a_faulty_equation_is_refused_where_it_is_defined(function, message):
    with pytest.raises(TypeError, match=message):
        equation(first.row, second.row)(function)
