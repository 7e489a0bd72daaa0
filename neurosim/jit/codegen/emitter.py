"""What is common to float and fixed point in turning an equation into instructions."""

from __future__ import annotations

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from llvmlite import ir

from neurosim.equations.equation import Equation
from neurosim.equations.terms import Term
from neurosim.jit.codegen.arguments import read_arguments, word_types
from neurosim.jit.codegen.lanes import DOUBLE, INT64, TYPES, Cell, Value
from neurosim.jit.codegen.rows import Array, Chunk, chunks, count_up, masked_chunks
from neurosim.jit.plans import Plan

ALIGNED: dict[str, Callable[[Value, Value], Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "minimum": Value.minimum,
    "maximum": Value.maximum,
    "greater": operator.gt,
}


class Emitter(ABC):
    """Emit the kernel of an equation, with a vector loop for each row that it walks.

    Parameters
    ----------
    equation : Equation
    plan : Plan
    module : llvmlite.ir.Module
        Where the kernel is put.
    """

    element: ir.Type

    def __init__(self, equation: Equation, plan: Plan, module: ir.Module) -> None:
        self.equation, self.plan, self.lanes = equation, plan, plan.lanes
        self.facts = dict(zip(equation.terms, map(dict, plan.terms), strict=True))
        loaded = [(t, n) for t, own in self.facts.items() for n in own if own[n] in (int, float)]
        self.places = {key: place for place, key in enumerate([*equation.signals, *loaded])}
        types = [TYPES[name] for name in plan.types]
        result = INT64 if equation.compares else self.element
        signature = ir.FunctionType(result, word_types(equation, types, self.element))
        self.kernel = ir.Function(module, signature, equation.key)
        self.kernel.linkage = "internal"
        self.builder = ir.IRBuilder(self.kernel.append_basic_block())
        words = (Value(self.builder, word) for word in self.kernel.args)
        self.constants, self.path = next(words), next(words)
        self.units: Any = next(words) if equation.is_layered else None
        self.among = Array(Cell.at(next(words), INT64).pointer, []) if equation.takes_list else None
        self.arguments = list(read_arguments(equation, types, words))
        self.single = Chunk()  # The unit, or units, whose single values are being computed.

    @abstractmethod
    def literal(self, term: Term) -> Value:
        """Return a number written in the equation."""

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
        """Add a row to a sum, in the order that the plan gives."""

    def emit(self) -> ir.Function:
        """Emit the equation, for one unit or for a layer, and return the kernel."""
        result, target, returned = self.equation.result, self.equation.target, self.number(0)
        if self.plan.by_columns and target is not None:
            self._store_columns(target, result)
        else:
            for units in self._units():
                self.single = units
                if target is not None:
                    self.hoist(result)
                    self.store_row(target, result)
                elif self.equation.is_layered:
                    self._put_out(self.value(result, self.single))
                else:
                    returned = self.value(result, self.single)
        self.builder.ret(returned.to(self.kernel.function_type.return_type).ir)
        return self.kernel

    def _put_out(self, results: Value) -> None:
        """Store the results of some units. Only the last group has to keep what lies past it."""
        units, out = self.single, self.arguments[-1]
        assert isinstance(out, Array)
        if not units.lanes:
            return units.store(out, results)
        with self.builder.if_else((units.count < units.lanes).ir) as (last, whole):
            with last:
                units.store(out, results)
            with whole:
                replace(units, partial=False).store(out, results)
        return None

    def _units(self) -> Iterator[Chunk]:
        if (count := self.units) is None:
            yield Chunk()
        elif (group := self.plan.units_at_once) > 1:
            for first in count_up(count.constant(0), count, group):
                lanes = 1 << (group - 1).bit_length()
                yield Chunk(lanes, first, (count - first).minimum(group), True, idle=lanes - group)
        else:
            yield from (Chunk(start=n, unit=n) for n in count_up(count.constant(0), count))

    def fact(self, term: Term, name: str) -> Any:
        """Return what the plan says of a term, or None."""
        return self.facts[term].get(name)

    def lanes_of(self, term: Term, name: str = "lanes") -> ir.Type:
        """Return the type in which the plan has a term computed."""
        return TYPES.get(self.fact(term, name), self.element)

    def constant(self, term: Term, name: str) -> Value:
        """Load one of a term's run-time constants."""
        if not (kind := self.fact(term, name)):
            return self.number(0, INT64)
        return self.word((term, name), DOUBLE if kind is float else INT64)

    def word(self, key: Any, element: ir.Type = INT64) -> Value:
        """Load a word of the kernel's constants."""
        return Cell.at(self.constants + 8 * self.places[key], element).get_invariant()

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
        length, *others = (self.array(leaf).shape[-1] for leaf in leaves)
        for other in others:
            length = length.minimum(other)
        return length

    def chunks(self, *terms: Term, first: Value | int = 0) -> Iterator[Chunk]:
        """Loop over the rows of some terms, from the `first` value on.

        Casts that may lose something take much code, so their loop stands once, with masks,
        unless it stores long rows.
        """
        own = [self.facts.get(term, {}) for whole in terms for term in whole.walk() if term.row]
        lossy = any("rounding" in f or "overflow" in f for f in own if "order" not in f)
        wide = lossy and any(f.get("lanes") == "int64" for f in own)  # Registers would run out.
        lanes = min(self.lanes, 8) if wide and terms[0].operation == "cast" else self.lanes
        is_long = self.plan.long_rows and not wide and terms[-1] is self.equation.target
        loop = masked_chunks if (lossy and not is_long) or self.equation.compact else chunks
        return loop(self.length(*terms), lanes, self.single.unit, first)

    def array(self, term: Term, chunk: Chunk | None = None) -> Array:
        """Return an argument that was passed as an array, or of a table the row in a chunk."""
        array = self.arguments[term.value]
        assert isinstance(array, Array)
        if not (chunk and array.stride):
            return array
        if self.among and self.equation.arguments[term.value].is_listed:
            return array[self.among.cell(chunk.unit.minimum(self.units - 1)).get()]
        return array[chunk.unit]

    def store_row(self, target: Term, term: Term, first: Value | int = 0) -> None:
        """Write a term into a row, from its `first` value on."""
        for chunk in self.chunks(term, target, first=first):
            self.store(target, term, chunk)

    def _store_columns(self, target: Term, term: Term) -> None:
        """Write the same chunk of every unit's row in turn, so that shared rows are read once."""
        rows = [each for each in self.equation.terms if each.operation == "argument" and each.row]
        for chunk in self.chunks(term, target):
            shared = {row: self.value(row, chunk) for row in rows if not self.array(row).stride}
            for units in self._units():
                self.single = units
                self.store(target, term, replace(chunk, unit=units.unit, values=dict(shared)))

    def store(self, target: Term, term: Term, chunk: Chunk) -> None:
        """Write a chunk of a term into a row."""
        chunk.store(self.array(target, chunk), self.value(term, chunk))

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
            case "argument" if term.row:
                return self.argument(term, chunk)
            case "argument" | "sign" | "whole" | "real":
                return self.argument(term, chunk).to(self.element)
            case "sum":
                return self.sum(term)
            case "greatest":
                return self.greatest(term.operands[0])
            case "cast":
                return self.cast(term, self.value(term.operands[0], chunk), chunk)
            case "divide" | "root" | "log2" | "exp2" | "sigmoid":
                operands = term.operands[: 1 + (term.operation == "divide")]
                values = (self.value(operand, chunk).to(self.element) for operand in operands)
                return self.function(term, chunk, *values)
        given = [self.value(operand, chunk) for operand in term.operands]
        return self.operate(term, given, self.lanes_of(term))

    def operate(self, term: Term, operands: list[Value], element: ir.Type) -> Value:
        """Emit an exact operation on lanes of some type."""
        numbers = [operand.to(element) for operand in operands[:2]]
        match term.operation:
            case "absolute":
                return abs(numbers[0])
            case "multiply":
                return numbers[0] * numbers[1]
            case "choose":
                return operands[2].choose(*self.aligned(term, *numbers))
        return ALIGNED[term.operation](*self.aligned(term, *numbers))

    def argument(self, term: Term, chunk: Chunk) -> Value:
        """Return an argument as it was passed."""
        if isinstance(passed := self.arguments[term.value], Value):
            return passed
        return self.array(term, chunk).cell(chunk.start, chunk.lanes).get()

    def greatest(self, row: Term) -> Value:
        """Emit the greatest value of a row."""
        self.hoist(row)
        lowest = self.number(-(2**63) if self.element == INT64 else -math.inf)
        found = Cell.holding(lowest.spread(self.lanes))
        for chunk in self.chunks(row):
            values = self.value(row, chunk).to(self.element)
            found.set(chunk.filled(values, lowest).maximum(found.get()))
        return found.get().fold(Value.maximum)

    def sum(self, term: Term) -> Value:
        """Emit a sum."""
        total = Cell.holding(self.number(0).spread(self.single.lanes))
        for addend in term.operands:
            self.hoist(addend.operands[0])
            if addend.row:
                self.add_row(addend, total)
            else:
                self.add(addend, total, self.value(addend.operands[0], self.single))
        return total.get()

    def add(self, addend: Term, total: Cell, value: Value) -> None:
        """Add one value to a sum, and cast."""
        first, second = self.aligned(addend, total.get(), value.to(total.get().element))
        total.set(self.cast(addend, first + second, self.single))
