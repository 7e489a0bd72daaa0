"""Instructions for the operations and casts of fixed-point datapaths.

A cast branches on its run-time constants. Each branch goes the same way for a whole run, so it
costs next to nothing, and a cast that is exact skips all its work.
"""

import operator
from abc import ABC
from fractions import Fraction
from functools import partial, reduce

from llvmlite import ir

from neurosim.numerics.codegen import functions
from neurosim.numerics.codegen.counting import CountingEmitter
from neurosim.numerics.codegen.lanes import BIT, DOUBLE, INT32, INT64, INT128, Cell, Value
from neurosim.numerics.codegen.rows import (
    Chunk,
)
from neurosim.numerics.generator import DRAW_BITS
from neurosim.numerics.ranges import compares_products
from neurosim.numerics.terms import Term


class IntegerArithmetic(CountingEmitter, ABC):
    """Exact integer operations, with every cast counted."""

    element, lanes = INT64, 16
    plain = False  # While emitting a way for rows in which nothing shifts, rounds or overflows.

    def literal(self, term: Term) -> Value:
        """Return the number's code."""
        return self.number(Fraction(term.value).numerator)

    def real(self, term: Term, value: Value) -> Value:
        """Return a code with guard bits, which rounds and overflows as the real value would."""
        scaled = value * self.constant(term, "scale")
        scaled = scaled.equals(0).choose(value, scaled)  # The least numbers must not vanish.
        folded = Cell.holding(scaled)
        huge = abs(scaled) >= 2.0**62
        with self.builder.if_then((huge.count() > 0).ir, likely=False):
            size = abs(scaled).minimum(2.0**200)
            low_bits = size - (size * 2.0**-61).call("floor") * 2.0**61
            folded.set(huge.choose((low_bits + 2.0**61).call("copysign", scaled.ir), scaled))
        floor = folded.get().call("floor")
        return floor.to(INT64) | floor.differs(folded.get())

    def aligned(self, term: Term, first: Value, second: Value) -> tuple[Value, Value]:
        """Shift the coarser operand to the left."""
        if self.plain:
            return first, second
        shifts = self.constant(term, "first_shift"), self.constant(term, "second_shift")
        return first << shifts[0], second << shifts[1]

    def function(self, term: Term, chunk: Chunk, *operands: Value) -> Value:
        """But for short quotients, take one value at a time."""
        function = partial(getattr(functions, term.operation), partial(self.constant, term))
        if term.operation == "sigmoid":
            function = partial(function, self.arguments[term.operands[1].value])
        if term.operation != "divide":
            return chunk.lane_by_lane(function, *operands)
        result = Cell.holding(self.number(0).spread(max(operand.lanes for operand in operands)))
        short = partial(functions.divide_short, partial(self.constant, term), *operands)
        long = partial(chunk.lane_by_lane, function, *operands)
        self.first_of(
            (self.flag(term, "short"), lambda: result.set(short())),
            otherwise=lambda: result.set(long()),
        )
        return result.get()

    def compute(self, term: Term, chunk: Chunk) -> Value:
        """Emit one term."""
        if compares_products(term):
            return self._compare_products(term, chunk)
        if term.operation == "cast" and term.operands[0].operation == "real":
            return self._cast_real(term, chunk)
        return super().compute(term, chunk)

    def _cast_real(self, term: Term, chunk: Chunk) -> Value:
        """Let float64 do the rounding, where that is to even and nothing overflows."""
        [source] = term.operands
        real = self.argument(source, chunk).to(DOUBLE)
        code = (real * self.constant(term, "last_place")).call("rint")
        low, high = self.constant(term, "smallest"), self.constant(term, "largest")
        inside = (code >= low) & (code <= high)
        result = Cell.holding(code.to(INT64))
        with self.builder.if_else(chunk.in_use(~inside).count().equals(0).ir) as (quick, in_full):
            with quick:
                self.count(term, "underflows", code.equals(0) & real.differs(0), chunk)
            with in_full:
                result.set(self.cast(term, self.real(source, real), chunk))
        return result.get()

    def _compare_products(self, term: Term, chunk: Chunk) -> Value:
        """Compare at the products' full width."""
        sides = [
            side.operands if side.operation == "multiply" else (side,) for side in term.operands
        ]
        factors = [[self.value(factor, chunk) for factor in side] for side in sides]
        result = Cell.holding(self.number(0, BIT).spread(chunk.lanes if term.row else 0))

        def compare(element: ir.Type) -> None:
            products = (reduce(operator.mul, (f.to(element) for f in side)) for side in factors)
            result.set(operator.gt(*self.aligned(term, *products)))

        self.first_of(
            (self.flag(term, "short"), partial(compare, INT64)), otherwise=partial(compare, INT128)
        )
        return result.get()

    def alters(self, term: Term) -> Value:
        """Ask its constants."""
        names = ["second_shift"] if term.row else ["rounds", "may_overflow", "gain"]
        return reduce(operator.or_, (self.flag(term, name) for name in names))

    def cast(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        """Round, then apply the overflow rule."""
        rounded = Cell.holding(exact)
        inexact = Cell.holding(self.number(0, BIT).spread(exact.lanes))
        with self.builder.if_then(self.flag(term, "rounds").ir):
            remainder = exact & self.constant(term, "remainder")
            rounded.set(self._round(term, exact, remainder, chunk))
            inexact.set(remainder.differs(0))
            self.count(term, "underflows", inexact.get() & rounded.get().equals(0), chunk)
        code, self._inexact = rounded.get(), inexact.get()
        result = Cell.holding(code << self.constant(term, "gain"))
        with self.builder.if_then(self.flag(term, "may_overflow").ir):
            outside = (code < self.constant(term, "low")) | (code > self.constant(term, "high"))
            outside = chunk.in_use(outside)
            with self.builder.if_then((outside.count() > 0).ir, likely=False):
                result.set(outside.choose(self._overflow(term, code), result.get()))
                self._count_overflows(term, code, outside, chunk)
        return result.get()

    def _round(self, term: Term, exact: Value, remainder: Value, chunk: Chunk) -> Value:
        floor = exact >> self.constant(term, "drop")
        carry = Cell.holding(floor)
        with self.builder.if_else(self.flag(term, "stochastic").ir) as (stochastic, nudged):
            with stochastic:
                below = exact >> self.constant(term, "dither_right")
                below = (below << self.constant(term, "dither_left")).to(INT32) & 2**DRAW_BITS - 1
                carry.set((below + self.draw(term, chunk) >> DRAW_BITS).to(floor.element))
            with nudged:
                nudge = (exact >> exact.element.width - 1) & self.constant(term, "negative_nudge")
                nudge += (floor & self.constant(term, "odd")) + self.constant(term, "nudge")
                carry.set((remainder + nudge).carry_out(self.constant(term, "drop")))
        return floor + carry.get()

    def _overflow(self, term: Term, code: Value) -> Value:
        below, above = (self.constant(term, end).to(code.element) for end in ("below", "above"))
        shifted = code * self.constant(term, "wrap_gain")
        wrapped = ((shifted - below) & self.constant(term, "wrap_mask")) + below
        return self.flag(term, "wraps").choose(wrapped, (code < 0).choose(below, above))

    def _count_overflows(self, term: Term, code: Value, outside: Value, chunk: Chunk) -> None:
        near = code.equals(self.constant(term, "near_low"))
        near |= code.equals(self.constant(term, "near_high"))
        far = outside & ~near
        self.count(term, "near_misses", outside & near, chunk)
        self.count(term, "overflows", far, chunk)
        with self.builder.if_then((far.count() > 0).ir):
            for name, extreme in ("lowest", Value.minimum), ("highest", Value.maximum):
                cell = self.registers.signal(term.signal, name)
                value = far.choose(code, 0).fold(extreme).to(DOUBLE) * self.constant(term, "scale")
                cell.set(extreme(cell.get(), value))
