"""Exact whole numbers, each with the range that it can have. What a range decides is folded."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, eq=False)
class Value:
    """An expression.

    Attributes
    ----------
    kind : str
        An operation, or ``constant``, ``variable``, ``load``, ``row`` or ``call``.
    operands : tuple of Value
        For a load its indices, and for a row those of its first element.
    low, high : int
    detail
        A shift's count, a constant's name, or the variable, memory or function.
    """

    kind: str
    operands: tuple[Value, ...]
    low: int
    high: int
    detail: Any = None

    @property
    def is_constant(self) -> bool:
        """Whether it has only one value."""
        return self.kind == "constant"

    @property
    def is_flag(self) -> bool:
        """Whether it is zero or one."""
        return self.low >= 0 and self.high <= 1

    @property
    def magnitude(self) -> int:
        """The greatest absolute value."""
        return max(-self.low, self.high)

    def walk(self) -> Iterator[Value]:
        """Yield it and its operands at any depth."""
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def within(self, low: int, high: int) -> Value:
        """Return it with the knowledge that it lies in a range."""
        low, high = max(low, self.low), min(high, self.high)
        if low > high or (low, high) == (self.low, self.high):
            return self
        return constant(low) if low == high else replace(self, low=low, high=high)

    def __add__(self, other: Value | int) -> Value:
        other = as_value(other)
        if _is(self, 0) or _is(other, 0):
            return other if _is(self, 0) else self
        if other.is_constant and other.low < 0 and not other.detail:
            return self - constant(-other.low)
        return make("add", (self, other), self.low + other.low, self.high + other.high)

    def __sub__(self, other: Value | int) -> Value:
        other = as_value(other)
        if other.is_constant and other.low < 0:
            return self + -other.low
        ends = self.low - other.high, self.high - other.low
        return self if _is(other, 0) else make("subtract", (self, other), *ends)

    def __neg__(self) -> Value:
        return constant(0) - self

    def __mul__(self, other: Value | int) -> Value:
        other = as_value(other)
        for factor, rest in (self, other), (other, self):
            if _is(factor, 1) or _is(factor, -1):
                return rest if factor.low > 0 else -rest
        corners = [a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return make("multiply", (self, other), min(corners), max(corners))

    def __lshift__(self, count: int) -> Value:
        """Multiply by a power of two, or with a negative count round down after dividing by it."""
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
            return self >> divisor.bit_length() - 1
        return make("divide", (self,), self.low // divisor, self.high // divisor, divisor)

    def __mod__(self, divisor: int) -> Value:
        if self.is_constant or (self.low >= 0 and self.high < divisor):
            return constant(self.low % divisor) if self.is_constant else self
        if divisor.bit_count() == 1:
            return make("low_bits", (self,), 0, divisor - 1, divisor.bit_length() - 1)
        return make("modulo", (self,), 0, divisor - 1, divisor)

    def __abs__(self) -> Value:
        if self.low >= 0 or self.high <= 0:
            return self if self.low >= 0 else -self
        return make("absolute", (self,), 0, self.magnitude)


def constant(number: int, name: Any = None) -> Value:
    """Return a constant, which generated code may show under a name."""
    return Value("constant", (), int(number), int(number), name)


def as_value(number: Value | int) -> Value:
    """Return a value as it is, and an integer as a constant."""
    return number if isinstance(number, Value) else constant(number)


def make(kind: str, operands: tuple[Value, ...], low: int, high: int, detail: Any = None) -> Value:
    """Return an operation, or a constant if its range leaves one value."""
    return constant(low) if low == high else Value(kind, operands, low, high, detail)


def _is(value: Value, number: int) -> bool:
    return value.low == value.high == number


def bitwise(kind: str, first: Value, second: Value) -> Value:
    """Return the ``bit_and``, ``bit_or`` or ``bit_xor`` of two values that are not negative."""
    if first.is_constant and second.is_constant:
        a, b = first.low, second.low
        return constant({"bit_and": a & b, "bit_or": a | b, "bit_xor": a ^ b}[kind])
    highest = (min if kind == "bit_and" else max)(first.high, second.high)
    return make(kind, (first, second), 0, 2 ** highest.bit_length() - 1)


def less(first: Value | int, second: Value | int) -> Value:
    """Return one if the first is less than the second, and else zero."""
    a, b = as_value(first), as_value(second)
    return make("less", (a, b), int(a.high < b.low), int(a.low < b.high))


def equal(first: Value | int, second: Value | int) -> Value:
    """Return one if two values are equal, and else zero."""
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
    """Return one for any value but zero."""
    return value if value.is_flag else negated(equal(value, 0))


def both(first: Value, second: Value) -> Value:
    """Return whether two flags are set."""
    if first.low or second.low:
        return second if first.low else first
    return make("and", (first, second), 0, first.high & second.high)


def either(first: Value, second: Value) -> Value:
    """Return whether one of two flags is set."""
    if not (first.high and second.high):
        return first if first.high else second
    return make("or", (first, second), first.low | second.low, 1)


def select(flag: Value, if_set: Value | int, otherwise: Value | int) -> Value:
    """Return one of two values, as a flag decides."""
    a, b = as_value(if_set), as_value(otherwise)
    if flag.is_constant or a is b:
        return a if flag.low else b
    if _is(a, 1) and _is(b, 0):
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
    return max(max(high, -low - 1).bit_length() + (low < 0), 1)


_MAKERS: dict[str, Callable[..., Value]] = {
    **{"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "absolute": abs},
    **{"shift_left": operator.lshift, "shift_right": operator.rshift},
    **{"divide": operator.floordiv, "modulo": operator.mod, "low_bits": lambda v, n: v % 2**n},
    **{"less": less, "equal": equal, "not": negated, "and": both, "or": either, "select": select},
    **{"minimum": minimum, "maximum": maximum},
    **{kind: functools.partial(bitwise, kind) for kind in ("bit_and", "bit_or", "bit_xor")},
}


def remade(value: Value, operands: Sequence[Value]) -> Value:
    """Return an operation on other operands that have the same values, folded where it can be."""
    if value.kind.startswith("bit_") and min(operand.low for operand in operands) < 0:
        return replace(value, operands=tuple(operands))
    new = _MAKERS[value.kind](*operands, *[value.detail] * (value.detail is not None))
    return new if any(new is each for each in operands) else new.within(value.low, value.high)
