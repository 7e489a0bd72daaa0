"""What is common to float and fixed point in turning an equation into instructions."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from neurosim.numerics.codegen.lanes import DOUBLE, INT64, Cell, Value
from neurosim.numerics.equation import Equation
from neurosim.numerics.registers import SIGNAL, TERM
from neurosim.numerics.terms import Term

_ALIGNED: dict[str, Callable[[Value, Value], Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "minimum": Value.minimum,
    "maximum": Value.maximum,
    "greater": operator.gt,
}


class Row(NamedTuple):
    """A contiguous array argument."""

    data: ir.Value
    length: Value


@dataclass
class Chunk:
    """The stretch of the rows that one turn of a loop handles; no lanes for single values."""

    lanes: int = 0
    start: Any = None
    count: Any = 1
    mask: Value | None = None  # The lanes in use, where the rows end within the chunk.
    values: dict[Term, Value] = field(default_factory=dict)

    def in_use(self, flags: Value) -> Value:
        """Clear the flags of the lanes past the end of the rows."""
        return flags if self.mask is None else flags & self.mask


class Registers:
    """Access to the record that `neurosim.numerics.registers` lays out."""

    def __init__(self, builder: ir.IRBuilder, pointer: ir.Value, record: types.Record) -> None:
        self.builder, self.record = builder, record
        self.bytes = builder.bitcast(pointer, ir.IntType(8).as_pointer())
        _, self.build = record.fields

    def signal(self, name: str, field: str) -> Cell:
        """Return one of a signal's counters."""
        offset = self.record.offset("signals") + self.record.typeof("signals").offset(name)
        return self._cell(offset, SIGNAL, field)

    def constant(self, equation: Equation, term: Term, field: str) -> Cell:
        """Return one of a term's constants."""
        table = self.record.offset(self.build) + self.record.typeof(self.build).offset(equation.key)
        return self._cell(table + TERM.itemsize * equation.index[term], TERM, field)

    def _cell(self, start: int, layout: Any, field: str) -> Cell:
        kind, offset = layout.fields[field]
        pointer = self.builder.gep(self.bytes, [INT64(start + offset)], inbounds=True)
        return Cell(self.builder, pointer, DOUBLE if kind.kind == "f" else INT64)


