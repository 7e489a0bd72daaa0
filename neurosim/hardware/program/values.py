"""Expressions on exact whole numbers, each with the range of values that it can take.

The functions and operators here simplify as they build. For example, a comparison that the ranges
already decide becomes a constant. A *flag* is a value that is either 0 or 1.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, eq=False)
class Value:
    """An expression, whose result always lies between `low` and `high`.

    Attributes
    ----------
    kind : str
        The name of an operation, such as ``add``. Or it is ``constant``, ``variable``, ``call``,
        ``load`` for one element of an array, or ``row`` for an array that is passed to a function.
    operands : tuple of Value
        The operands or arguments. For a load they are the element's indices, and for a row the
        indices of its first element.
    low, high : int
        The least and the greatest possible result.
    detail
        What else the kind needs: the count of a shift, the divisor, the `Named` of a constant, the
        `Storage` that is read, or the `Function` that is called.
    """

    kind: str
    operands: tuple[Value, ...]
    low: int
    high: int
    detail: Any = None

    @property
    def is_constant(self) -> bool:
        """Whether the value is known at the time of the export."""
        return self.kind == "constant"

    @property
    def is_flag(self) -> bool:
        """Whether the value can only be 0 or 1."""
        return self.low >= 0 and self.high <= 1

    @property
    def magnitude(self) -> int:
        """The greatest absolute value that the result can have."""
        return max(-self.low, self.high)

    def walk(self) -> Iterator[Value]:
        """Yield this value, and then its operands at any depth."""
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def within(self, low: int, high: int) -> Value:
        """Return this value with its range narrowed, for a caller who knows tighter bounds."""
        low, high = max(low, self.low), min(high, self.high)
        if low > high or (low, high) == (self.low, self.high):
            return self
        return constant(low) if low == high else replace(self, low=low, high=high)

    def __add__(self, other: Value | int) -> Value:
        other = as_value(other)
        if _is_always(self, 0):
            return other
        if _is_always(other, 0):
            return self
        if other.is_constant and other.low < 0 and not other.detail:
            return self - constant(-other.low)
        return make("add", (self, other), self.low + other.low, self.high + other.high)

    def __sub__(self, other: Value | int) -> Value:
        other = as_value(other)
        if other.is_constant and other.low < 0:
            return self + -other.low
        ends = self.low - other.high, self.high - other.low
        return self if _is_always(other, 0) else make("subtract", (self, other), *ends)

    def __neg__(self) -> Value:
        return constant(0) - self

    def __mul__(self, other: Value | int) -> Value:
        other = as_value(other)
        for factor, rest in (self, other), (other, self):
            if _is_always(factor, 1) or _is_always(factor, -1):
                return rest if factor.low > 0 else -rest
        corners = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return make("multiply", (self, other), min(corners), max(corners))

    def __lshift__(self, count: int) -> Value:
        """Multiply by ``2**count``. A negative count divides, and rounds down."""
        if count <= 0:
            return self >> -count
        return make("shift_left", (self,), self.low << count, self.high << count, count)

    def __rshift__(self, count: int) -> Value:
        if count <= 0:
            return self << -count if count else self
        count = min(count, self.magnitude.bit_length())  # Further bits only repeat the sign.
        return make("shift_right", (self,), self.low >> count, self.high >> count, count)

    def __floordiv__(self, divisor: int) -> Value:
        if divisor.bit_count() == 1:
            return self >> (divisor.bit_length() - 1)
        return make("divide", (self,), self.low // divisor, self.high // divisor, divisor)

    def __mod__(self, divisor: int) -> Value:
        if self.is_constant:
            return constant(self.low % divisor)
        if self.low >= 0 and self.high < divisor:
            return self
        if divisor.bit_count() == 1:
            return make("low_bits", (self,), 0, divisor - 1, divisor.bit_length() - 1)
        return make("modulo", (self,), 0, divisor - 1, divisor)

    def __abs__(self) -> Value:
        if self.low >= 0 or self.high <= 0:
            return self if self.low >= 0 else -self
        return make("absolute", (self,), 0, self.magnitude)


def constant(number: int, name: object = None) -> Value:
    """Return a constant, which generated code may show under a name."""
    return Value("constant", (), int(number), int(number), name)


def as_value(number: Value | int) -> Value:
    """Return a value as it is, and an integer as a constant."""
    return number if isinstance(number, Value) else constant(number)


def make(
    kind: str, operands: tuple[Value, ...], low: int, high: int, detail: object = None
) -> Value:
    """Return an operation, or a constant if the range allows only one result."""
    return constant(low) if low == high else Value(kind, operands, low, high, detail)


def _is_always(value: Value, number: int) -> bool:
    """Tell whether a value's range holds only this number."""
    return value.low == value.high == number


