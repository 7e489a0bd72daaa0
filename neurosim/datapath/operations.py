"""The operations of equations as the interpreter takes them.

A value is a single number, a row, or for a layer a row or a column with an entry for each unit. In
fixed point it is Python's integer or an int64 array, which range analysis has shown to suffice.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from neurosim.datapath.casting import clamp, rounder, whole
from neurosim.datapath.datapath import Datapath
from neurosim.equations.lookup import ADDRESS_BITS, ENTRY_FRAC, LOGARITHMS, POWERS
from neurosim.equations.ranges import HUGE, compares_products
from neurosim.equations.span import Span
from neurosim.equations.terms import Term

Function = Callable[..., Any]

_ALIGNED: dict[str, Function] = {
    "add": operator.add,
    "subtract": operator.sub,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "greater": operator.gt,
    "choose": lambda if_true, if_false, holds: np.asarray(np.where(holds, if_true, if_false))[()],
    "addend": lambda value: value,
}
_UNALIGNED: dict[str, Function] = {
    "multiply": operator.mul,
    "absolute": abs,
    "greatest": lambda row: row.max(axis=-1, keepdims=row.ndim > 1),
}
_ON_FLOATS: dict[str, Function] = {
    "divide": np.divide,
    "root": lambda square: np.sqrt(np.maximum(square, 0)),
    "log2": np.log2,
    "exp2": np.exp2,
    "sigmoid": lambda net, table: expit(net),
}


def on_floats(term: Term, datapath: Datapath) -> Function:
    """Return the function that gives a term from its operands."""
    if term.operation == "literal":
        return partial(datapath.dtype(), term.value)
    if term.operation in _ON_FLOATS:  # The branch that `choose` drops may be 0 / 0.
        return np.errstate(all="ignore")(_ON_FLOATS[term.operation])
    return (_ALIGNED | _UNALIGNED)[term.operation]


def on_codes(term: Term, datapath: Datapath, fracs: dict[Term, int]) -> Function:
    """Do the same in fixed point, given the fraction bits of all the terms of its equation."""
    frac, own = fracs[term], [fracs[operand] for operand in term.operands]
    shifts = [frac - each for each in own[:2]]
    match term.operation:
        case "literal":
            return partial(int, Fraction(term.value).numerator)
        case "sigmoid":
            return _look_up(own[0], datapath.addresses[term.operands[1].signal])
        case "multiply" if any(compares_products(t) and term in t.operands for t in fracs):
            return _unbounded(operator.mul)
        case "greater" if compares_products(term):
            return _unbounded(_aligning(operator.gt, shifts))
        case name if name in _UNALIGNED:
            return _UNALIGNED[name]
        case name if name in _ALIGNED:
            return _aligning(_ALIGNED[name], shifts)
    exact: Any = {"divide": _divide, "root": _root, "log2": _log2, "exp2": _exp2}[term.operation]
    each = np.frompyfunc(lambda *codes: exact(*codes, frac, *own), len(own), 1)
    return lambda *operands: whole(each(*operands))


def _unbounded(function: Function) -> Function:
    """Return a function that works on Python's integers, which hold a product of any width."""
    return lambda *operands: function(
        *[
            codes.astype(object) if isinstance(codes, np.ndarray) else int(codes)
            for codes in operands
        ]
    )


def _aligning(function: Function, shifts: list[int]) -> Function:
    """Return a function that first shifts the one or two operands that it combines."""
    if not any(shifts):
        return function
    if len(shifts) == 1:
        return lambda only: function(only << shifts[0])
    return lambda a, b, *rest: function(a << shifts[0], b << shifts[1], *rest)


def _look_up(frac: int, addresses: Span) -> Function:
    """Return the sigmoid, from a table, of sums with so many fraction bits."""
    nearest = rounder(frac - addresses.frac, "nearest_up")

    def sigmoid(net: Any, table: np.ndarray) -> Any:
        place = clamp(nearest(net, 0), addresses.low, addresses.high) - addresses.low
        return table[place] if table.ndim == 1 else table[np.arange(len(table))[:, None], place]

    return sigmoid


def _sticky(dividend: int, divisor: int) -> int:
    quotient, remainder = divmod(dividend, divisor)
    return quotient | (remainder != 0)


def _divide(dividend: int, divisor: int, frac: int, top: int, bottom: int) -> int:
    quotient = _sticky(dividend << frac + bottom - top, divisor or 1)
    return max(1 - HUGE, min(quotient, HUGE - 1))


def _root(square: int, frac: int, own: int) -> int:
    shifted = max(square, 0) << 2 * frac - own
    return math.isqrt(shifted) | (math.isqrt(shifted) ** 2 < shifted)


def _log2(code: int, _: int, own: int) -> int:
    place = max(code, 1).bit_length() - 1
    following = (max(code, 1) << ADDRESS_BITS >> place) % 2**ADDRESS_BITS
    return (place - own << ENTRY_FRAC) + int(LOGARITHMS[following])


def _exp2(power: int, frac: int, own: int) -> int:
    steps = power << max(ADDRESS_BITS - own, 0) >> max(own - ADDRESS_BITS, 0)
    shift, fraction = divmod(steps, len(POWERS))
    shift = max(frac - ENTRY_FRAC + shift, -64)
    return _sticky(int(POWERS[fraction]) << max(shift, 0), 1 << max(-shift, 0))
