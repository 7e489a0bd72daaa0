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
from neurosim.equations.terms import Operation, Term
from neurosim.jit.codegen.arguments import read_arguments, word_types
from neurosim.jit.codegen.lanes import DOUBLE, INT64, TYPES, Cell, IRValue
from neurosim.jit.codegen.rows import Array, Chunk, chunks, count_up, masked_chunks
from neurosim.jit.plans import Compiled, KernelPlan
from neurosim.jit.term_plans import may_lose

ALIGNED: dict[Operation, Callable[[IRValue, IRValue], IRValue]] = {
    Operation.ADD: operator.add,
    Operation.SUBTRACT: operator.sub,
    Operation.MINIMUM: IRValue.minimum,
    Operation.MAXIMUM: IRValue.maximum,
    Operation.GREATER: operator.gt,
}


class Emitter(ABC):
    """Emit the kernel of an equation, with a vector loop for each row that it walks.

    Parameters
    ----------
    equation : Equation
        The equation as it was written, which all layers share.
    plan : KernelPlan
        The choices to compile in.
    module : llvmlite.ir.Module
        The module in which the kernel is put.

    Attributes
    ----------
    element : llvmlite.ir.Type
        The type of single values.
    unit_chunk : Chunk
        The unit, or the group of units, that is being emitted. It holds the terms that are not
        rows, with a lane for each unit of a group.
    """

    element: ir.Type

    def __init__(self, equation: Equation, plan: KernelPlan, module: ir.Module) -> None:
        self.equation, self.plan, self.lanes = equation, plan, plan.lanes
        self.term_plans = dict(zip(equation.terms, map(dict, plan.terms), strict=True))
        loaded = [
            (term, name)
            for term, constants in self.term_plans.items()
            for name, compiled in constants.items()
            if compiled in (int, float)
        ]
        self._word_index = {key: index for index, key in enumerate([*equation.signals, *loaded])}
        types = [TYPES[name] for name in plan.types]
        result = INT64 if equation.compares else self.element
        signature = ir.FunctionType(result, word_types(equation, types, self.element))
        self.kernel = ir.Function(module, signature, equation.key)
        self.kernel.linkage = "internal"
        self.builder = ir.IRBuilder(self.kernel.append_basic_block())
        words = (IRValue(self.builder, word) for word in self.kernel.args)
        self.constants, self.path = next(words), next(words)
        self.units: Any = next(words) if equation.is_layered else None
        self.among = Array(Cell.at(next(words), INT64).pointer, []) if equation.takes_list else None
        self.arguments = list(read_arguments(equation, types, words))
        self.unit_chunk = Chunk()

    @abstractmethod
    def literal(self, term: Term) -> IRValue:
        """Return a number written in the equation."""

    @abstractmethod
    def aligned(self, term: Term, first: IRValue, second: IRValue) -> tuple[IRValue, IRValue]:
        """Bring two operands to the same binary point."""

    @abstractmethod
    def function(self, term: Term, chunk: Chunk, *operands: IRValue) -> IRValue:
        """Return a quotient, root, logarithm, power or sigmoid, ready for its cast."""

    @abstractmethod
    def cast(self, term: Term, exact: IRValue, chunk: Chunk) -> IRValue:
        """Cast a value to the signal of a cast or an addend."""

    @abstractmethod
    def add_row(self, addend: Term, total: Cell) -> None:
        """Add a row to a sum, in the order that the plan gives."""

    def emit(self) -> ir.Function:
        """Emit the equation, for one unit or for a layer, and return the kernel."""
        result, target = self.equation.result, self.equation.target
        returned = self.number(0)  # A kernel that stores its results returns zero.
        if self.plan.by_columns and target is not None:
            self._store_columns(target, result)
        else:
            for units in self._units():
                self.unit_chunk = units
                if target is not None:
                    self.hoist(result)
                    self.store_row(target, result)
                elif self.equation.is_layered:
                    self._store_results(self.value(result, self.unit_chunk))
                else:
                    returned = self.value(result, self.unit_chunk)
        self.builder.ret(returned.to(self.kernel.function_type.return_type).ir)
        return self.kernel

    def _store_results(self, results: IRValue) -> None:
        """Store the results of some units. Only the last group has to keep what lies past it."""
        units, out = self.unit_chunk, self.arguments[-1]
        assert isinstance(out, Array)
        if not units.lanes:
            units.store(out, results)
            return
        with self.builder.if_else((units.count < units.lanes).ir) as (last, whole):
            with last:
                units.store(out, results)
            with whole:
                replace(units, partial=False).store(out, results)

    def _units(self) -> Iterator[Chunk]:
        """Yield a chunk for each unit or group of units, inside a loop if the kernel has one."""
        count, group = self.units, self.plan.units_at_once
        if count is None:
            yield Chunk()
        elif group > 1:
            for first in count_up(count.constant(0), count, group):
                lanes = 1 << (group - 1).bit_length()
                yield Chunk(lanes, first, (count - first).minimum(group), True, idle=lanes - group)
        else:
            yield from (Chunk(start=n, unit=n) for n in count_up(count.constant(0), count))

    def planned(self, term: Term, name: str) -> Compiled | None:
        """Return what the plan says of one of a term's constants, or None if it has none."""
        return self.term_plans[term].get(name)

    def lanes_of(self, term: Term, name: str = "lanes") -> ir.Type:
        """Return the type in which the plan has a term computed."""
        return TYPES.get(str(self.planned(term, name)), self.element)

    def load(self, term: Term, name: str) -> IRValue:
        """Load one of a term's run-time constants. If it has none of that name, return zero."""
        kind = self.planned(term, name)
        if not kind:
            return self.number(0, INT64)
        return self.word((term, name), DOUBLE if kind is float else INT64)

    def word(self, key: str | tuple[Term, str], element: ir.Type = INT64) -> IRValue:
        """Load a word of the kernel's block: the offset of a signal's entry, or a constant."""
        return Cell.at(self.constants + 8 * self._word_index[key], element).get_invariant()

    def number(self, number: float, element: ir.Type = None) -> IRValue:
        """Return a constant, by default of the type in which the build computes."""
        return IRValue(self.builder, (element or self.element)(number))

    def hoist(self, term: Term) -> None:
        """Emit the single values that a row term uses, once and ahead of its loops."""
        if not term.row:
            self.value(term, self.unit_chunk)
            return
        for operand in term.operands:
            self.hoist(operand)

    def length(self, *terms: Term) -> IRValue:
        """Return the length of the shortest row that some terms read."""
        leaves = [leaf for term in terms for leaf in term.walk() if leaf.row and not leaf.operands]
        length, *others = (self.array(leaf).shape[-1] for leaf in leaves)
        for other in others:
            length = length.minimum(other)
        return length

    def chunks(self, *terms: Term, first: IRValue | int = 0) -> Iterator[Chunk]:
        """Loop over the rows of some terms, from the `first` value on.

        Casts that may lose something take much code. So their loop is emitted only once, with
        masks, unless it stores long rows.
        """
        plans = [self.term_plans.get(t, {}) for term in terms for t in term.walk() if t.row]
        is_lossy = any(may_lose(plan) for plan in plans if "order" not in plan)
        is_wide = is_lossy and any(plan.get("lanes") == "int64" for plan in plans)
        lanes = self.lanes
        if is_wide and terms[0].operation == Operation.CAST:
            lanes = min(lanes, 8)  # With more, the registers would run out.
        is_long = self.plan.long_rows and not is_wide and terms[-1] is self.equation.target
        loop = masked_chunks if (is_lossy and not is_long) or self.equation.compact else chunks
        return loop(self.length(*terms), lanes, self.unit_chunk.unit, first)

    def array(self, term: Term, chunk: Chunk | None = None) -> Array:
        """Return an argument that is an array. Of a table, return the row of a chunk's unit."""
        array = self.arguments[term.position]
        assert isinstance(array, Array)
        if not (chunk and array.stride):
            return array
        if self.among and self.equation.arguments[term.position].is_listed:
            return array[self.among.cell(chunk.unit.minimum(self.units - 1)).get()]
        return array[chunk.unit]

    def store_row(self, target: Term, term: Term, first: IRValue | int = 0) -> None:
        """Write a term into a row, from its `first` value on."""
        for chunk in self.chunks(term, target, first=first):
            self.store(target, term, chunk)

    def _store_columns(self, target: Term, term: Term) -> None:
        """Write the same chunk of every unit's row in turn, so that shared rows are read once."""
        rows = [each for each in self.equation.terms if each.is_row_argument]
        for chunk in self.chunks(term, target):
            shared = {row: self.value(row, chunk) for row in rows if not self.array(row).stride}
            for units in self._units():
                self.unit_chunk = units
                self.store(target, term, replace(chunk, unit=units.unit, values=dict(shared)))

    def store(self, target: Term, term: Term, chunk: Chunk) -> None:
        """Write a chunk of a term into a row."""
        chunk.store(self.array(target, chunk), self.value(term, chunk))

    def value(self, term: Term, chunk: Chunk) -> IRValue:
        """Return a term's value in a chunk, emitting it on first use."""
        chunk = chunk if term.row else self.unit_chunk
        if term not in chunk.values:
            chunk.values[term] = self.compute(term, chunk)
        return chunk.values[term]

    def compute(self, term: Term, chunk: Chunk) -> IRValue:
        """Emit one term."""
        match term.operation:
            case Operation.LITERAL:
                return self.literal(term)
            case Operation.ARGUMENT if term.row:
                return self.argument(term, chunk)
            case Operation.ARGUMENT | Operation.SIGN | Operation.WHOLE | Operation.REAL:
                return self.argument(term, chunk).to(self.element)
            case Operation.SUM:
                return self.sum(term)
            case Operation.GREATEST:
                return self.greatest(term.operands[0])
            case Operation.CAST:
                return self.cast(term, self.value(term.operands[0], chunk), chunk)
            case (
                Operation.DIVIDE
                | Operation.ROOT
                | Operation.LOG2
                | Operation.EXP2
                | Operation.SIGMOID
            ):
                operands = term.operands
                if term.operation == Operation.SIGMOID:
                    operands = operands[:1]  # Its table stays in memory.
                values = (self.value(operand, chunk).to(self.element) for operand in operands)
                return self.function(term, chunk, *values)
        given = [self.value(operand, chunk) for operand in term.operands]
        return self.operate(term, given, self.lanes_of(term))

    def operate(self, term: Term, operands: list[IRValue], element: ir.Type) -> IRValue:
        """Emit an exact operation on lanes of some type."""
        numbers = [operand.to(element) for operand in operands[:2]]
        match term.operation:
            case Operation.ABSOLUTE:
                return abs(numbers[0])
            case Operation.MULTIPLY:
                return numbers[0] * numbers[1]
            case Operation.CHOOSE:
                return operands[2].choose(*self.aligned(term, *numbers))
        return ALIGNED[term.operation](*self.aligned(term, *numbers))

    def argument(self, term: Term, chunk: Chunk) -> IRValue:
        """Return an argument as it was passed."""
        passed = self.arguments[term.position]
        if isinstance(passed, IRValue):
            return passed
        return self.array(term, chunk).cell(chunk.start, chunk.lanes).get()

    def greatest(self, row: Term) -> IRValue:
        """Emit the greatest value of a row."""
        self.hoist(row)
        lowest = self.number(-(2**63) if self.element == INT64 else -math.inf)
        found = Cell.holding(lowest.spread(self.lanes))
        for chunk in self.chunks(row):
            values = self.value(row, chunk).to(self.element)
            found.set(chunk.filled(values, lowest).maximum(found.get()))
        return found.get().fold(IRValue.maximum)

    def sum(self, term: Term) -> IRValue:
        """Emit a sum."""
        total = Cell.holding(self.number(0).spread(self.unit_chunk.lanes))
        for addend in term.operands:
            self.hoist(addend.operands[0])
            if addend.row:
                self.add_row(addend, total)
            else:
                self.add(addend, total, self.value(addend.operands[0], self.unit_chunk))
        return total.get()

    def add(self, addend: Term, total: Cell, value: IRValue) -> None:
        """Add one value to a sum, and cast."""
        first, second = self.aligned(addend, total.get(), value.to(total.get().element))
        total.set(self.cast(addend, first + second, self.unit_chunk))
