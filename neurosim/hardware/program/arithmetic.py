"""An equation's tree of terms as a function, with a named variable for each signal."""

import ast
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from neurosim.equations.equation import Equation
from neurosim.equations.lookup import LOGARITHMS, POWERS
from neurosim.equations.span import Span
from neurosim.equations.terms import INEXACT, Term
from neurosim.formats.generators import DRAW_BITS, GENERATORS
from neurosim.hardware.program import casts, routines
from neurosim.hardware.program.memories import Memories
from neurosim.hardware.program.statements import Function, Storage, Writer
from neurosim.hardware.program.values import (
    Value,
    bitwise,
    constant,
    equal,
    less,
    maximum,
    minimum,
    negated,
    select,
)
from neurosim.parts.source import source_of

_ALIGNED: dict[str, Callable[..., Value]] = {
    "add": Value.__add__,
    "subtract": Value.__sub__,
    "minimum": minimum,
    "maximum": maximum,
    "greater": lambda first, second: less(second, first),
}


class Arithmetic:
    """The casts and routines of a datapath, each made once.

    Attributes
    ----------
    changed : Storage or None
        A flag to set whenever a store changes a weight.
    """

    changed: Storage | None = None

    def __init__(self, memories: Memories) -> None:
        self.memories, self.analysis = memories, memories.network.datapath.spec.analysis
        self._made: dict[Any, Function] = {}

    def cast(self, writer: Writer, signal: str, exact: Value, frac: int) -> Value:
        """Return a value with so many fraction bits as a code of a signal."""
        form, span = self.analysis.formats[signal], Span(frac, exact.low, exact.high)
        if frac <= form.point and span.within(form):
            return exact << form.point - frac
        draws = form.rounding in GENERATORS and frac > form.point
        drawn = [self._draw(writer, signal, form.rounding)] if draws else []
        function = self.once(casts.cast_function, signal, form, span, draws)
        return writer.call(function, exact, *drawn)[0]

    def once(self, make: Callable[..., Function], *arguments: Any) -> Function:
        """Return the function that `make` gives for some arguments."""
        if (key := (make, *arguments)) not in self._made:
            self._made[key] = make(*arguments)
        return self._made[key]

    def _draw(self, writer: Writer, signal: str, mode: str) -> Value:
        generator = self.memories.generator(signal)
        writer.assign(generator, writer.call(self.once(_advance, mode), generator.read())[0])
        return writer.named("draw", generator.read() >> 32 - DRAW_BITS)


def _advance(mode: str) -> Function:
    generator = GENERATORS[mode]
    writer = Writer(
        Function(f"next_{generator.name}", f"A step of a generator: {generator.recipe}.")
    )
    state = writer.parameter("state", 0, 2**32 - 1)
    state = generator.step(state, lambda a, b: writer.named("mixed", bitwise("bit_xor", a, b)))
    return writer.returning(state, "state")


def summary(function: Any) -> str:
    """Return the first paragraph of a docstring; for a bare equation, its code."""
    if text := inspect.cleandoc(function.__doc__ or ""):
        return " ".join(text.partition("\n\n")[0].split())
    source = isinstance(function, Equation) and source_of(inspect.unwrap(function))
    return "; ".join(map(ast.unparse, source.tree.body)) if source else f"{function.__name__}."