class Emitter(ABC):
    """Emit one call of an equation in place, with a vector loop for each row that it walks."""

    element: ir.Type
    lanes: int

    def __init__(
        self, registers: Registers, equation: Equation, arguments: list[Value | Row]
    ) -> None:
        self.registers, self.builder = registers, registers.builder
        self.equation, self.arguments = equation, arguments
        self.single = Chunk()

    @abstractmethod
    def literal(self, term: Term) -> Value:
        """Return a number written in the equation."""

    @abstractmethod
    def real(self, term: Term, value: Value) -> Value:
        """Bring a float64 into the datapath's arithmetic, ready for its cast."""

    @abstractmethod
    def aligned(self, term: Term, first: Value, second: Value) -> tuple[Value, Value]:
        """Bring two operands to the same binary point."""

    @abstractmethod
    def divide(self, term: Term, dividend: Value, divisor: Value) -> Value:
        """Return a quotient, ready for its cast."""

    @abstractmethod
    def cast(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        """Cast a value to the signal of a cast or an addend."""

    @abstractmethod
    def is_exact(self, addend: Term) -> Value | bool:
        """Whether a row may be added up in any order; a bool where the build settles it."""

    def emit(self) -> Value | None:
        """Emit the whole equation and return its result."""
        result, target = self.equation.result, self.equation.target
        if target is None:
            return self.value(result, self.single)
        self.hoist(result)
        for chunk in self.chunks(result, self.lanes, target):
            self.store(target, result, chunk)
        return None

    def constant(self, term: Term, name: str) -> Value:
        """Load one of a term's run-time constants."""
        value = self.registers.constant(self.equation, term, name).get()
        value.ir.set_metadata("invariant.load", self.builder.module.add_metadata([]))
        return value

    def flag(self, term: Term, name: str) -> Value:
        """Load a run-time constant that is true or false."""
        return self.constant(term, name).differs(0)

    def number(self, number: float, element: ir.Type = None) -> Value:
        """Return a constant, by default of the type in which the build computes."""
        return Value(self.builder, (element or self.element)(number))

    def hoist(self, term: Term) -> None:
        """Emit the single values that a row term uses, once and ahead of its loops."""
        if not term.row:
            self.value(term, self.single)
        for operand in term.operands if term.row else ():
            self.hoist(operand)

    def chunks(self, term: Term, lanes: int, *more: Term) -> Iterator[Chunk]:
        """Yield twice: inside a loop over whole vectors, then for the masked rest of the rows."""
        rows = [self.row(t) for t in (*term.walk(), *more) if t.row and not t.operands]
        length = rows[0].length
        for row in rows[1:]:
            length = length.minimum(row.length)
        whole = length & -lanes
        with cgutils.for_range_slice(self.builder, INT64(0), whole.ir, INT64(lanes)) as (start, _):
            yield Chunk(lanes, whole.new(start), whole.constant(lanes))
        with self.builder.if_then((whole < length).ir):
            rest = length - whole
            short = rest.to(ir.IntType(16))
            yield Chunk(lanes, whole, rest, short.constant(list(range(lanes))) < short)

    def row(self, term: Term) -> Row:
        """Return the array that a row argument stands for."""
        row = self.arguments[term.value]
        assert isinstance(row, Row)
        return row

    def cell(self, term: Term, chunk: Chunk) -> Cell:
        """Return a chunk of a row argument."""
        data = self.row(term).data
        pointer = self.builder.gep(data, [chunk.start.ir], inbounds=True)
        return Cell(self.builder, pointer, ir.VectorType(data.type.pointee, chunk.lanes))

    def store(self, target: Term, term: Term, chunk: Chunk) -> None:
        """Write a chunk of a term into a row."""
        cell, value = self.cell(target, chunk), self.value(term, chunk)
        cell.set(value.to(cell.kind.element).spread(chunk.lanes), chunk.mask)

    def value(self, term: Term, chunk: Chunk) -> Value:
        """Return a term's value in a chunk, emitting it on first use."""
        chunk = chunk if term.row else self.single
        if term not in chunk.values:
            chunk.values[term] = self.compute(term, chunk)
        return chunk.values[term]

    def compute(self, term: Term, chunk: Chunk) -> Value:
        """Emit one term."""
        match term.operation:
            case "literal":
                return self.literal(term)
            case "argument" | "sign":
                return self.argument(term, chunk).to(self.element)
            case "real":
                return self.real(term, self.argument(term, chunk).to(DOUBLE))
            case "sum":
                return self.sum(term)
            case "cast":
                return self.cast(term, self.value(term.operands[0], chunk), chunk)
        return self.operate(term, [self.value(operand, chunk) for operand in term.operands])

    def operate(self, term: Term, operands: list[Value]) -> Value:
        """Emit an exact operation."""
        match term.operation:
            case "absolute":
                return abs(operands[0])
            case "multiply":
                return operands[0] * operands[1]
            case "divide":
                return self.divide(term, *operands)
        return _ALIGNED[term.operation](*self.aligned(term, *operands))

    def argument(self, term: Term, chunk: Chunk) -> Value:
        """Return an argument as it was passed."""
        passed = self.arguments[term.value]
        return passed if isinstance(passed, Value) else self.cell(term, chunk).get(chunk.mask)

    def sum(self, term: Term) -> Value:
        """Emit a sum: by vectors where the order cannot matter, else one addition at a time."""
        total = Cell.holding(self.number(0))
        for addend in term.operands:
            if not addend.row:
                self.add(addend, total, self.value(addend.operands[0], self.single))
                continue
            self.hoist(addend.operands[0])
            exact = self.is_exact(addend)
            if exact is True:
                self.add_at_once(addend, total)
                continue
            with self.builder.if_else(exact.ir) as (at_once, in_order):  # type: ignore[union-attr]
                with at_once:
                    self.add_at_once(addend, total)
                with in_order:
                    self.add_in_order(addend, total)
        return total.get()

    def add(self, addend: Term, total: Cell, value: Value) -> None:
        """Add one value to a sum, and cast."""
        first, second = self.aligned(addend, total.get(), value)
        total.set(self.cast(addend, first + second, self.single))

    def add_at_once(self, addend: Term, total: Cell) -> None:
        """Add a row to a sum that neither rounds nor overflows."""
        first, second = self.aligned(addend, total.get(), self.row_total(addend.operands[0]))
        total.set(first + second)

    def row_total(self, term: Term) -> Value:
        """Add up a row, with a partial sum in each lane."""
        partial = Cell.holding(self.number(0).spread(self.lanes))
        for chunk in self.chunks(term, self.lanes):
            value = self.value(term, chunk)
            partial.set(partial.get() + (chunk.mask.choose(value, 0) if chunk.mask else value))
        return partial.get().fold(operator.add)

    def add_in_order(self, addend: Term, total: Cell) -> None:
        """Add a row to a sum, casting after every addition."""
        for chunk in self.chunks(addend.operands[0], self.lanes):
            values = Cell.holding(self.value(addend.operands[0], chunk))
            first = self.builder.bitcast(values.pointer, self.element.as_pointer())
            with cgutils.for_range(self.builder, chunk.count.ir) as loop:
                lane = Cell(self.builder, self.builder.gep(first, [loop.index]), self.element)
                self.add(addend, total, lane.get())
