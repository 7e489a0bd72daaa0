"""C's integer types, and expressions on them that cannot overflow.

Values are stored in the narrowest type that holds them. Arithmetic is signed, in 32 bits where
range analysis allows and else in 64, so that nothing depends on the width of ``int``.
"""

from __future__ import annotations

from typing import NamedTuple

from neurosim.numerics.fixed import Fixed
from neurosim.numerics.span import Span

SUM, PRODUCT, ATOM = range(3)  # How tightly an expression binds.


class Integer(NamedTuple):
    """One of the types of ``stdint.h``."""

    bits: int
    signed: bool = True

    @classmethod
    def holding(cls, low: int, high: int) -> Integer:
        """Return the narrowest type for a range."""
        needed = Span(0, low, high).bits
        return cls(next(bits for bits in (8, 16, 32, 64) if bits >= needed), low < 0)

    @classmethod
    def of(cls, form: Fixed) -> Integer:
        """Return the narrowest type for a format's codes."""
        return cls.holding(form.min_code, form.max_code)

    @classmethod
    def working(cls, *spans: Span) -> Integer:
        """Return the type in which to compute with some spans."""
        return cls(32 if all(span.magnitude < 2**31 for span in spans) else 64)

    @property
    def low(self) -> int:
        """The least value."""
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        """The greatest value."""
        return (1 << self.bits - self.signed) - 1

    def __str__(self) -> str:
        return f"{'' if self.signed else 'u'}int{self.bits}_t"


class Expression(NamedTuple):
    """C text, with the codes that it can have and its type; a literal has none."""

    text: str
    span: Span
    type: Integer | None
    binding: int = ATOM

    def __str__(self) -> str:
        return self.text

    def bound(self, binding: int) -> str:
        """Return the text, in brackets unless it binds at least so tightly."""
        return self.text if self.binding >= binding else f"({self.text})"

    def is_wide(self, working: Integer) -> bool:
        """Whether arithmetic on it is signed, and at least as wide as `working`."""
        return self.type is not None and self.type.signed and self.type.bits >= working.bits

    def widened(self, working: Integer) -> Expression:
        """Return it cast to `working`, unless it is that wide already."""
        if self.is_wide(working):
            return self
        return Expression(f"({working}){self.bound(ATOM)}", self.span, working)

    def at(self, frac: int) -> Expression:
        """Return it at a finer binary point. It multiplies, as C cannot shift negative values."""
        span, factor = self.span.at(frac), 1 << frac - self.span.frac
        if factor == 1 or not span.magnitude:
            return self._replace(span=span)
        if self.type is None:
            return literal(span)
        return binary(self, "*", literal(Span(0, factor, factor)), span)


def literal(span: Span) -> Expression:
    """Return the one code of a span."""
    return Expression(str(span.low), span, None)


def binary(first: Expression, operator: str, second: Expression, span: Span) -> Expression:
    """Return a sum, difference or product, computed in a type that holds its `span`."""
    working = Integer.working(first.span, second.span, span)
    first, second = (
        side.widened(working) if side.type and side.type.bits >= working.bits else side
        for side in (first, second)
    )
    if not (first.is_wide(working) or second.is_wide(working)):
        first = first.widened(working)
    widest = max(side.type for side in (first, second) if side.type and side.type.signed)
    binding = PRODUCT if operator == "*" else SUM
    text = f"{first.bound(binding)} {operator} {second.bound(binding + 1)}"
    return Expression(text, span, widest, binding)
