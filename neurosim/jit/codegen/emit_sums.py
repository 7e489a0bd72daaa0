"""Instructions that add up a row of codes, in each of the orders that `term_plans` describes."""

import operator
from functools import partial, reduce

from llvmlite import ir
from numba.core import cgutils

from neurosim.equations.terms import Term
from neurosim.jit.codegen.emit_fixed import FixedPointEmitter
from neurosim.jit.codegen.lanes import INT16, INT32, INT64, Cell, IRValue, size_of
from neurosim.jit.codegen.rows import (
    Array,
    Chunk,
    Tile,
    count_up,
    masked_chunks,
    total_rows,
)
from neurosim.jit.term_plans import BLOCK, summed_factors

_PARTIAL_BYTES = 32  # Wider partial sums of eight units would not stay in registers.


class SumEmitter(FixedPointEmitter):
    """Emits sums of rows in fixed point."""

    def add_row(self, addend: Term, total: Cell) -> None:
        """Add a row to the sum of one unit, or of several at once."""
        match self.planned(addend, "order"):
            case "any":
                self._add_in_any_order(addend, total)
            case "across_units":
                self._add_across_units(addend, total)
            case _:
                self._add_by_blocks(addend, total)

    def _add_in_any_order(self, addend: Term, total: Cell) -> None:
        """Keep a partial sum in each lane, and add those up at the end."""
        element, pairs = self.lanes_of(addend, "partial"), self.planned(addend, "pairs")
        lanes = self.lanes
        if pairs:  # Neighbours are added as they are widened: once, or twice from 16 bits to 64.
            lanes //= 4 if pairs == "int16" and element == INT64 else 2
        zeros = self.number(0, element).spread(min(lanes, _PARTIAL_BYTES // size_of(element)))

        def addition(chunk: Chunk) -> IRValue:
            return self._terms_of(addend, chunk).to(element).halved_to(zeros.lanes)

        loop = partial(self.chunks, addend)
        self.add(addend, total, total_rows(self.unit_chunk, loop, addition, zeros))

    def _terms_of(self, addend: Term, chunk: Chunk) -> IRValue:
        """Return a chunk's terms, if possible in the pattern of a CPU's packed multiply-add."""
        if not self.planned(addend, "pairs"):
            return chunk.filled(self.value(addend.operands[0], chunk))
        _, factors = summed_factors(addend, self.term_plans)
        narrow = self.lanes_of(addend, "pairs")
        values = [self.value(factor, chunk).to(narrow) for factor in factors]
        # Clear the unused lanes of the first factor, which in a square is also the second.
        cleared = chunk.filled(values[0])
        values = [cleared if f is factors[0] else v for f, v in zip(factors, values, strict=True)]
        if narrow == INT16:
            products = reduce(operator.mul, (value.to(INT32) for value in values))
            pairs = operator.add(*(products.pick(range(k, self.lanes, 2)) for k in (0, 1)))
            return pairs if self.lanes_of(addend, "partial") == INT32 else _widened(pairs)
        sides = zip(*map(_neighbours, values), strict=True)
        return operator.add(*(reduce(operator.mul, side) for side in sides))

    def _add_by_blocks(self, addend: Term, total: Cell) -> None:
        """Set the terms of a block aside, and add them at once unless their order matters."""
        element = self.lanes_of(addend, "partial")
        length, zero = self.length(addend), self.number(0)
        terms = Array(cgutils.alloca_once(self.builder, element, size=BLOCK), [])
        for first in count_up(zero, length, BLOCK):
            count = (length - first).minimum(BLOCK)
            rises, net = (Cell.holding(zero.to(element).spread(self.lanes)) for _ in range(2))
            for chunk in masked_chunks(count, self.lanes, self.unit_chunk.unit):
                cell = terms.cell(chunk.start, self.lanes)
                chunk.start += first
                values = chunk.filled(self.value(addend.operands[0], chunk)).to(element)
                cell.set(values)
                rises.set(rises.get() + values.maximum(0))
                net.set(net.get() + values)
            if self.planned(addend, "order") == "tested":
                # If the order is free, replace the block by one term, which is its total. So both
                # cases share the loop below, and the code of the cast is emitted only once.
                up, whole = (cell.get().fold(operator.add) for cell in (rises, net))
                free = self._order_is_free(
                    addend, total.get(), up.to(INT64), (whole - up).to(INT64)
                )
                terms.cell(zero).set(free.choose(whole, terms.cell(zero).get()))
                count = free.choose(self.number(1), count)
            for index in count_up(zero, count):
                self.add(addend, total, terms.cell(index).get())

    def _order_is_free(
        self, addend: Term, total: IRValue, rises: IRValue, falls: IRValue
    ) -> IRValue:
        """Tell whether terms that add up to so many `rises` and `falls` may be added at once."""
        lowest, highest = (operator.add(*self.aligned(addend, total, s)) for s in (falls, rises))
        low, high = self.load(addend, "low"), self.load(addend, "high")
        inside = (lowest >= low) & (highest <= high)
        # A sum that only rises ends at its upper limit, however early it gets there.
        return inside | falls.equals(0) if self.planned(addend, "saturates") else inside

    def _add_across_units(self, addend: Term, total: Cell) -> None:
        """Take each sum's terms in order, with a unit in each lane."""
        units, length = self.unit_chunk, self.length(addend)
        tile, narrow = Tile(self.builder, units.lanes, BLOCK), Cell.holding(total.get().to(INT32))
        for lane in count_up(self.number(0), units.count):
            for chunk in masked_chunks(length, self.lanes, units.start + lane):
                terms = self.value(addend.operands[0], chunk).to(INT32)
                tile.rows[lane].cell(chunk.start, self.lanes).set(terms)
        for terms in tile.columns(length):
            self.add(addend, narrow, units.filled(terms))
        total.set(narrow.get().to(INT64))


def _widened(pairs: IRValue) -> IRValue:
    """Add neighbouring sums of two 16-bit products, in 64 bits.

    Such a sum can be 2**31, which int32 cannot hold. Adding a bias makes all of them fit uint32.
    """
    bias = 2**31 - 1
    both = _joined(pairs + bias)
    return both.zero_extended() + both.unsigned_shift(32) - 2 * bias


def _neighbours(value: IRValue) -> tuple[IRValue, IRValue]:
    """Split a vector of 32-bit lanes into two of 64-bit lanes, with no shuffle across lanes."""
    return (_joined(value) << 32) >> 32, _joined(value) >> 32


def _joined(value: IRValue) -> IRValue:
    """Read each two neighbouring 32-bit lanes as one 64-bit lane."""
    return value.new(value.builder.bitcast(value.ir, ir.VectorType(INT64, value.lanes // 2)))
