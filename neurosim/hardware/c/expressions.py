"""C's integer types, and expressions on them that cannot overflow.

Values are stored in the narrowest type that holds them. Arithmetic is signed, and only as wide as
its ranges need. Nothing depends on whether ``int`` has more than 16 bits.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import Value, bits_for, constant

CHOICE, LOGIC, COMPARISON, BITS, SUM, PRODUCT, ATOM = range(7)  # How tightly an expression binds.
_INFIX = {"add": ("+", SUM), "subtract": ("-", SUM), "multiply": ("*", PRODUCT)}
_INFIX |= {"bit_and": ("&", BITS), "bit_or": ("|", BITS), "bit_xor": ("^", BITS)}
_OPPOSITES = {"<": ">=", ">": "<=", "==": "!="}


class Integer(NamedTuple):
    """One of the types of ``stdint.h``, or with 17 bits ``int``, which has at least 16."""

    bits: int
    signed: bool = True

    @classmethod
    def holding(cls, low: int, high: int) -> Integer:
        """Return the narrowest type for a range."""
        return cls(next(bits for bits in (8, 16, 32, 64) if bits >= bits_for(low, high)), low < 0)

    @classmethod
    def working(cls, *ranges: Value | Storage) -> Integer:
        """Return the type in which to compute with some values."""
        reach = max(max(-each.low, each.high) for each in ranges)
        return INT if reach < 2**15 else cls(32 if reach < 2**31 else 64)

    @property
    def low(self) -> int:
        """The least value."""
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        """The greatest value."""
        return (1 << self.bits - self.signed) - 1

    @property
    def promoted(self) -> Integer | None:
        """The signed type in which C computes with it on every machine, if there is one."""
        return INT if self.bits == 8 else max(self, INT) if self.signed else None

    def __str__(self) -> str:
        return "int" if self == INT else f"{'' if self.signed else 'u'}int{self.bits}_t"


INT = Integer(17)


class Text(NamedTuple):
    """An expression, its type, and how tightly it binds."""

    text: str
    type: Integer = INT
    binding: int = ATOM

    def __str__(self) -> str:
        return self.text

    def bound(self, binding: int) -> str:
        """Return the text, in brackets unless it binds at least so tightly."""
        return self.text if self.binding >= binding else f"({self.text})"

    def cast(self, kind: Integer) -> Text:
        """Return it in another type."""
        return self if self.type == kind else Text(f"({kind}){self.bound(ATOM)}", kind)

    def given_to(self, kind: Integer) -> Text:
        """Return it for a place of some type, with a cast where a compiler might fear a loss."""
        sure = Integer(16) if kind == INT else kind
        is_held = sure.low <= self.type.low and self.type.high <= sure.high
        return self if is_held or self.text.lstrip("-").isdigit() else self.cast(kind)


class Expressions:
    """Writes values.

    Parameters
    ----------
    leaf : callable
        Writes a variable, a named constant, a load, a row or a call.
    helper : callable
        Defines a function of ``helpers.c.j2`` for a type, and returns its name.
    """

    def __init__(self, leaf: Callable[[Value], Text], helper: Callable[..., str]) -> None:
        self.leaf, self.helper = leaf, helper

    def __call__(self, value: Value) -> Text:
        """Return the text of a value."""
        kind, operands = value.kind, value.operands
        match kind:
            case "constant" if not value.detail:
                least = value.low == -(2**63)  # Its magnitude is no literal.
                return Text("INT64_MIN" if least else str(value.low), Integer.working(value))
            case "subtract" if operands[0].is_constant and not operands[0].low:
                [only], working = self._operands(value, operands[1:])
                return Text(f"-{only.bound(ATOM)}".replace("--", "- -"), working, PRODUCT)
            case "bit_and" | "bit_or" | "bit_xor" if 2**31 <= value.high < 2**32:
                return self._modular(value, Integer(32, False))
            case _ if kind in _INFIX:
                (first, second), working = self._operands(value, operands)
                symbol, binding = _INFIX[kind]
                left, right = (ATOM, ATOM) if binding == BITS else (binding, binding + 1)
                return Text(f"{first.bound(left)} {symbol} {second.bound(right)}", working, binding)
            case "shift_left":  # C cannot shift a negative value.
                return self(
                    replace(
                        value, kind="multiply", operands=(*operands, constant(1 << value.detail))
                    )
                )
            case "shift_right" if operands[0].low >= 0:
                whole = self(operands[0])
                return Text(
                    f"{whole.bound(ATOM)} >> {value.detail}",
                    whole.type.promoted or whole.type,
                    BITS,
                )
            case "shift_right":
                return self._by_helper("floor_shift", value, str(value.detail))
            case "divide" | "modulo":
                [whole], working = self._operands(value, operands)
                symbol = "/" if kind == "divide" else "%"
                return Text(f"{whole.bound(PRODUCT)} {symbol} {value.detail}", working, PRODUCT)
            case "low_bits":
                return self._low_bits(value)
            case "absolute" | "minimum" | "maximum":
                return self._by_helper(kind, value)
            case "less" | "equal":
                return self._compare(value, holds=True)
            case "not" if operands[0].kind in ("less", "equal"):
                return self._compare(operands[0], holds=False)
            case "not":
                return Text(f"!{self(operands[0]).bound(ATOM)}", INT, COMPARISON)
            case "and" | "or":
                sides = (self(o).bound(LOGIC if o.kind == kind else COMPARISON) for o in operands)
                return Text((" && " if kind == "and" else " || ").join(sides), INT, LOGIC)
            case "select":
                (first, second), working = self._operands(value, operands[1:])
                flag = self(operands[0]).bound(LOGIC)
                return Text(f"{flag} ? {first.bound(LOGIC)} : {second}", working, CHOICE)
        return self.leaf(value)

    def _operands(self, result: Value, operands: Sequence[Value]) -> tuple[list[Text], Integer]:
        """Return operands on which C computes with a sign, in a type that holds the result."""
        texts, working = list(map(self, operands)), Integer.working(result, *operands)
        working = max([working, *(text.type.promoted or working for text in texts)])
        # An unsigned operand would make the whole operation so, unless a wider one stands by it.
        texts = [
            t if t.type.promoted or t.type.bits < working.bits != 17 else t.cast(working)
            for t in texts
        ]
        if all(text.type.promoted != working for text in texts):
            texts[0] = texts[0].cast(working)
        return texts, working

    def _by_helper(self, name: str, value: Value, *more: str) -> Text:
        working = Integer.working(value, *value.operands)
        arguments = ", ".join([*(str(self(o).given_to(working)) for o in value.operands), *more])
        return Text(f"{self.helper(name, working)}({arguments})", working)

    def _low_bits(self, value: Value) -> Text:
        kind = Integer(32 if value.detail <= 32 else 64, False)
        whole = self._modular(value.operands[0], kind)
        if value.detail == kind.bits:
            return whole
        return Text(f"{whole.bound(ATOM)} & {2**value.detail - 1}u", kind, BITS)

    def _modular(self, value: Value, kind: Integer) -> Text:
        """Return as many low bits of a value as an unsigned type has, computed in that type."""
        if value.is_constant:
            return Text(f"{value.low % 2**kind.bits}u", kind)
        if value.kind == "shift_left":
            whole = self._modular(value.operands[0], kind).bound(ATOM)
            return Text(
                f"{whole} << {value.detail}" if value.detail < kind.bits else "0u", kind, BITS
            )
        if value.kind in _INFIX and value.magnitude >= 2**31:
            symbol, binding = _INFIX[value.kind]
            first, second = (self._modular(operand, kind).bound(ATOM) for operand in value.operands)
            return Text(f"{first} {symbol} {second}", kind, binding)
        return self(value).cast(kind)

    def _compare(self, value: Value, holds: bool) -> Text:
        first, second = value.operands
        if max(first.magnitude, second.magnitude) >= 2**63 and "multiply" in _kinds(first, second):
            wide = f"{self._wide(second)}, {self._wide(first)}"
            return Text(
                f"{'!' * (not holds)}{self.helper('wide_exceeds')}({wide})", INT, COMPARISON
            )
        symbol = "==" if value.kind == "equal" else "<"
        if first.is_constant or (second.kind == "load" and first.kind != "load"):
            first, second, symbol = second, first, symbol.replace("<", ">")
        left, right = (text.bound(SUM) for text in self._operands(value, (first, second))[0])
        return Text(f"{left} {symbol if holds else _OPPOSITES[symbol]} {right}", INT, COMPARISON)

    def _wide(self, value: Value) -> str:
        shift = value.detail if value.kind == "shift_left" else 0
        value = value.operands[0] if shift else value
        operands = value.operands if value.kind == "multiply" else (value, constant(1))
        factors = (self(operand).given_to(Integer(64)) for operand in operands)
        return f"{self.helper('wide_product')}({', '.join(map(str, factors))}, {shift})"


def _kinds(*values: Value) -> set[str]:
    return {part.kind for value in values for part in value.walk()}
