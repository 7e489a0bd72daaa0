"""Code from the shortened pipelines behaves as Numba's own, and frees what it allocates."""

import sys
from typing import NamedTuple

import numba
import numpy as np

from neurosim.jit.caching import compile_loop
from neurosim.jit.inlining import inlined, outlined


class Pair(NamedTuple):
    first: np.ndarray
    second: np.ndarray


@inlined
def first_of(pair):
    return pair.first


@outlined
def doubled(pair):
    return Pair(2 * first_of(pair), 2 * pair.second)


def total(pair):
    made = doubled(doubled(pair))
    litter = np.full(len(pair.first), -1.0)  # It would take the place of an array freed too soon.
    return first_of(made).sum() + made.second.sum() + first_of(pair).sum() + litter[0]


def first(pair):
    return first_of(pair)[1]


def test_arrays_in_named_tuples_live_as_long_as_they_are_used_and_no_longer():
    pair = Pair(np.arange(50.0), np.ones(50))
    for function in total, first:
        compiled = compile_loop(function, (pair,), keep=False)
        references = sys.getrefcount(pair.first), sys.getrefcount(pair.second)
        results = [compiled(pair) for _ in range(3)]
        assert (sys.getrefcount(pair.first), sys.getrefcount(pair.second)) == references
        assert results == [function(pair)] * 3


def test_a_users_own_compiled_function_may_call_a_helper():
    pair = Pair(np.arange(5.0), np.ones(5))
    assert numba.njit(lambda pair: doubled(pair).first[3])(pair) == 6
