"""The ways to sum and to store rows of codes. Range analysis says which are exact."""

import operator
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from neurosim.numerics.builds import FULL_WIDTH, PACKINGS, STRETCH, without_casts
from neurosim.numerics.codegen.emitter import ALIGNED, Emit
from neurosim.numerics.codegen.fixed import IntegerArithmetic
from neurosim.numerics.codegen.lanes import INT32, INT64, Cell, Value
from neurosim.numerics.codegen.rows import (
    Array,
    Chunk,
    Tile,
    chunks,
    count_up,
    masked_chunks,
    total_rows,
)
from neurosim.numerics.terms import Term


class IntegerEmitter(IntegerArithmetic):
    """Emit every way for a row, of which a run takes the fastest that applies."""

    def add_row(self, addend: Term, total: Cell) -> None:
        """Take packed lanes where range analysis has proved the narrowest exact."""

        def packed() -> None:
            loop, pairs, zeros = self._packed(addend, *PACKINGS[0])
            sums = Cell.holding(zeros)
            for chunk in loop():
                sums.set(sums.get() + pairs(chunk))
            self.add_exactly(addend, total, sums.get().fold(operator.add).to(INT64))

        packs = addend is self.equation.argument_row and not self.equation.compact
        ways = [(self.constant(addend, "packing").equals(0), packed)] if packs else []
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
            plain = self.flag(addend, "plain")  # The middle packing is too rare to compile twice.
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


def _neighbours(value: Value) -> tuple[Value, Value]:
    """Part a vector into two of 64-bit lanes, with no shuffle across lanes."""
    half = value.lanes // 2
    if value.element == INT64:
        return value.pick(range(half)), value.pick(range(half, value.lanes))
    pairs = value.new(value.builder.bitcast(value.ir, ir.VectorType(INT64, half)))
    return pairs << 32 >> 32, pairs >> 32