def bitwise(kind: str, first: Value, second: Value) -> Value:
    """Return the ``bit_and``, ``bit_or`` or ``bit_xor`` of two values that are not negative."""
    if first.is_constant and second.is_constant:
        a, b = first.low, second.low
        return constant({"bit_and": a & b, "bit_or": a | b, "bit_xor": a ^ b}[kind])
    highest = (min if kind == "bit_and" else max)(first.high, second.high)
    return make(kind, (first, second), 0, 2 ** highest.bit_length() - 1)


def less(first: Value | int, second: Value | int) -> Value:
    """Return the flag ``first < second``."""
    a, b = as_value(first), as_value(second)
    return make("less", (a, b), int(a.high < b.low), int(a.low < b.high))


def equal(first: Value | int, second: Value | int) -> Value:
    """Return the flag ``first == second``."""
    a, b = as_value(first), as_value(second)
    if a.is_flag and not a.is_constant and b.is_constant and b.is_flag:
        return a if b.low else negated(a)
    overlap = a.low <= b.high and b.low <= a.high
    return make("equal", (a, b), int(overlap and a.is_constant and b.is_constant), int(overlap))


def negated(flag: Value) -> Value:
    """Return the opposite of a flag."""
    if flag.kind == "not":
        return flag.operands[0]
    return make("not", (flag,), 1 - flag.high, 1 - flag.low)


def truth(value: Value) -> Value:
    """Return the flag ``value != 0``."""
    return value if value.is_flag else negated(equal(value, 0))


def both(first: Value, second: Value) -> Value:
    """Return the flag ``first and second``."""
    if first.low or second.low:
        return second if first.low else first
    return make("and", (first, second), 0, first.high & second.high)


def either(first: Value, second: Value) -> Value:
    """Return the flag ``first or second``."""
    if not (first.high and second.high):
        return first if first.high else second
    return make("or", (first, second), first.low | second.low, 1)


def select(flag: Value, if_set: Value | int, otherwise: Value | int) -> Value:
    """Return ``if_set if flag else otherwise``."""
    a, b = as_value(if_set), as_value(otherwise)
    if flag.is_constant or a is b:
        return a if flag.low else b
    if _is_always(a, 1) and _is_always(b, 0):
        return flag
    return make("select", (flag, a, b), min(a.low, b.low), max(a.high, b.high))


def minimum(first: Value | int, second: Value | int) -> Value:
    """Return the lesser of two values."""
    a, b = as_value(first), as_value(second)
    if a.high <= b.low or b.high <= a.low:
        return a if a.high <= b.low else b
    return make("minimum", (a, b), min(a.low, b.low), min(a.high, b.high))


def maximum(first: Value | int, second: Value | int) -> Value:
    """Return the greater of two values."""
    a, b = as_value(first), as_value(second)
    if a.low >= b.high or b.low >= a.high:
        return a if a.low >= b.high else b
    return make("maximum", (a, b), max(a.low, b.low), max(a.high, b.high))


def bits_for(low: int, high: int) -> int:
    """Return the width of a word that holds a range, with a sign if it has negative values."""
    sign_bits = 1 if low < 0 else 0
    return max(max(high, -low - 1).bit_length() + sign_bits, 1)


_MAKERS: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "absolute": abs,
    "shift_left": operator.lshift,
    "shift_right": operator.rshift,
    "divide": operator.floordiv,
    "modulo": operator.mod,
    "low_bits": lambda value, bits: value % 2**bits,
    "less": less,
    "equal": equal,
    "not": negated,
    "and": both,
    "or": either,
    "select": select,
    "minimum": minimum,
    "maximum": maximum,
    **{kind: functools.partial(bitwise, kind) for kind in ("bit_and", "bit_or", "bit_xor")},
}


def remade(value: Value, operands: Sequence[Value]) -> Value:
    """Return an operation with equivalent operands in place of its own, simplified again."""
    if value.kind.startswith("bit_") and min(operand.low for operand in operands) < 0:
        return replace(value, operands=tuple(operands))
    details = [] if value.detail is None else [value.detail]
    new = _MAKERS[value.kind](*operands, *details)
    return new if any(new is each for each in operands) else new.within(value.low, value.high)
