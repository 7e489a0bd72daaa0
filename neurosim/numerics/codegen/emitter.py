"""What is common to float and fixed point in turning an equation into instructions."""

from __future__ import annotations

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types

from neurosim.numerics.codegen.lanes import BIT, DOUBLE, INT64, Cell, Value
from neurosim.numerics.codegen.rows import Array, Chunk, chunks, count_up, masked_chunks
from neurosim.numerics.equation import Equation
from neurosim.numerics.registers import SIGNAL, TERM
from neurosim.numerics.terms import Term

Emit = Callable[[], object]
COMPACT_LANES = 8

ALIGNED: dict[str, Callable[[Value, Value], Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "minimum": Value.minimum,
    "maximum": Value.maximum,
    "greater": operator.gt,
}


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

    def __init__(self, registers: Registers, equation: Equation, arguments: list[Any]) -> None:
        self.registers, self.builder = registers, registers.builder
        self.equation, self.arguments = equation, arguments
        self.single = Chunk(self.element)
        self.lanes = COMPACT_LANES if equation.compact else self.lanes
        self.totalled: dict[Term, Value] = {}  # Rows that were added up for the whole layer.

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
    def function(self, term: Term, chunk: Chunk, *operands: Value) -> Value:
        """Return a quotient, root, logarithm, power or sigmoid, ready for its cast."""

    @abstractmethod
    def cast(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        """Cast a value to the signal of a cast or an addend."""

    @abstractmethod
    def add_row(self, addend: Term, total: Cell) -> None:
        """Add a row to a sum: at once where the order cannot matter, and else in order."""

    @abstractmethod
    def total_layer(self, addend: Term, totals: Array) -> Value:
        """Add up a row for all units at once, if no cast can matter; return whether it did."""

    @abstractmethod
    def alters(self, term: Term) -> Value:
        """Tell whether a cast may change a value, or an addend the total of its row."""

    def emit(self) -> Value | None:
        """Emit the equation once, and return its result."""
        result, target = self.equation.result, self.equation.target
        if target is None:
            return self.value(result, self.single)
        self.hoist(result)
        self.store_row(target, result)
        return None

    def emit_layer(self, out: Array) -> None:
        """Emit the equation for every unit, with the results in `out`."""
        for kind, passed in zip(self.equation.arguments, self.arguments, strict=True):
            if isinstance(passed, Array) and len(passed.shape) > kind.is_row:
                out = Array(out.data, [out.shape[0].minimum(passed.shape[0])])
        addend = self.equation.argument_row
        if addend is None or self.equation.compact or out.data.type.pointee != self.element:
            return self.finish_layer(out, None)
        totalled = self.total_layer(addend, out)
        self.first_of(
            (~totalled, lambda: self.finish_layer(out, None)),
            (self.is_unfinished(addend), lambda: self.finish_layer(out, addend)),
        )

    def is_unfinished(self, totalled: Term) -> Value:
        """Tell whether what is left of the equation may change the total of its row."""
        rest = [term for term in self.equation.terms if not term.row]
        if any(term.operation not in ("sum", "cast") for term in rest):
            return self.number(1, BIT)
        return reduce(operator.or_, map(self.alters, [totalled, *rest]))

    def finish_layer(self, out: Array, totalled: Term | None) -> None:
        """Emit the equation unit by unit; `out` may hold the totals of one row already."""
        for unit in count_up(self.number(0, INT64), out.shape[0]):
            cell, self.single = out.cell(unit), Chunk(self.element, unit=unit)
            self.totalled = {} if totalled is None else {totalled: cell.get()}
            cell.set(self.value(self.equation.result, self.single).to(cell.kind))

    def first_of(self, *cases: tuple[Value, Emit], otherwise: Emit = lambda: None) -> None:
        """Emit several ways of doing one thing, of which the first that applies is taken."""
        if not cases:
            otherwise()
            return
        condition, emit = cases[0]
        with self.builder.if_else(condition.ir) as (if_so, if_not):
            with if_so:
                emit()
            with if_not:
                self.first_of(*cases[1:], otherwise=otherwise)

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

    def length(self, *terms: Term) -> Value:
        """Return the length of the shortest row that some terms read."""
        leaves = [leaf for term in terms for leaf in term.walk() if leaf.row and not leaf.operands]
        length, *others = (self.arguments[leaf.value].shape[-1] for leaf in leaves)
        for other in others:
            length = length.minimum(other)
        return length

    def chunks(self, *terms: Term, element: ir.Type = None) -> Iterator[Chunk]:
        """Loop over the rows of some terms."""
        loop = masked_chunks if self.equation.compact else chunks
        return loop(self.length(*terms), element or self.element, self.lanes, self.single.unit)

    def cell(self, term: Term, chunk: Chunk) -> Cell:
        """Return where an argument that was passed as an array has its value, or its chunk."""
        array = self.arguments[term.value]
        assert isinstance(array, Array)
        if not term.row:
            return array.cell(chunk.unit)
        return (array[chunk.unit] if len(array.shape) == 2 else array).cell(
            chunk.start, chunk.lanes
        )

    def store_row(self, target: Term, term: Term, element: ir.Type = None) -> None:
        """Write a term into a row."""
        for chunk in self.chunks(term, target, element=element):
            self.store(target, term, chunk)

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
            case "argument" | "sign" | "whole":
                return self.argument(term, chunk).to(chunk.element)
            case "real":
                return self.real(term, self.argument(term, chunk).to(DOUBLE))
            case "sum":
                return self.sum(term)
            case "greatest":
                return self.greatest(term.operands[0])
            case "cast":
                return self.cast(term, self.value(term.operands[0], chunk), chunk)
            case "divide" | "root" | "log2" | "exp2" | "sigmoid":
                operands = term.operands[: 1 + (term.operation == "divide")]
                return self.function(term, chunk, *(self.value(o, chunk) for o in operands))
        return self.operate(term, [self.value(operand, chunk) for operand in term.operands])

    def operate(self, term: Term, operands: list[Value]) -> Value:
        """Emit an exact operation."""
        match term.operation:
            case "absolute":
                return abs(operands[0])
            case "multiply":
                return operands[0] * operands[1]
            case "choose":
                return operands[2].choose(*self.aligned(term, *operands[:2]))
        return ALIGNED[term.operation](*self.aligned(term, *operands))

    def argument(self, term: Term, chunk: Chunk) -> Value:
        """Return an argument as it was passed."""
        passed = self.arguments[term.value]
        return passed if isinstance(passed, Value) else self.cell(term, chunk).get(chunk.mask)

    def greatest(self, row: Term) -> Value:
        """Emit the greatest value of a row."""
        self.hoist(row)
        lowest = self.number(-(2**63) if self.element == INT64 else -math.inf)
        found = Cell.holding(lowest.spread(self.lanes))
        for chunk in self.chunks(row):
            found.set(chunk.filled(self.value(row, chunk), lowest).maximum(found.get()))
        return found.get().fold(Value.maximum)

    def sum(self, term: Term) -> Value:
        """Emit a sum."""
        total = Cell.holding(self.number(0))
        for addend in term.operands:
            self.hoist(addend.operands[0])
            if addend in self.totalled:
                self.add_exactly(addend, total, self.totalled[addend])
            elif addend.row:
                self.add_row(addend, total)
            else:
                self.add(addend, total, self.value(addend.operands[0], self.single))
        return total.get()

    def add(self, addend: Term, total: Cell, value: Value, units: Chunk | None = None) -> None:
        """Add one value to a sum, or to that of each of some `units`, and cast."""
        first, second = self.aligned(addend, total.get(), value)
        total.set(self.cast(addend, first + second, units or self.single))

    def add_exactly(self, addend: Term, total: Cell, value: Value) -> None:
        """Add one value to a sum that neither rounds nor overflows."""
        first, second = self.aligned(addend, total.get(), value)
        total.set(first + second)
