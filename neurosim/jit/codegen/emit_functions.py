"""Quotients, roots and tables on integers.

A result without a last bit is given as its floor, with the lowest bit set if anything lies below.
That bit is among the guard bits, so the cast that follows rounds as the exact value would.
"""

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from neurosim.equations.lookup import ADDRESS_BITS, ENTRY_FRAC, LOGARITHMS, POWERS
from neurosim.equations.ranges import HUGE
from neurosim.jit.codegen.lanes import BIT, DOUBLE, INT32, INT64, Cell, Value
from neurosim.jit.codegen.rows import Array, count_up

Constant = Callable[[str], Value]  # Loads one of the term's run-time constants.


def divide(constant: Constant, dividend: Value, divisor: Value) -> Value:
    """Divide; a divisor of zero counts as one code."""
    negative, size = (dividend ^ divisor) < 0, abs(divisor).maximum(1)
    shifted = abs(dividend) << constant("first_shift")
    quotient, remainder = Cell.holding(shifted / size), Cell.holding(shifted % size)
    later, stride = constant("second_shift"), constant("stride")
    for done in count_up(later.constant(0), later, stride):
        step = stride.minimum(later - done)
        shifted, huge = remainder.get() << step, later.constant(HUGE)
        longer = (quotient.get() << step) + shifted / size
        quotient.set((quotient.get() < huge >> step).choose(longer, huge - 1))
        remainder.set(shifted % size)
    magnitude = quotient.get() | remainder.get().differs(0)
    return negative.choose(magnitude * -1, magnitude)


def divide_short(constant: Constant, signed: bool, dividend: Value, divisor: Value) -> Value:
    """Do the same for vectors of up to 51 bits, whose floor a float division gets exactly."""
    top, bottom = (abs(dividend), abs(divisor)) if signed else (dividend, divisor)
    shifted = (top << constant("first_shift")).small_to_double()
    size = bottom.small_to_double().maximum(1)
    quotient = (shifted / size).call("floor")
    magnitude = quotient.whole_to(INT64) | (quotient * size < shifted)
    return ((dividend ^ divisor) < 0).choose(magnitude * -1, magnitude) if signed else magnitude


def root(constant: Constant, square: Value) -> Value:
    """Take the square root: what fits at once, and the rest bit by bit."""
    square = square.maximum(0) << constant("first_shift")
    guess = square.to(DOUBLE).call("sqrt").to(INT64)  # Off by one at most, and put right below.
    guess -= guess * guess > square
    guess += (guess + 1) * (guess + 1) <= square
    result, remainder = Cell.holding(guess), Cell.holding(square - guess * guess)
    for _ in count_up(square.constant(0), constant("second_shift")):
        shifted, trial = remainder.get() << 2, (result.get() << 2) + 1
        result.set((result.get() << 1) + (shifted >= trial))
        remainder.set((shifted >= trial).choose(shifted - trial, shifted))
    return result.get() | remainder.get().differs(0)


def log2(constant: Constant, code: Value) -> Value:
    """Add the place of the leading one to the entry for the bits that follow it."""
    code = code.maximum(1)
    zeros = code.call("ctlz", BIT(0))
    address = (code << zeros >> 63 - ADDRESS_BITS) & 2**ADDRESS_BITS - 1
    return (constant("low") + 63 - zeros << ENTRY_FRAC) + look_up("log2", LOGARITHMS, address)


def exp2(constant: Constant, power: Value) -> Value:
    """Shift the entry for the power's fraction by its whole part."""
    steps = (power >> constant("drop")).maximum(-(2**30)) << constant("first_shift")
    entry = look_up("exp2", POWERS, steps & 2**ADDRESS_BITS - 1) << constant("gain")
    drop = ((steps >> ADDRESS_BITS) * -1).minimum(63)
    return entry >> drop | (entry >> drop << drop).differs(entry)


def sigmoid(constant: Constant, table: Array, net: Value) -> Value:
    """Read the entry of the nearest address, the higher at a tie."""
    drop, low = constant("drop"), constant("low")
    carry = (drop > 0).choose((net >> (drop - 1).maximum(0)) & 1, 0)
    address = ((net >> drop) + carry).maximum(low).minimum(constant("high"))
    return table.cell(address - low).get().to(INT64)


def look_up(name: str, table: np.ndarray, address: Value) -> Value:
    """Return an entry of a constant table of 32-bit words."""
    return constant_table(name, table, address.builder).cell(address).get().to(INT64)


def constant_table(name: str, table: np.ndarray, builder: ir.IRBuilder) -> Array:
    """Return such a table, which is defined once in each module."""
    module, name = builder.module, f"neurosim_{name}"
    if name not in module.globals:
        cgutils.global_constant(module, name, ir.ArrayType(INT32, len(table))(table.tolist()))
    return Array(builder.bitcast(module.globals[name], INT32.as_pointer()), [])
