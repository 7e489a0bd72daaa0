"""Turning an equation's tree of terms into a function, with a variable for each signal."""

import ast
import inspect
from collections.abc import Callable, Iterator
from functools import partial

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

# The operations whose operands are first shifted to the same binary point.
_ALIGNED: dict[str, Callable[..., Value]] = {
    "add": Value.__add__,
    "subtract": Value.__sub__,
    "minimum": minimum,
    "maximum": maximum,
    "greater": lambda first, second: less(second, first),
}


class Arithmetic:
    """Writes casts, and keeps the functions for casts and routines so that each is made only once.

    Attributes
    ----------
    changed : Storage or None
        If this is given, every store that changes a weight also sets this flag.
    """

    changed: Storage | None = None

    def __init__(self, memories: Memories) -> None:
        self.memories, self.analysis = memories, memories.network.datapath.spec.analysis
        self._made: dict[object, Function] = {}

    def cast(self, writer: Writer, signal: str, exact: Value, frac: int) -> Value:
        """Cast a value that has `frac` fraction bits to a signal's format, and return the code."""
        signal_format, span = self.analysis.formats[signal], Span(frac, exact.low, exact.high)
        if frac <= signal_format.point and span.within(signal_format):
            return exact << (signal_format.point - frac)
        draws = signal_format.rounding in GENERATORS and frac > signal_format.point
        drawn = [self._draw(writer, signal, signal_format.rounding)] if draws else []
        function = self.once(casts.cast_function, signal, signal_format, span, draws)
        return writer.call(function, exact, *drawn)[0]

    def once(self, make: Callable[..., Function], *arguments: object) -> Function:
        """Return ``make(*arguments)``, which is the same function for the same arguments."""
        key = make, *arguments
        if key not in self._made:
            self._made[key] = make(*arguments)
        return self._made[key]

    def _draw(self, writer: Writer, signal: str, mode: str) -> Value:
        """Advance a signal's generator, and return the random number for one rounding."""
        generator = self.memories.generator(signal)
        [advanced] = writer.call(self.once(_advance, mode), generator.read())
        writer.assign(generator, advanced)
        return writer.named("draw", generator.read() >> (32 - DRAW_BITS))


def _advance(mode: str) -> Function:
    """Return the function that gives the next state of a stochastic mode's generator."""
    generator = GENERATORS[mode]
    comment = f"Advance a random number generator for stochastic rounding: {generator.recipe}."
    writer = Writer(Function(f"next_{generator.name}", comment))
    state = writer.parameter("state", 0, 2**32 - 1)
    state = generator.step(state, lambda a, b: writer.named("mixed", bitwise("bit_xor", a, b)))
    return writer.returning(state, "state")


def summary(function: Callable[..., object]) -> str:
    """Return a function's comment: its docstring's first paragraph, or an equation's code."""
    if text := inspect.cleandoc(function.__doc__ or ""):
        return " ".join(text.partition("\n\n")[0].split())
    source = isinstance(function, Equation) and source_of(inspect.unwrap(function))
    return "; ".join(map(ast.unparse, source.tree.body)) if source else f"{function.__name__}."


