"""The notation in which parts write their arithmetic.

Nothing is computed here. An operator on terms returns a new `Term` that records the operation, so
an expression becomes a tree. Range analysis, the code generator, the interpreter and the export
each read that tree. Operators are exact, and only the call of a `Signal` casts.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Literal, NoReturn


class Operation(StrEnum):
    """What a `Term` does. Each member equals its name in lower case."""

    # The leaves of a tree.
    ARGUMENT = auto()  # An argument that holds the codes of a signal.
    REAL = auto()  # An argument that holds float64 values.
    SIGN = auto()  # An argument that is -1, 0 or +1.
    WHOLE = auto()  # An argument that is a whole number, such as a count.
    LITERAL = auto()  # A number that is written in the equation.

    # Operations that lose nothing.
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    ABSOLUTE = auto()
    MINIMUM = auto()
    MAXIMUM = auto()
    GREATER = auto()
    CHOOSE = auto()  # Its operands are the two choices, and then the condition.
    GREATEST = auto()  # The greatest value of a row.

    # Functions, which fixed point takes bit by bit or from a table.
    DIVIDE = auto()
    ROOT = auto()
    LOG2 = auto()
    EXP2 = auto()
    SIGMOID = auto()  # Its operands are the sum, and then the table.

    # Operations that put a value into a signal's format.
    CAST = auto()
    SUM = auto()  # Its operands are addends.
    ADDEND = auto()  # A value or a row that is added to a sum, with a cast after each addition.


INEXACT = (Operation.DIVIDE, Operation.ROOT, Operation.EXP2)
"""The operations whose results may have endless bits, as 1/3 has.

They are computed to just as many bits as the cast that follows them needs.
"""


@dataclass(eq=False)
class Term:
    """A node in the tree of an equation. It stands for one exact value, or for a row of them.

    Attributes
    ----------
    operation : Operation
        What the term does with its operands.
    operands : tuple of Term
        The terms from which it is computed.
    signal : str
        The signal that an argument holds, or to which a cast, a sum or an addend casts.
    row : bool
        Whether the term has a value for each element of a row.
    position : int
        For any kind of argument, its place among the arguments of the equation.
    most : int
        For a whole-number argument, its greatest value.
    number : float
        For a literal, its value.
    stored : Term or None
        For a row argument ``w``, the term that ``w[:] = ...`` assigned to it.
    """

    operation: Operation
    operands: tuple[Term, ...] = ()
    signal: str = ""
    row: bool = False
    position: int = -1
    most: int = 0
    number: float = 0
    stored: Term | None = None

    def __add__(self, other: Term | float) -> Term:
        return apply(Operation.ADD, self, other)

    def __radd__(self, other: float) -> Term:
        return apply(Operation.ADD, other, self)

    def __sub__(self, other: Term | float) -> Term:
        return apply(Operation.SUBTRACT, self, other)

    def __rsub__(self, other: float) -> Term:
        return apply(Operation.SUBTRACT, other, self)

    def __mul__(self, other: Term | float) -> Term:
        return apply(Operation.MULTIPLY, self, other)

    def __rmul__(self, other: float) -> Term:
        return apply(Operation.MULTIPLY, other, self)

    def __truediv__(self, other: Term | float) -> Term:
        return apply(Operation.DIVIDE, self, other)

    def __rtruediv__(self, other: float) -> Term:
        return apply(Operation.DIVIDE, other, self)

    def __neg__(self) -> Term:
        return apply(Operation.MULTIPLY, -1, self)

    def __abs__(self) -> Term:
        return apply(Operation.ABSOLUTE, self)

    def __gt__(self, other: Term | float) -> Term:
        return apply(Operation.GREATER, self, other)

    def __lt__(self, other: Term | float) -> Term:
        return apply(Operation.GREATER, other, self)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "an equation cannot branch on a value, because it runs only once, to record its "
            "arithmetic: use choose(), or decide in the part that calls the equation"
        )

    def __setitem__(self, index: slice, term: Term) -> None:
        if index != slice(None) or not self.is_row_argument:
            raise TypeError("an equation can only assign to a whole row argument, as in w[:] = ...")
        if term.operation != Operation.CAST or term.signal != self.signal:
            raise TypeError(
                f"a value that is stored in a row of {self.signal} must be cast to that signal, "
                f"as in w[:] = {self.signal}(...)"
            )
        self.stored = term

    def walk(self) -> Iterator[Term]:
        """Yield the operands of this term at any depth, and then the term itself."""
        for operand in self.operands:
            yield from operand.walk()
        yield self

    @property
    def is_row_argument(self) -> bool:
        """Whether the term is an argument that holds a row of a signal's codes."""
        return self.row and self.operation == Operation.ARGUMENT

    @property
    def inexact(self) -> bool:
        """Whether the value depends on an `INEXACT` operation that has not been cast yet."""
        if self.signal:
            return False
        return self.operation in INEXACT or any(operand.inexact for operand in self.operands)


