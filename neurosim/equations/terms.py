"""The notation in which parts write their arithmetic.

Operators on terms are exact, and calling a `Signal` casts. Nothing is computed here: a term is a
tree, which range analysis, the code generator and the interpreter each read in their own way.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NoReturn

INEXACT = ("divide", "root", "exp2")
"""The operations whose results have no last bit, so that the cast they lead to must end them."""


@dataclass(eq=False)
class Term:
    """An exact value, or a row of them, inside an equation."""

    operation: str
    operands: tuple[Term, ...] = ()
    signal: str = ""
    value: Any = None  # An argument's position, or a literal's number.
    row: bool = False
    stored: Term | None = None  # What `row[:] = ...` assigned.
    most: int = 0  # The greatest value of a whole-number argument.

    def __add__(self, other: Term | float) -> Term:
        return apply("add", self, other)

    def __radd__(self, other: float) -> Term:
        return apply("add", other, self)

    def __sub__(self, other: Term | float) -> Term:
        return apply("subtract", self, other)

    def __rsub__(self, other: float) -> Term:
        return apply("subtract", other, self)

    def __mul__(self, other: Term | float) -> Term:
        return apply("multiply", self, other)

    def __rmul__(self, other: float) -> Term:
        return apply("multiply", other, self)

    def __truediv__(self, other: Term | float) -> Term:
        return apply("divide", self, other)

    def __rtruediv__(self, other: float) -> Term:
        return apply("divide", other, self)

    def __neg__(self) -> Term:
        return apply("multiply", -1, self)

    def __abs__(self) -> Term:
        return apply("absolute", self)

    def __gt__(self, other: Term | float) -> Term:
        return apply("greater", self, other)

    def __lt__(self, other: Term | float) -> Term:
        return apply("greater", other, self)

    def __bool__(self) -> NoReturn:
        raise TypeError("an equation cannot branch: decide in the part that calls it")

    def __setitem__(self, index: slice, term: Term) -> None:
        if index != slice(None) or not (self.operation == "argument" and self.row):
            raise TypeError("only a whole row argument can be assigned, as in w[:] = ...")
        if term.operation != "cast" or term.signal != self.signal:
            raise TypeError(f"what is stored in this row must be cast to {self.signal}")
        self.stored = term

    def walk(self) -> Iterator[Term]:
        """Yield the operands of this term at any depth, then the term itself."""
        for operand in self.operands:
            yield from operand.walk()
        yield self

    @property
    def inexact(self) -> bool:
        """Whether the value rests on a quotient or the like that has not been cast yet."""
        if self.signal:
            return False
        return self.operation in INEXACT or any(operand.inexact for operand in self.operands)


def apply(operation: str, *operands: Term | float, signal: str = "", value: Any = None) -> Term:
    """Make the term for an operation; a plain number becomes an exact literal."""
    terms = tuple(t if isinstance(t, Term) else Term("literal", value=t) for t in operands)
    return Term(operation, terms, signal, value, row=any(term.row for term in terms))


def minimum(first: Term | float, second: Term | float) -> Term:
    """Return the lesser of two terms."""
    return apply("minimum", first, second)


def maximum(first: Term | float, second: Term | float) -> Term:
    """Return the greater of two terms."""
    return apply("maximum", first, second)


def choose(condition: Term, if_true: Term | float, if_false: Term | float) -> Term:
    """Return one of two terms, as a comparison decides. Both are computed."""
    return apply("choose", if_true, if_false, condition)


def greatest(row: Term) -> Term:
    """Return the greatest value of a row."""
    return Term("greatest", (row,))


def root(square: Term) -> Term:
    """Return the square root, or zero for a negative value."""
    return apply("root", square)


def log2(positive: Term) -> Term:
    """Return the binary logarithm: in fixed point, from the leading one and a table."""
    return apply("log2", positive)


def exp2(power: Term) -> Term:
    """Return two to a power of at most zero: in fixed point, from a table and a shift."""
    return apply("exp2", minimum(power, 0))


def sigmoid(net: Term, table: Term) -> Term:
    """Return ``1 / (1 + exp(-net))``: in fixed point, the nearest entry of a `SigmoidTable`."""
    return Term("sigmoid", (net, table), row=net.row)


@dataclass(frozen=True)
class Argument:
    """What an equation takes in one position."""

    kind: str  # "code" of a signal, "real", "sign" or "whole"
    signal: str = ""
    is_row: bool = False
    most: int = 0
    per_unit: bool = False
    is_listed: bool = False

    @property
    def row(self) -> Argument:
        """The same, as a one-dimensional array."""
        return replace(self, is_row=True)

    @property
    def each(self) -> Argument:
        """The same for each unit of a layer, as an array of one more dimension."""
        return replace(self, per_unit=True)

    @property
    def listed(self) -> Argument:
        """The same for the units of a layer that a call lists, with ``among=``."""
        return replace(self, per_unit=True, is_listed=True)


REAL = Argument("real")
"""A float64 from outside the datapath, which must be cast at once."""
SIGN = Argument("sign")
"""The integer -1, 0 or +1."""


def whole(most: int) -> Argument:
    """Return the argument that is an integer from 0 to `most`, such as a count."""
    return Argument("whole", most=most)


@dataclass(frozen=True)
class Signal:
    """A named wire or register, to which ``precision=`` gives a format.

    Inside an equation, ``signal(v)`` is the exact value ``v`` cast to that format.

    Parameters
    ----------
    name : str
        The name under which ``precision=`` and ``signals_`` know it.
    """

    name: str

    def __call__(self, term: Term) -> Term:
        """Cast a term to this signal."""
        return apply("cast", term, signal=self.name)

    def sum(self, *terms: Term) -> Term:
        """Add up rows and single terms in order, casting to this signal after every addition."""
        addends = tuple(apply("addend", term, signal=self.name) for term in terms)
        return Term("sum", addends, self.name)

    @property
    def row(self) -> Argument:
        """A row of this signal's values, as an equation's argument."""
        return Argument("code", self.name, is_row=True)

    @property
    def each(self) -> Argument:
        """A value of this signal for each unit of a layer, as an equation's argument."""
        return Argument("code", self.name, per_unit=True)
