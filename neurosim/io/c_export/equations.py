"""An equation's tree of terms as a C function, with a named variable for each signal."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING

from neurosim.io.c_export.integers import ATOM, Expression, Integer, binary, literal
from neurosim.numerics.equation import Equation
from neurosim.numerics.span import Span
from neurosim.numerics.terms import Term

if TYPE_CHECKING:
    from neurosim.io.c_export.program import Program

_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*"}


class Function:
    """The C function of one equation.

    Each cast is a statement of its own, so that the generators are drawn from in order.

    Attributes
    ----------
    draws : bool
        Whether it takes the model first, for its generators.
    has_rows : bool
        Whether it takes the length of its rows last.
    """

    def __init__(self, equation: Equation, program: Program) -> None:
        self.equation, self.program, self.spans = equation, program, program.analysis.spans
        self.names = list(inspect.signature(inspect.unwrap(equation)).parameters)
        self.has_rows = equation.target is not None or any(
            t.operation == "sum" for t in equation.terms
        )
        self.draws = False
        self._taken = {*self.names, "model", "length", "k"}
        self._known: dict[Term, Expression] = {}
        self._lines: list[str] = []

    def source(self) -> str:
        """Return the definition."""
        equation, result = self.equation, self.equation.result
        if equation.target is None:
            returns = "int" if equation.compares else self.program.type(result.signal)
            value = self._value(result, named=False)
            self._lines.append(f"return {value};")
        else:
            returns = "void"
            self._loop(result, f"{self.names[equation.target.value]}[k]")
        comment = inspect.cleandoc(equation.__doc__ or "").partition("\n")[0]
        head = f"static {returns} {equation.__name__}"
        return self.program.definition(comment, head, self._parameters(), self._lines)

    def _parameters(self) -> list[str]:
        parameters = [f"{self.program.name}_state *model"] * self.draws
        target = self.equation.target
        for position, argument in enumerate(self.equation.arguments):
            kind = self.program.type(argument.signal) if argument.signal else "int8_t"
            reads = argument.is_row and (target is None or target.value != position)
            parameters.append(
                f"{'const ' * reads}{kind} {'*' * argument.is_row}{self.names[position]}"
            )
        return parameters + ["int length"] * self.has_rows

    def _loop(self, term: Term, variable: str, total: Term | None = None) -> None:
        """Store a row term into `variable`, or add it to that as an addend of `total`."""
        for single in term.walk():
            if not single.row and single.operation in ("cast", "sum"):
                self._value(single)
        outer, known, self._lines = self._lines, dict(self._known), []
        value = (
            self._add(term, variable, total)
            if total is not None
            else self._value(term, named=False)
        )
        body = [f"    {line}" for line in (*self._lines, f"{variable} = {value};")]
        self._lines, self._known = [*outer, "for (int k = 0; k < length; k++) {", *body, "}"], known

    def _value(self, term: Term, named: bool = True) -> Expression:
        if term in self._known:
            return self._known[term]
        if term.operation != "cast":
            value = self._sum(term) if term.operation == "sum" else self._operate(term)
        else:
            value = self._cast(term, self._value(term.operands[0]), self.spans[term])
            if named:
                name = self._variable(term.signal)
                self._lines.append(f"const {self.program.type(term.signal)} {name} = {value};")
                value = value._replace(text=name)
        self._known[term] = value
        return value

    def _variable(self, signal: str) -> str:
        name, count = signal, 1
        while name in self._taken:
            name, count = f"{signal}_{count + 1}", count + 1
        self._taken.add(name)
        return name

    def _cast(self, term: Term, exact: Expression, span: Span) -> Expression:
        text, draws = self.program.cast(term.signal, exact)
        self.draws |= draws
        return Expression(text, span, self.program.integer(term.signal))

    def _sum(self, term: Term) -> Expression:
        name = self._variable(term.signal)
        self._lines.append(f"{self.program.type(term.signal)} {name} = 0;")
        for addend in term.operands:
            if addend.row:
                self._loop(addend, name, term)
            else:
                added = self._add(addend, name, term)
                self._lines.append(f"{name} = {added};")
        return Expression(name, self.spans[term], self.program.integer(term.signal))

    def _add(self, addend: Term, variable: str, total: Term) -> Expression:
        exact, point = self.spans[addend], self.spans[total].frac
        # The total so far, like the value added to it, lies within the span of their sum.
        excess = exact.frac - point
        so_far = Span(point, -(-exact.low >> excess), exact.high >> excess)
        first = Expression(variable, so_far, self.program.integer(total.signal)).at(exact.frac)
        second = self._value(addend.operands[0]).at(exact.frac)
        return self._cast(addend, binary(first, "+", second, exact), self.spans[total])

    def _operate(self, term: Term) -> Expression:
        span, operation = self.spans[term], term.operation
        if operation == "literal":
            return literal(span)
        if operation in ("argument", "sign", "whole"):
            kind = self.program.integer(term.signal) if term.signal else Integer(8)
            return Expression(self.names[term.value] + "[k]" * term.row, span, kind)
        if operation == "greater":
            return self._compare(term)
        if operation == "sigmoid":
            return self._look_up(term)
        operands = [self._value(operand) for operand in term.operands]
        if operation == "divide":
            shift = span.frac + operands[1].span.frac - operands[0].span.frac
            return self._call(self.program.helper("divide"), [*operands, shift], span, Integer(64))
        if operation == "choose":
            working = Integer.working(span)
            first, second = (o.at(span.frac).widened(working).bound(ATOM) for o in operands[:2])
            return Expression(f"({operands[2]} ? {first} : {second})", span, working)
        if operation != "multiply":
            operands = [operand.at(span.frac) for operand in operands]
        if operation in _OPERATORS:
            return binary(operands[0], _OPERATORS[operation], operands[1], span)
        working = Integer.working(span, *(operand.span for operand in operands))
        return self._call(self.program.helper(operation, working), operands, span, working)

    def _look_up(self, term: Term) -> Expression:
        net, table = self._value(term.operands[0]), term.operands[1]
        frac, low, high = self.program.analysis.addresses[table.signal]
        helper = self.program.helper
        helper("floor_shift", working := Integer.working(net.span))
        address = f"{helper('address', working)}({net}, {net.span.frac - frac}, {low}, {high})"
        kind = self.program.integer(table.signal)
        return Expression(f"{self.names[table.value]}[{address}]", self.spans[term], kind)

    def _compare(self, term: Term) -> Expression:
        span = self.spans[term]
        sides = [self.spans[side].at(span.frac) for side in term.operands]
        if all(side.magnitude < 2**63 for side in sides):
            operands = [self._value(side).at(span.frac) for side in term.operands]
            name = self.program.helper("exceeds", Integer.working(*sides))
            return self._call(name, operands, span, Integer(8))
        wide = []
        for side in term.operands:
            factors = side.operands if side.operation == "multiply" else (side,)
            first, second, *_ = *map(self._value, factors), 1
            shift = min(span.frac - self.spans[side].frac, 127)
            wide.append(f"{self.program.helper('wide_product')}({first}, {second}, {shift})")
        return self._call(self.program.helper("wide_exceeds"), wide, span, Integer(8))

    def _call(self, name: str, operands: list, span: Span, returns: Integer) -> Expression:
        return Expression(f"{name}({', '.join(map(str, operands))})", span, returns)