class Expansion:
    """Writes the body of one equation's function.

    Each cast is a statement of its own, so that the generators advance in the simulator's order.

    Parameters
    ----------
    equation : Equation
    arithmetic : Arithmetic
    writer : Writer
    rows : dict of int to (Storage, Value)
        For the position of each argument that is a row, its parameter and its length.
    singles : dict of int to Value
        For the position of each argument that is a single number, its value.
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
        self._k = constant(0)  # The counter of the loop over a row that is being written.

    def write(self) -> None:
        """Write the statements that return the equation's result, or store it in its row."""
        result, target = self.equation.result, self.equation.target
        if target is None:
            self.writer.returning(self._derive(result), result.signal or "holds", result.signal)
            return
        (row, length), changed = self.rows[target.position], self.arithmetic.changed
        weights = [table.signal for table in self.arithmetic.memories.network.tables()]

        def store() -> None:
            new = self._derive(result)
            if changed and result.signal in weights:
                new = self.writer.named("new", new, result.signal)
                with self.writer.when(negated(equal(new, row.read(self._k)))):
                    self.writer.assign(changed, 1)
            self.writer.assign(row, self._k, new)

        self._loop_over(result, store, length)

    def _loop_over(
        self,
        term: Term,
        turn: Callable[[], None],
        length: Value | None = None,
        is_independent: bool = True,
    ) -> None:
        """Write a loop over the elements of a term, and call `turn` to write the loop's body.

        Whatever is the same for every element is computed once, before the loop.
        """
        for part in _row_terms(term):
            for single in (operand for operand in part.operands if not operand.row):
                self._value(single)
            if part.operation == "argument":
                own = self.rows[part.position][1]
                length = own if length is None else minimum(length, own)
        if not term.row:
            self._value(term)
        known = dict(self._known)
        with self.writer.count("k", length or 1, "row" if is_independent else "") as self._k:
            turn()
        self._known = known

    def _value(self, term: Term) -> Value:
        """Return a term's value. A cast, or a term that is used twice, gets a variable."""
        if term not in self._known:
            value = self._derive(term)
            shared = sum(each.operands.count(term) for each in self.equation.terms) > 1
            if term.operation == "cast" or (shared and value.kind not in ("load", "variable")):
                value = self.writer.named(term.signal or term.operation, value, term.signal)
            self._known[term] = value
        return self._known[term]

    def _derive(self, term: Term) -> Value:
        """Return the expression for a term, with the range that the analysis found for it."""
        if term in self._known:
            return self._known[term]
        _, low, high = self.spans[term]
        if term.operation == "divide":  # Its sticky bit may lie just beyond the span.
            low, high = low - 1, high + 1
        return self._operate(term).within(low, high)

    def _at(self, term: Term, frac: int) -> Value:
        """Return a term's value, shifted to have `frac` fraction bits."""
        return self._value(term) << (frac - self.spans[term].frac)

    def _operate(self, term: Term) -> Value:
        """Return the expression that applies a term's operation to its operands."""
        span, operation, operands = self.spans[term], term.operation, term.operands
        match operation:
            case "literal":
                return constant(span.low)
            case "argument" if term.row:
                return self.rows[term.position][0].read(self._k)
            case "argument" | "sign" | "whole":
                return self.singles[term.position]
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
        """Write a running sum, which is cast after each addition unless that can lose nothing."""
        signal_format = self.arithmetic.analysis.formats[term.signal]
        reach = Span.union(
            [
                Span(signal_format.point, 0, 0),
                *(self.spans[a].cast(signal_format) for a in term.operands),
            ]
        )
        total = Storage(term.signal, reach.low, reach.high, term.signal)
        self.writer.assign(total, 0)

        def add(addend: Term, is_exact: bool) -> None:
            exact = self.spans[addend]
            added = self._at(addend.operands[0], exact.frac)
            if is_exact and addend.row:
                self.writer.emit("add", added, to=[total])
                return
            # The total so far, like what is added to it, lies within the span of their sum.
            excess = exact.frac - signal_format.point
            so_far = total.read().within(-(-exact.low >> excess), exact.high >> excess) << excess
            exact_sum = (so_far + added).within(exact.low, exact.high)
            cast = self.arithmetic.cast(self.writer, term.signal, exact_sum, exact.frac)
            self.writer.assign(total, cast)

        for addend in term.operands:
            is_exact = self.spans[addend].frac == signal_format.point and self.spans[addend].within(
                signal_format
            )
            if addend.row:
                self._loop_over(addend, partial(add, addend, is_exact), is_independent=is_exact)
            else:
                add(addend, is_exact)
        return total.read()

    def _greatest(self, row: Term) -> Value:
        """Write a loop that finds the greatest element of a row."""
        _, low, high = self.spans[row]
        best = self.writer.variable("greatest", low, high, low)

        def compare() -> None:
            self.writer.assign(best, maximum(best.read(), self._value(row)))

        self._loop_over(row, compare, is_independent=False)
        return best.read()

    def _look_up(self, net: Term, table: Term) -> Value:
        """Return the entry of a sigmoid's table that is nearest to a unit's net input."""
        frac, low, high = self.arithmetic.analysis.addresses[table.signal]
        drop = self.spans[net].frac - frac
        nearest = casts.rounded(self.writer, self._value(net), drop, "nearest_up")
        address = self.writer.named("address", minimum(maximum(nearest, low), high) - low)
        return self.rows[table.position][0].read(address)

    def _routine(self, term: Term) -> Value:
        """Write a call of the routine for a quotient, a root, a logarithm or a power."""
        once, table, span = self.arithmetic.once, self.arithmetic.memories.table, self.spans[term]
        spans = [self.spans[operand] for operand in term.operands]
        if term.operation == "log2":
            function = once(routines.log2, *spans, table("logarithms", LOGARITHMS))
        elif term.operation == "exp2":
            function = once(routines.exp2, span, *spans, table("powers", POWERS))
        elif term.operation == "root":
            function = once(routines.root, span, *spans)
        else:
            function = once(routines.divide, span, *spans)
        return self.writer.call(function, *map(self._value, term.operands))[0]


def _row_terms(term: Term) -> Iterator[Term]:
    """Yield the terms that are computed for each element of a row."""
    if term.row:
        # The second operand of a sigmoid is its table, which is not read element by element.
        operands = term.operands[:1] if term.operation == "sigmoid" else term.operands
        for operand in operands:
            yield from _row_terms(operand)
        yield term
