"""Instructions for fixed-point datapaths.

A cast branches on its run-time constants. Each branch goes the same way for a whole run, so it
costs next to nothing, and a cast that is exact skips all its work.
"""

import operator
from fractions import Fraction
from functools import partial

from llvmlite import ir

from neurosim.numerics.builds import FULL_WIDTH, PACKINGS, without_casts
from neurosim.numerics.codegen import functions
from neurosim.numerics.codegen.counting import CountingEmitter
from neurosim.numerics.codegen.lanes import BIT, DOUBLE, INT32, INT64, INT128, Cell, Value
from neurosim.numerics.codegen.rows import Array, Chunk, chunks, total_rows
from neurosim.numerics.generator import DRAW_BITS
from neurosim.numerics.ranges import compares_products
from neurosim.numerics.terms import Term


class IntegerEmitter(CountingEmitter):
    """Exact integer operations, with every cast counted."""

    element, lanes = INT64, 16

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
        shifts = self.constant(term, "first_shift"), self.constant(term, "second_shift")
        return first << shifts[0], second << shifts[1]

    def function(self, term: Term, chunk: Chunk, *operands: Value) -> Value:
        """Take one value at a time, as CPUs have no such instructions for integer vectors."""
        function = partial(getattr(functions, term.operation), partial(self.constant, term))
        if term.operation == "sigmoid":
            function = partial(function, self.arguments[term.operands[1].value])
        return chunk.lane_by_lane(function, *operands)

    def compute(self, term: Term, chunk: Chunk) -> Value:
        """Emit one term, comparing products at their full width."""
        if not compares_products(term):
            return super().compute(term, chunk)
        sides = []
        for side in term.operands:
            factors = side.operands if side.operation == "multiply" else (side,)
            wide = [self.value(factor, chunk).to(INT128) for factor in factors]
            sides.append(wide[0] * wide[1] if len(wide) == 2 else wide[0])
        return operator.gt(*self.aligned(term, *sides))

    def add_row(self, addend: Term, total: Cell) -> None:
        """Take any order where the accumulator neither rounds nor can overflow."""
        exact = ~(self.flag(addend, "rounds") | self.flag(addend, "may_overflow"))
        at_once = exact, partial(self.add_at_once, addend, total)
        self.first_of(at_once, otherwise=partial(self.add_in_order, addend, total))

    def total_layer(self, addend: Term, totals: Array) -> Value:
        """Take the narrowest lanes that range analysis has proved exact."""
        packing = self.constant(addend, "packing")
        ways = [partial(self._total_packed, addend, totals, *widths) for widths in PACKINGS]
        self.first_of(*((packing.equals(index), way) for index, way in enumerate(ways)))
        return packing >= 0

    def _total_packed(self, addend: Term, totals: Array, factor_bits: int, total_bits: int) -> None:
        top, lanes = without_casts(addend), 512 // factor_bits
        factors = top.operands if top.operation == "multiply" else (top,)
        narrow, double, wide = (ir.IntType(b) for b in (factor_bits, 2 * factor_bits, total_bits))

        def pairs(chunk: Chunk) -> Value:
            # Neighbouring products, added, are the shape of a packed multiply-add.
            values = [chunk.filled(self.uncast(f, chunk).to(narrow)).to(double) for f in factors]
            value = values[0] * values[1] if len(values) == 2 else values[0]
            halves = (
                (range(0, lanes, 2), range(1, lanes, 2))
                if factor_bits == 16
                else (range(lanes // 2), range(lanes // 2, lanes))
            )
            return (value.pick(halves[0]) + value.pick(halves[1])).to(wide)

        loop = partial(chunks, self.length(addend), narrow, lanes)
        total_rows(totals, loop, pairs, self.number(0, wide).spread(lanes // 2))

    def finish_layer(self, out: Array, totalled: Term | None) -> None:
        """Skip all that is left of an equation where it would change no total."""
        rest = [term for term in self.equation.terms if term is totalled or not term.row]
        if totalled is None or any(
            term.operation not in ("addend", "sum", "cast") for term in rest
        ):
            return super().finish_layer(out, totalled)
        busy = self.number(0)
        for term in rest:
            for name in "rounds", "may_overflow", "gain", "second_shift":
                busy |= self.constant(term, name)
        self.first_of((busy.differs(0), partial(super().finish_layer, out, totalled)))

    def store_row(self, target: Term, term: Term, element: ir.Type = None) -> None:
        """Write a term into a row, on 32-bit lanes where they suffice."""
        store = partial(super().store_row, target, term)
        if self.equation.compact or any(inner.operation in FULL_WIDTH for inner in term.walk()):
            return store()
        self.first_of((self.flag(term, "fits_32"), partial(store, INT32)), otherwise=store)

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
        carry = Cell.holding(self.number(0, BIT).spread(exact.lanes))
        with self.builder.if_else(self.flag(term, "stochastic").ir) as (stochastic, by_limit):
            with stochastic:
                below = exact >> self.constant(term, "dither_right")
                below = (below << self.constant(term, "dither_left")).to(INT32) & 2**DRAW_BITS - 1
                carry.set(below + self.draw(term, chunk) >= 2**DRAW_BITS)
            with by_limit:
                sides = "negative_limit", "positive_limit"
                limits = [self.constant(term, side).to(exact.element) for side in sides]
                odd = floor & self.constant(term, "odd")
                carry.set(remainder > (exact < 0).choose(*limits) - odd)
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
