"""Instructions for fixed-point datapaths.

A cast branches on its run-time constants. Each branch goes the same way for a whole run, so it
costs next to nothing, and a cast that is exact skips all its work.
"""

import operator
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from neurosim.numerics.builds import FULL_WIDTH, PACKINGS, STRETCH, without_casts
from neurosim.numerics.codegen import functions
from neurosim.numerics.codegen.counting import CountingEmitter
from neurosim.numerics.codegen.emitter import ALIGNED, Emit
from neurosim.numerics.codegen.lanes import BIT, DOUBLE, INT32, INT64, INT128, Cell, Value
from neurosim.numerics.codegen.rows import (
    Array,
    Chunk,
    Tile,
    chunks,
    count_up,
    masked_chunks,
    total_rows,
)
from neurosim.numerics.generator import DRAW_BITS
from neurosim.numerics.ranges import compares_products
from neurosim.numerics.terms import Term


class IntegerEmitter(CountingEmitter):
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
        inside = (code >= self.constant(term, "smallest")) & (
            code <= self.constant(term, "largest")
        )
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

    def add_row(self, addend: Term, total: Cell) -> None:
        """Take packed lanes where range analysis has proved the narrowest exact."""

        def packed() -> None:
            loop, pairs, zeros = self._packed(addend, *PACKINGS[0])
            sums = Cell.holding(zeros)
            for chunk in loop():
                sums.set(sums.get() + pairs(chunk))
            self.add_exactly(addend, total, sums.get().fold(operator.add).to(INT64))

        plain = addend is self.equation.plain_row and not self.equation.compact
        ways = [(self.constant(addend, "packing").equals(0), packed)] if plain else []
        self.first_of(*ways, otherwise=partial(self._add_by_stretches, addend, total))

    def _add_by_stretches(self, addend: Term, total: Cell) -> None:
        """Set the terms of a stretch aside, and add them at once unless their order matters."""
        terms = Array(cgutils.alloca_once(self.builder, INT64, size=STRETCH), [])
        length, zero = self.length(addend), self.number(0)
        for first in count_up(zero, length, STRETCH):
            count, sums = (length - first).minimum(STRETCH), [Cell.holding(zero) for _ in range(2)]
            gather = partial(self._set_aside, addend, first, count, terms, sums)
            narrow = [(self.flag(addend, "fits_32"), partial(gather, INT32))]
            self.first_of(*(narrow if self._has_narrow_way(addend) else ()), otherwise=gather)
            rises, falls = (cell.get() for cell in sums)
            # One addition of the whole, or one for each term, share the code of the cast.
            at_once = self._order_is_free(addend, total.get(), rises, falls)
            terms.cell(zero).set(at_once.choose(rises + falls, terms.cell(zero).get()))
            for index in count_up(zero, at_once.choose(self.number(1), count)):
                self.add(addend, total, terms.cell(index).get())

    def _order_is_free(self, addend: Term, total: Value, rises: Value, falls: Value) -> Value:
        lowest, highest = (operator.add(*self.aligned(addend, total, s)) for s in (falls, rises))
        inside = (lowest >= self.constant(addend, "low")) & (
            highest <= self.constant(addend, "high")
        )
        # A sum that only rises ends at its clamp, however early it gets there.
        rising = falls.equals(0) & self.flag(addend, "clamps")
        return self.flag(addend, "summable") & (inside | rising)

    def _set_aside(
        self,
        addend: Term,
        first: Value,
        count: Value,
        terms: Array,
        sums: list[Cell],
        element: ir.Type = INT64,
    ) -> None:
        """Store some terms of a row, and the sums of the positive and of the negative ones."""
        rises, both = (Cell.holding(self.number(0, element).spread(self.lanes)) for _ in range(2))
        loop = masked_chunks if self.equation.compact else chunks
        for chunk in loop(count, element, self.lanes, self.single.unit):
            cell, chunk.start = terms.cell(chunk.start, self.lanes), chunk.start + first
            values = chunk.filled(self.value(addend.operands[0], chunk))
            cell.set(values.to(INT64))
            rises.set(rises.get() + values.maximum(0))
            both.set(both.get() + values)
        positive, whole = (cell.get().fold(operator.add).to(INT64) for cell in (rises, both))
        sums[0].set(positive)
        sums[1].set(whole - positive)

    def _has_narrow_way(self, row: Term) -> bool:
        return not (self.equation.compact or any(t.operation in FULL_WIDTH for t in row.walk()))

    def total_layer(self, addend: Term, totals: Array) -> Value:
        """Take the narrowest lanes that range analysis has proved exact."""
        packing = self.constant(addend, "packing")
        ways = [partial(total_rows, totals, *self._packed(addend, *widths)) for widths in PACKINGS]
        cases = [(packing.equals(index), way) for index, way in enumerate(ways)]
        if any(term.operation in ALIGNED for term in addend.walk()):
            plain = self.flag(addend, "plain")
            cases[:0] = [(plain & fits, partial(self._plainly, way)) for fits, way in cases[::2]]
        for lone in (term for term in self.equation.terms if term.operands == (addend,)):
            cases.append((self.flag(addend, "abreast"), partial(self._add_abreast, lone, totals)))
        self.first_of(*cases)
        return reduce(operator.or_, (applies for applies, _ in cases))

    def _plainly(self, emit: Emit) -> None:
        self.plain = True
        emit()
        self.plain = False

    def _add_abreast(self, row_sum: Term, totals: Array) -> None:
        """Take each sum's terms in order, with a unit in each lane."""
        [addend] = row_sum.operands
        tile, length = Tile(self.builder, self.lanes, STRETCH), self.length(addend)
        for group in masked_chunks(totals.shape[0], INT32, self.lanes):
            for lane in count_up(self.number(0), group.count):
                for chunk in masked_chunks(length, INT32, self.lanes, group.start + lane):
                    tile.cell(lane, chunk.start).set(self.value(addend.operands[0], chunk))
            total = Cell.holding(self.number(0, INT32).spread(self.lanes))
            with self.counting_once(row_sum, group):
                for terms in tile.columns(length):
                    self.add(addend, total, group.filled(terms), group)
            totals.cell(group.start, self.lanes).set(total.get().to(INT64), group.mask)

    def _packed(self, addend: Term, factor_bits: int, total_bits: int) -> tuple[Any, Any, Value]:
        """Return a loop over a row, what each of its chunks adds, and the zeros to add that to."""
        top, lanes = without_casts(addend), 512 // factor_bits
        factors = top.operands if top.operation == "multiply" else (top,)
        wide = ir.IntType(total_bits)

        def pairs(chunk: Chunk) -> Value:
            # Neighbouring products, added, are the shape of a packed multiply-add.
            values = [chunk.filled(self.uncast(f, chunk).to(chunk.element)) for f in factors]
            if factor_bits == 16:
                value = reduce(operator.mul, (value.to(INT32) for value in values))
                return (value.pick(range(0, lanes, 2)) + value.pick(range(1, lanes, 2))).to(wide)
            sides = zip(*map(_neighbours, values), strict=True)
            return operator.add(*(reduce(operator.mul, side) for side in sides))

        # Without a product, 32-bit lanes would save less than it costs to pack rows into them.
        element = INT64 if factor_bits == 32 and len(factors) == 1 else ir.IntType(factor_bits)
        loop = partial(chunks, self.length(addend), element, lanes, self.single.unit)
        return loop, pairs, self.number(0, wide).spread(lanes // 2)

    def alters(self, term: Term) -> Value:
        """Ask its constants."""
        names = ["second_shift"] if term.row else ["rounds", "may_overflow", "gain"]
        return reduce(operator.or_, (self.flag(term, name) for name in names))

    def store_row(self, target: Term, term: Term, element: ir.Type = None) -> None:
        """Write a term into a row, on 32-bit lanes where they suffice."""
        store, ways = partial(super().store_row, target, term), []
        if self._has_narrow_way(term):
            ways.append((self.flag(term, "fits_32"), partial(store, INT32)))
        if self.equation.accumulates:
            add = partial(self._plainly, partial(self._add_to_row, target, term))
            ways.insert(0, (self.flag(term, "plain"), add))
        self.first_of(*ways, otherwise=store)

    def _add_to_row(self, target: Term, term: Term) -> None:
        """Add to running sums that can lose nothing, and so have nothing to count."""
        for chunk in self.chunks(term):
            cell = self.cell(target, chunk)
            cell.set(self.uncast(term, chunk).to(cell.kind.element), chunk.mask)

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


def _neighbours(value: Value) -> tuple[Value, Value]:
    """Part a vector into two of 64-bit lanes, with no shuffle across lanes."""
    half = value.lanes // 2
    if value.element == INT64:
        return value.pick(range(half)), value.pick(range(half, value.lanes))
    pairs = value.new(value.builder.bitcast(value.ir, ir.VectorType(INT64, half)))
    return pairs << 32 >> 32, pairs >> 32
