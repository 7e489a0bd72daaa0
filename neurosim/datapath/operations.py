"""The function with which the interpreter computes each operation, other than casts and sums.

A value is a single number or a row. For a whole layer it is a column or a table, with an entry or a
row for each unit. In fixed point, numbers are Python's integers and arrays are int64, which range
analysis has shown to be wide enough.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np
from scipy.special import expit

from neurosim.datapath.casting import Numbers, as_integers, clamp
from neurosim.datapath.datapath import Datapath
from neurosim.equations.lookup import ADDRESS_BITS, ENTRY_FRAC, LOGARITHMS, POWERS
from neurosim.equations.ranges import HUGE, compares_products
from neurosim.equations.span import Span
from neurosim.equations.terms import Operation, Term
from neurosim.formats.rounding import drop_bits

Function = Callable[..., Numbers]


def _choose(if_true: Numbers, if_false: Numbers, condition: Numbers) -> Numbers:
    return np.asarray(np.where(condition, if_true, if_false))[()]  # [()] unwraps a single number.


# In fixed point, the operands of these operations must first be brought to one binary point.
_ALIGNED: dict[Operation, Function] = {
    Operation.ADD: operator.add,
    Operation.SUBTRACT: operator.sub,
    Operation.MINIMUM: np.minimum,
    Operation.MAXIMUM: np.maximum,
    Operation.GREATER: operator.gt,
    Operation.CHOOSE: _choose,
    Operation.ADDEND: lambda value: value,
}
_UNALIGNED: dict[Operation, Function] = {
    Operation.MULTIPLY: operator.mul,
    Operation.ABSOLUTE: abs,
    Operation.GREATEST: lambda row: row.max(axis=-1, keepdims=row.ndim > 1),
}
_FLOAT_FUNCTIONS: dict[Operation, Function] = {
    Operation.DIVIDE: np.divide,
    Operation.ROOT: lambda square: np.sqrt(np.maximum(square, 0)),
    Operation.LOG2: np.log2,
    Operation.EXP2: np.exp2,
    Operation.SIGMOID: lambda net, table: expit(net),
}


def on_floats(term: Term, datapath: Datapath) -> Function:
    """Return the function that computes a term from its operands in floating point."""
    if term.operation == Operation.LITERAL:
        number = np.array(term.number, datapath.dtype())[()]
        return lambda: number
    if term.operation in _FLOAT_FUNCTIONS:  # The branch that `choose` drops may be 0 / 0.
        return np.errstate(all="ignore")(_FLOAT_FUNCTIONS[term.operation])
    return (_ALIGNED | _UNALIGNED)[term.operation]


def on_codes(term: Term, datapath: Datapath, fracs: dict[Term, int]) -> Function:
    """Return the function that computes a term from its operands in fixed point.

    `fracs` holds the fraction bits of every term of the equation.
    """
    frac, operand_fracs = fracs[term], [fracs[operand] for operand in term.operands]
    shifts = [frac - operand_frac for operand_frac in operand_fracs[:2]]
    match term.operation:
        case Operation.LITERAL:
            return partial(int, Fraction(term.number).numerator)
        case Operation.SIGMOID:
            return partial(_sigmoid, operand_fracs[0], datapath.addresses[term.operands[1].signal])
        case Operation.MULTIPLY if any(compares_products(t) and term in t.operands for t in fracs):
            return _at_any_width(operator.mul)
        case Operation.GREATER if compares_products(term):
            return _at_any_width(_aligning(operator.gt, shifts))
        case operation if operation in _UNALIGNED:
            return _UNALIGNED[operation]
        case operation if operation in _ALIGNED:
            return _aligning(_ALIGNED[operation], shifts)
    on_one_value = partial(_CODE_FUNCTIONS[term.operation], frac, *operand_fracs)
    on_arrays = np.frompyfunc(on_one_value, len(term.operands), 1)
    return lambda *operands: as_integers(on_arrays(*operands))


def _at_any_width(function: Function) -> Function:
    """Wrap a function so that it works on Python's integers, which cannot overflow."""

    def widened(codes: Numbers) -> Numbers:
        return codes.astype(object) if isinstance(codes, np.ndarray) else int(codes)

    return lambda *operands: function(*map(widened, operands))


def _aligning(function: Function, shifts: list[int]) -> Function:
    """Wrap a function so that its first one or two operands are shifted to the left."""
    if not any(shifts):
        return function
    if len(shifts) == 1:
        return lambda only: function(only << shifts[0])
    return lambda a, b, *rest: function(a << shifts[0], b << shifts[1], *rest)


def _sigmoid(net_frac: int, addresses: Span, net: Numbers, table: np.ndarray) -> Numbers:
    """Read a table's entry for the address that is nearest to each sum."""
    nearest = as_integers(drop_bits(net, net_frac - addresses.frac, "nearest_up"))
    index = clamp(nearest, addresses.low, addresses.high) - addresses.low
    if table.ndim == 1:
        return table[index]
    units = np.arange(len(table))[:, None]
    return table[units, index]


# Each of the following takes the fraction bits of its result, those of its operands, and then one
# code of each operand. A result's last bit is sticky: it is set if the result is not exact.


def _sticky_quotient(dividend: int, divisor: int) -> int:
    quotient, remainder = divmod(dividend, divisor)
    return quotient | (remainder != 0)


def _divide(frac: int, dividend_frac: int, divisor_frac: int, dividend: int, divisor: int) -> int:
    shifted = dividend << (frac + divisor_frac - dividend_frac)
    return max(1 - HUGE, min(_sticky_quotient(shifted, divisor or 1), HUGE - 1))


def _root(frac: int, square_frac: int, square: int) -> int:
    shifted = max(square, 0) << (2 * frac - square_frac)
    root = math.isqrt(shifted)
    return root | (root**2 < shifted)


def _log2(_: int, code_frac: int, code: int) -> int:
    code = max(code, 1)
    leading_one = code.bit_length() - 1
    following_bits = ((code << ADDRESS_BITS) >> leading_one) % 2**ADDRESS_BITS
    return ((leading_one - code_frac) << ENTRY_FRAC) + int(LOGARITHMS[following_bits])


def _exp2(frac: int, power_frac: int, power: int) -> int:
    in_addresses = (power << max(ADDRESS_BITS - power_frac, 0)) >> max(power_frac - ADDRESS_BITS, 0)
    whole_part, address = divmod(in_addresses, len(POWERS))
    shift = max(frac - ENTRY_FRAC + whole_part, -64)  # Any further right gives the same result.
    return _sticky_quotient(int(POWERS[address]) << max(shift, 0), 1 << max(-shift, 0))


_CODE_FUNCTIONS: dict[Operation, Callable[..., int]] = {
    Operation.DIVIDE: _divide,
    Operation.ROOT: _root,
    Operation.LOG2: _log2,
    Operation.EXP2: _exp2,
}
