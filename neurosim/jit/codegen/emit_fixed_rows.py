"""The ways to sum rows of codes, of which the plan names one."""

import operator
from functools import partial, reduce

from llvmlite import ir
from numba.core import cgutils

from neurosim.equations.terms import Term
from neurosim.jit.codegen.emit_fixed import IntegerArithmetic
from neurosim.jit.codegen.lanes import INT16, INT32, INT64, Cell, Value, size_of
from neurosim.jit.codegen.rows import (
    Array,
    Chunk,
    Tile,
    count_up,
    masked_chunks,
    total_rows,
)
from neurosim.jit.plans import BLOCK

_PARTIAL_BYTES = 32  # Wider partial sums of eight units would not stay in registers.


class SumEmitter(IntegerArithmetic):
    """Emit sums of rows."""

    def add_row(self, addend: Term, total: Cell) -> None:
        """Add a row to the sum of one unit, or of several at once."""
        ways = {"any": self._add_at_once, "across_units": self._add_across_units}
        ways.get(self.fact(addend, "order"), self._add_by_stretches)(addend, total)

    def _add_at_once(self, addend: Term, total: Cell) -> None:
        element = self.lanes_of(addend, "partial")
        pairs = self.fact(addend, "pairs")
        lanes = self.lanes // (4 if pairs == "int16" and element == INT64 else 2 if pairs else 1)
        zeros = self.number(0, element).spread(min(lanes, _PARTIAL_BYTES // size_of(element)))

        def addition(chunk: Chunk) -> Value:
            return self._terms_of(addend, chunk).to(element).halved_to(zeros.lanes)

        loop = partial(self.chunks, addend)
        self.add(addend, total, total_rows(self.single, loop, addition, zeros))

    def _terms_of(self, addend: Term, chunk: Chunk) -> Value:
        """Return a chunk's terms; where it can be, in the shape of a packed multiply-add."""
        if not self.fact(addend, "pairs"):
            return chunk.filled(self.value(addend.operands[0], chunk))
        top, narrow = self._through_idle_casts(addend.operands[0]), self.lanes_of(addend, "pairs")
        factors = top.operands if top.operation == "multiply" else (top,)
        values = [self.value(factor, chunk).to(narrow) for factor in factors]
        cleared = chunk.filled(values[0])
        values = [cleared if f is factors[0] else v for f, v in zip(factors, values, strict=True)]
        if narrow == INT16:
            products = reduce(operator.mul, (value.to(INT32) for value in values))
            pairs = operator.add(*(products.pick(range(k, self.lanes, 2)) for k in (0, 1)))
            return pairs if self.lanes_of(addend, "partial") == INT32 else _widened(pairs)
        sides = zip(*map(_neighbours, values), strict=True)
        return operator.add(*(reduce(operator.mul, side) for side in sides))

    def _through_idle_casts(self, term: Term) -> Term:
        while term.operation == "cast" and not self.facts[term]:
            [term] = term.operands
        return term

    def _add_by_stretches(self, addend: Term, total: Cell) -> None:
        """Set the terms of a block aside, and add them at once unless their order matters."""
        element, length, zero = (
            self.lanes_of(addend, "partial"),
            self.length(addend),
            self.number(0),
        )
        terms = Array(cgutils.alloca_once(self.builder, element, size=BLOCK), [])
        for first in count_up(zero, length, BLOCK):
            count = (length - first).minimum(BLOCK)
            rises, both = (Cell.holding(zero.to(element).spread(self.lanes)) for _ in range(2))
            for chunk in masked_chunks(count, self.lanes, self.single.unit):
                cell, chunk.start = terms.cell(chunk.start, self.lanes), chunk.start + first
                values = chunk.filled(self.value(addend.operands[0], chunk)).to(element)
                cell.set(values)
                rises.set(rises.get() + values.maximum(0))
                both.set(both.get() + values)
            if self.fact(addend, "order") == "tested":
                # One addition of the whole, or one for each term, share the code of the cast.
                up, whole = (cell.get().fold(operator.add) for cell in (rises, both))
                free = self._order_is_free(
                    addend, total.get(), up.to(INT64), (whole - up).to(INT64)
                )
                terms.cell(zero).set(free.choose(whole, terms.cell(zero).get()))
                count = free.choose(self.number(1), count)
            for index in count_up(zero, count):
                self.add(addend, total, terms.cell(index).get())

    def _order_is_free(self, addend: Term, total: Value, rises: Value, falls: Value) -> Value:
        lowest, highest = (operator.add(*self.aligned(addend, total, s)) for s in (falls, rises))
        low, high = self.constant(addend, "low"), self.constant(addend, "high")
        inside = (lowest >= low) & (highest <= high)
        # A sum that only rises ends at its clamp, however early it gets there.
        return inside | falls.equals(0) if self.fact(addend, "clamps") else inside

    def _add_across_units(self, addend: Term, total: Cell) -> None:
        """Take each sum's terms in order, with a unit in each lane."""
        units, length = self.single, self.length(addend)
        tile, narrow = Tile(self.builder, units.lanes, BLOCK), Cell.holding(total.get().to(INT32))
        for lane in count_up(self.number(0), units.count):
            for chunk in masked_chunks(length, self.lanes, units.start + lane):
                terms = self.value(addend.operands[0], chunk).to(INT32)
                tile.rows[lane].cell(chunk.start, self.lanes).set(terms)
        for terms in tile.columns(length):
            self.add(addend, narrow, units.filled(terms))
        total.set(narrow.get().to(INT64))


def _widened(pairs: Value) -> Value:
    """Add neighbouring sums of two 16-bit products in 64 bits. They run up to 2**31 itself."""
    bias = 2**31 - 1
    both = _joined(pairs + bias)
    return both.zero_extended() + both.carry_out(32) - 2 * bias


def _neighbours(value: Value) -> tuple[Value, Value]:
    """Part a vector of 32-bit lanes into two of 64-bit lanes, with no shuffle across lanes."""
    return _joined(value) << 32 >> 32, _joined(value) >> 32


def _joined(value: Value) -> Value:
    return value.new(value.builder.bitcast(value.ir, ir.VectorType(INT64, value.lanes // 2)))
