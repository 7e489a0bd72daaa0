"""Instructions for quotients, roots, logarithms, powers and the sigmoid in fixed point.

A result with endless bits is rounded down, and its lowest bit is set if anything was left over.
That bit is among the guard bits, so the cast that follows rounds as the exact value would.
"""

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from neurosim.equations.lookup import ADDRESS_BITS, ENTRY_FRAC, LOGARITHMS, POWERS
from neurosim.equations.ranges import HUGE
from neurosim.equations.terms import Operation
from neurosim.jit.codegen.lanes import BIT, DOUBLE, INT32, INT64, Cell, IRValue
from neurosim.jit.codegen.rows import Array, count_up

Constant = Callable[[str], IRValue]  # Loads one of the term's run-time constants.


def divide(constant: Constant, dividend: IRValue, divisor: IRValue) -> IRValue:
    """Divide two single codes by long division. A divisor of zero counts as one code."""
    negative, size = (dividend ^ divisor) < 0, abs(divisor).maximum(1)
    shifted = abs(dividend) << constant("first_shift")
    quotient, remainder = Cell.holding(shifted / size), Cell.holding(shifted % size)
    later, stride = constant("later_bits"), constant("stride")
    for done in count_up(later.constant(0), later, stride):
        step = stride.minimum(later - done)
        shifted, huge = remainder.get() << step, later.constant(HUGE)
        longer = (quotient.get() << step) + shifted / size
        quotient.set((quotient.get() < (huge >> step)).choose(longer, huge - 1))
        remainder.set(shifted % size)
    magnitude = quotient.get() | remainder.get().differs(0)
    return negative.choose(magnitude * -1, magnitude)


def divide_in_float64(
    constant: Constant, signed: bool, dividend: IRValue, divisor: IRValue
) -> IRValue:
    """Divide vectors of codes of up to 51 bits, for which float64 gets the whole part exactly."""
    top, bottom = (abs(dividend), abs(divisor)) if signed else (dividend, divisor)
    shifted = (top << constant("first_shift")).small_to_double()
    size = bottom.small_to_double().maximum(1)
    quotient = (shifted / size).call("floor")
    magnitude = quotient.whole_to(INT64) | (quotient * size < shifted)
    return ((dividend ^ divisor) < 0).choose(magnitude * -1, magnitude) if signed else magnitude


def root(constant: Constant, square: IRValue) -> IRValue:
    """Take the square root: what fits at once, and the rest bit by bit."""
    square = square.maximum(0) << constant("first_shift")
    guess = square.to(DOUBLE).call("sqrt").to(INT64)  # Off by one at most, and put right below.
    guess -= guess * guess > square
    guess += (guess + 1) * (guess + 1) <= square
    result, remainder = Cell.holding(guess), Cell.holding(square - guess * guess)
    for _ in count_up(square.constant(0), constant("later_bits")):
        shifted, trial = remainder.get() << 2, (result.get() << 2) + 1
        result.set((result.get() << 1) + (shifted >= trial))
        remainder.set((shifted >= trial).choose(shifted - trial, shifted))
    return result.get() | remainder.get().differs(0)


def log2(constant: Constant, code: IRValue) -> IRValue:
    """Add the place of the leading one to the entry for the bits that follow it."""
    code = code.maximum(1)
    zeros = code.call("ctlz", BIT(0))
    address = ((code << zeros) >> (63 - ADDRESS_BITS)) & (2**ADDRESS_BITS - 1)
    whole_part = constant("log_of_step") + 63 - zeros
    return (whole_part << ENTRY_FRAC) + look_up("log2", LOGARITHMS, address)


def exp2(constant: Constant, power: IRValue) -> IRValue:
    """Shift the entry for the power's fraction by its whole part."""
    steps = (power >> constant("drop")).maximum(-(2**30)) << constant("first_shift")
    entry = look_up("exp2", POWERS, steps & (2**ADDRESS_BITS - 1)) << constant("append")
    drop = ((steps >> ADDRESS_BITS) * -1).minimum(63)
    return (entry >> drop) | ((entry >> drop) << drop).differs(entry)


def sigmoid(constant: Constant, table: Array, net: IRValue) -> IRValue:
    """Read the entry of the nearest address, the higher at a tie."""
    drop, low = constant("drop"), constant("low")
    carry = (drop > 0).choose((net >> (drop - 1).maximum(0)) & 1, 0)
    address = ((net >> drop) + carry).maximum(low).minimum(constant("high"))
    return table.cell(address - low).get().to(INT64)


FUNCTIONS: dict[Operation, Callable[..., IRValue]] = {
    Operation.DIVIDE: divide,
    Operation.ROOT: root,
    Operation.LOG2: log2,
    Operation.EXP2: exp2,
    Operation.SIGMOID: sigmoid,
}


def look_up(name: str, table: np.ndarray, address: IRValue) -> IRValue:
    """Return an entry of a constant table of 32-bit words."""
    return constant_table(name, table, address.builder).cell(address).get().to(INT64)


def constant_table(name: str, table: np.ndarray, builder: ir.IRBuilder) -> Array:
    """Return a constant table of 32-bit words, and define it if the module lacks it."""
    module, name = builder.module, f"neurosim_{name}"
    if name not in module.globals:
        cgutils.global_constant(module, name, ir.ArrayType(INT32, len(table))(table.tolist()))
    return Array(builder.bitcast(module.globals[name], INT32.as_pointer()), [])