class Expansion:
    """Writes the body of one equation's function.

    Each cast is a statement of its own, so that the generators are drawn from in order.

    Parameters
    ----------
    equation : Equation
    arithmetic : Arithmetic
    writer : Writer
    rows : dict of int to (Storage, Value)
        The parameter for each position that takes a row, and its length.
    singles : dict of int to Value
        Those for the other positions.
    """

    def __init__(
        self,
        equation: Equation,
        arithmetic: Arithmetic,
        writer: Writer,
        rows: dict[int, tuple[Storage, Value]],
        singles: dict[int, Value],
    ) -> None:
        self.equation, self.arithmetic, self.writer = equation, arithmetic, writer
        self.rows, self.singles, self.spans = rows, singles, arithmetic.analysis.spans
        self._known: dict[Term, Value] = {}
        self._k = constant(0)

    def write(self) -> None:
        """Store the row, or return the value."""
        result, target = self.equation.result, self.equation.target
        if target is None:
            self.writer.returning(self._derive(result), result.signal or "holds", result.signal)
            return
        (row, length), changed = self.rows[target.value], self.arithmetic.changed
        weights = [table.signal for table in self.arithmetic.memories.network.tables()]

        def store() -> None:
            new = self._derive(result)
            if changed and result.signal in weights:
                new = self.writer.named("new", new, result.signal)
                with self.writer.into(
                    self.writer.emit("if", negated(equal(new, row.read(self._k)))).body
                ):
                    self.writer.assign(changed, 1)
            self.writer.assign(row, self._k, new)

        self._along(result, store, length)

    def _along(
        self, term: Term, turn: Callable[[], Any], length: Value | None = None, free: bool = True
    ) -> None:
        """Write a loop over a term's rows, after all that is the same for each element."""
        for part in _row_terms(term):
            for single in (operand for operand in part.operands if not operand.row):
                self._value(single)
            if part.operation == "argument":
                own = self.rows[part.value][1]
                length = own if length is None else minimum(length, own)
        if not term.row:
            self._value(term)
        known = dict(self._known)
        with self.writer.count("k", length or 1, "row" * free) as self._k:
            turn()
        self._known = known

    def _value(self, term: Term) -> Value:
        if term not in self._known:
            value = self._derive(term)
            shared = sum(each.operands.count(term) for each in self.equation.terms) > 1
            if term.operation == "cast" or (shared and value.kind not in ("load", "variable")):
                value = self.writer.named(term.signal or term.operation, value, term.signal)
            self._known[term] = value
        return self._known[term]

    def _derive(self, term: Term) -> Value:
        if term in self._known:
            return self._known[term]
        _, low, high = self.spans[term]
        if term.operation == "divide":  # Its sticky bit may lie just beyond the span.
            low, high = low - 1, high + 1
        return self._operate(term).within(low, high)

    def _at(self, term: Term, frac: int) -> Value:
        return self._value(term) << frac - self.spans[term].frac

    def _operate(self, term: Term) -> Value:
        span, operation, operands = self.spans[term], term.operation, term.operands
        match operation:
            case "literal":
                return constant(span.low)
            case "argument" if term.row:
                return self.rows[term.value][0].read(self._k)
            case "argument" | "sign" | "whole":
                return self.singles[term.value]
            case "cast":
                exact, frac = self._value(operands[0]), self.spans[operands[0]].frac
                return self.arithmetic.cast(self.writer, term.signal, exact, frac)
            case "sum":
                return self._sum(term)
            case "greatest":
                return self._greatest(operands[0])
            case "sigmoid":
                return self._look_up(*operands)
            case "multiply":
                return self._value(operands[0]) * self._value(operands[1])
            case "absolute":
                return abs(self._value(operands[0]))
            case "choose":
                options = [self._at(option, span.frac) for option in operands[:2]]
                return select(self._value(operands[2]), *options)
            case _ if operation in (*INEXACT, "log2"):
                return self._routine(term)
        return _ALIGNED[operation](*(self._at(operand, span.frac) for operand in operands))

    def _sum(self, term: Term) -> Value:
        form = self.arithmetic.analysis.formats[term.signal]
        reach = Span.union(
            [Span(form.point, 0, 0), *(self.spans[a].cast(form) for a in term.operands)]
        )
        self.writer.assign(total := Storage(term.signal, *reach[1:], term.signal), 0)

        def add(addend: Term, is_exact: bool) -> None:
            exact = self.spans[addend]
            added = self._at(addend.operands[0], exact.frac)
            if is_exact and addend.row:
                self.writer.emit("add", added, to=[total])
                return
            # The total so far, like what is added to it, lies within the span of their sum.
            excess = exact.frac - form.point
            so_far = total.read().within(-(-exact.low >> excess), exact.high >> excess) << excess
            exact_sum = (so_far + added).within(exact.low, exact.high)
            cast = self.arithmetic.cast(self.writer, term.signal, exact_sum, exact.frac)
            self.writer.assign(total, cast)

        for addend in term.operands:
            is_exact = self.spans[addend].frac == form.point and self.spans[addend].within(form)
            if addend.row:
                self._along(addend, partial(add, addend, is_exact), free=is_exact)
            else:
                add(addend, is_exact)
        return total.read()

    def _greatest(self, row: Term) -> Value:
        _, low, high = self.spans[row]
        best = self.writer.variable("greatest", low, high, low)

        def compare() -> None:
            self.writer.assign(best, maximum(best.read(), self._value(row)))

        self._along(row, compare, free=False)
        return best.read()

    def _look_up(self, net: Term, table: Term) -> Value:
        frac, low, high = self.arithmetic.analysis.addresses[table.signal]
        drop = self.spans[net].frac - frac
        nearest = casts.rounded(self.writer, self._value(net), drop, "nearest_up")
        address = self.writer.named("address", minimum(maximum(nearest, low), high) - low)
        return self.rows[table.value][0].read(address)

    def _routine(self, term: Term) -> Value:
        once, table, span = self.arithmetic.once, self.arithmetic.memories.table, self.spans[term]
        spans = [self.spans[operand] for operand in term.operands]
        if term.operation == "log2":
            function = once(routines.log2, *spans, table("logarithms", LOGARITHMS))
        elif term.operation == "exp2":
            function = once(routines.exp2, span, *spans, table("powers", POWERS))
        else:
            function = once(
                routines.root if term.operation == "root" else routines.divide, span, *spans
            )
        return self.writer.call(function, *map(self._value, term.operands))[0]


def _row_terms(term: Term) -> Iterator[Term]:
    """Yield the terms that are computed for each element of a row."""
    if term.row:
        for operand in term.operands[: 1 if term.operation == "sigmoid" else None]:
            yield from _row_terms(operand)
        yield term