def apply(operation: Operation, *operands: Term | float, signal: str = "") -> Term:
    """Make the term for an operation. A plain number among the operands becomes a literal."""
    terms = tuple(
        operand if isinstance(operand, Term) else Term(Operation.LITERAL, number=operand)
        for operand in operands
    )
    return Term(operation, terms, signal, row=any(term.row for term in terms))


def minimum(first: Term | float, second: Term | float) -> Term:
    """Return the lesser of two terms."""
    return apply(Operation.MINIMUM, first, second)


def maximum(first: Term | float, second: Term | float) -> Term:
    """Return the greater of two terms."""
    return apply(Operation.MAXIMUM, first, second)


def choose(condition: Term, if_true: Term | float, if_false: Term | float) -> Term:
    """Return `if_true` where a comparison holds, and `if_false` elsewhere. Both are computed."""
    return apply(Operation.CHOOSE, if_true, if_false, condition)


def greatest(row: Term) -> Term:
    """Return the greatest value of a row."""
    return Term(Operation.GREATEST, (row,))


def root(square: Term) -> Term:
    """Return the square root, or zero for a negative value."""
    return apply(Operation.ROOT, square)


def log2(positive: Term) -> Term:
    """Return the binary logarithm. Fixed point finds the leading one bit, and reads a table."""
    return apply(Operation.LOG2, positive)


def exp2(power: Term) -> Term:
    """Return ``2 ** min(power, 0)``. Fixed point reads a table, and shifts the entry."""
    return apply(Operation.EXP2, minimum(power, 0))


def sigmoid(net: Term, table: Term) -> Term:
    """Return ``1 / (1 + exp(-net))``. Fixed point reads the nearest entry of a `SigmoidTable`."""
    return Term(Operation.SIGMOID, (net, table), row=net.row)


@dataclass(frozen=True)
class Argument:
    """The declaration of what an equation takes in one position.

    Attributes
    ----------
    kind : str
        "code" for the values of a signal. The other kinds are `REAL`, `SIGN` and `whole`.
    signal : str
        For the kind "code", the name of the signal.
    is_row : bool
        Whether the equation sees a row of values, and not a single value.
    most : int
        For the kind "whole", the greatest value.
    per_unit : bool
        Whether a call passes a value or a row for each unit of a layer.
    is_listed : bool
        Whether only the units that the call lists in ``among=`` are taken.
    """

    kind: Literal["code", "real", "sign", "whole"]
    signal: str = ""
    is_row: bool = False
    most: int = 0
    per_unit: bool = False
    is_listed: bool = False

    @property
    def row(self) -> Argument:
        """The argument that is a row of such values."""
        return replace(self, is_row=True)

    @property
    def each(self) -> Argument:
        """The argument that has such a value or row for each unit of a layer."""
        return replace(self, per_unit=True)

    @property
    def listed(self) -> Argument:
        """The argument that is like `each`, but is read only for the units in ``among=``."""
        return replace(self, per_unit=True, is_listed=True)

    def as_term(self, position: int) -> Term:
        """Return the leaf that stands for this argument in the tree of an equation."""
        operation = Operation.ARGUMENT if self.kind == "code" else Operation(self.kind)
        return Term(operation, (), self.signal, self.is_row, position=position, most=self.most)


REAL = Argument("real")
"""An argument that is a float64 from outside the datapath. The equation must cast it first."""
SIGN = Argument("sign")
"""An argument that is the integer -1, 0 or +1."""


def whole(most: int) -> Argument:
    """Declare an argument that is an integer from 0 to `most`, such as a count."""
    return Argument("whole", most=most)


@dataclass(frozen=True)
class Signal:
    """A named value in a learner's arithmetic, to which ``precision=`` gives a format.

    In hardware, a signal is a wire or a register. Inside an equation, ``signal(v)`` is the exact
    value ``v`` cast to the signal's format.

    Parameters
    ----------
    name : str
        The name of the signal in ``precision=`` and in ``signals_``.
    """

    name: str

    def __call__(self, term: Term) -> Term:
        """Cast a term to this signal."""
        return apply(Operation.CAST, term, signal=self.name)

    def sum(self, *terms: Term) -> Term:
        """Add up rows and single terms in order, casting to this signal after every addition."""
        addends = tuple(apply(Operation.ADDEND, term, signal=self.name) for term in terms)
        return Term(Operation.SUM, addends, self.name)

    @property
    def row(self) -> Argument:
        """The argument of an equation that is a row of this signal's values."""
        return Argument("code", self.name, is_row=True)

    @property
    def each(self) -> Argument:
        """The argument of an equation that has a value of this signal for each unit of a layer."""
        return Argument("code", self.name, per_unit=True)
