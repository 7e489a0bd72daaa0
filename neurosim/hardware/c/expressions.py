"""C's integer types, and a program's values as C expressions that cannot overflow.

A value is stored in the narrowest type that holds it. Arithmetic is signed, and only as wide as
its range needs. Nothing depends on whether ``int`` has more than 16 bits, as it has not on an AVR.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import Value, bits_for, constant

# The precedences of C's operators, from the loosest (?:) to the tightest (a name or a call).
CHOICE, LOGIC, COMPARISON, BITS, SUM, PRODUCT, ATOM = range(7)
_INFIX = {"add": ("+", SUM), "subtract": ("-", SUM), "multiply": ("*", PRODUCT)}
_INFIX |= {"bit_and": ("&", BITS), "bit_or": ("|", BITS), "bit_xor": ("^", BITS)}
_OPPOSITES = {"<": ">=", ">": "<=", "==": "!="}


class Integer(NamedTuple):
    """One of the integer types of ``stdint.h``, or `INT`.

    `INT` is C's plain ``int``. It counts as 17 bits, so that it sorts between 16 and 32 bits.
    """

    bits: int
    signed: bool = True

    @classmethod
    def holding(cls, low: int, high: int) -> Integer:
        """Return the narrowest type that holds every number from `low` to `high`."""
        needed = bits_for(low, high)
        return cls(next(bits for bits in (8, 16, 32, 64) if bits >= needed), signed=low < 0)

    @classmethod
    def working(cls, *ranges: Value | Storage) -> Integer:
        """Return the signed type in which to compute with some values: int, or a wider one."""
        magnitude = max(max(-each.low, each.high) for each in ranges)
        if magnitude < 2**15:
            return INT
        return cls(32 if magnitude < 2**31 else 64)

    @property
    def low(self) -> int:
        """The least value of the type."""
        return -(2 ** (self.bits - 1)) if self.signed else 0

    @property
    def high(self) -> int:
        """The greatest value of the type."""
        return self.low + 2**self.bits - 1

    @property
    def promoted(self) -> Integer | None:
        """The signed type to which C promotes this type, or None if it may stay unsigned."""
        if self.bits == 8:
            return INT
        return max(self, INT) if self.signed else None

    def __str__(self) -> str:
        return "int" if self == INT else f"{'' if self.signed else 'u'}int{self.bits}_t"


INT = Integer(17)


class Text(NamedTuple):
    """A C expression, with its type and the precedence of its outermost operator."""

    text: str
    type: Integer = INT
    precedence: int = ATOM

    def __str__(self) -> str:
        return self.text

    def as_operand(self, precedence: int) -> str:
        """Return the text, in brackets unless it has at least the given precedence."""
        return self.text if self.precedence >= precedence else f"({self.text})"

    def cast(self, kind: Integer) -> Text:
        """Return the expression in another type."""
        return self if self.type == kind else Text(f"({kind}){self.as_operand(ATOM)}", kind)

    def given_to(self, kind: Integer) -> Text:
        """Return the expression for assigning to a type, with a cast if a compiler might warn."""
        guaranteed = Integer(16) if kind == INT else kind
        is_held = guaranteed.low <= self.type.low and self.type.high <= guaranteed.high
        return self if is_held or self.text.lstrip("-").isdigit() else self.cast(kind)


class ExpressionWriter:
    """Turns a `Value` into the `Text` of a C expression, when it is called.

    Parameters
    ----------
    leaf : callable
        Writes the values that have a name: variables, named constants, loads, rows and calls.
    helper : callable
        Defines a function from ``helpers.c.j2`` for a type, and returns the function's name.
    """

    def __init__(self, leaf: Callable[[Value], Text], helper: Callable[..., str]) -> None:
        self.leaf, self.helper = leaf, helper

    def __call__(self, value: Value) -> Text:
        """Return the text of a value."""
        kind, operands = value.kind, value.operands
        match kind:
            case "constant" if not value.detail:
                is_least = value.low == -(2**63)  # C has no literal for this number.
                return Text("INT64_MIN" if is_least else str(value.low), Integer.working(value))
            case "subtract" if operands[0].is_constant and not operands[0].low:
                [only], working = self._operands(value, operands[1:])
                return Text(f"-{only.as_operand(ATOM)}".replace("--", "- -"), working, PRODUCT)
            case "bit_and" | "bit_or" | "bit_xor" if 2**31 <= value.high < 2**32:
                return self._modular(value, Integer(32, False))
            case _ if kind in _INFIX:
                (first, second), working = self._operands(value, operands)
                symbol, precedence = _INFIX[kind]
                left, right = (ATOM, ATOM) if precedence == BITS else (precedence, precedence + 1)
                return Text(
                    f"{first.as_operand(left)} {symbol} {second.as_operand(right)}",
                    working,
                    precedence,
                )
            case "shift_left":  # C cannot shift a negative value.
                factor = constant(1 << value.detail)
                return self(replace(value, kind="multiply", operands=(*operands, factor)))
            case "shift_right" if operands[0].low >= 0:
                whole = self(operands[0])
                shifted = f"{whole.as_operand(ATOM)} >> {value.detail}"
                return Text(shifted, whole.type.promoted or whole.type, BITS)
            case "shift_right":
                return self._by_helper("floor_shift", value, str(value.detail))
            case "divide" | "modulo":
                [whole], working = self._operands(value, operands)
                symbol = "/" if kind == "divide" else "%"
                return Text(
                    f"{whole.as_operand(PRODUCT)} {symbol} {value.detail}", working, PRODUCT
                )
            case "low_bits":
                return self._low_bits(value)
            case "absolute" | "minimum" | "maximum":
                return self._by_helper(kind, value)
            case "less" | "equal":
                return self._compare(value, holds=True)
            case "not" if operands[0].kind in ("less", "equal"):
                return self._compare(operands[0], holds=False)
            case "not":
                return Text(f"!{self(operands[0]).as_operand(ATOM)}", INT, COMPARISON)
            case "and" | "or":
                sides = (
                    self(o).as_operand(LOGIC if o.kind == kind else COMPARISON) for o in operands
                )
                return Text((" && " if kind == "and" else " || ").join(sides), INT, LOGIC)
            case "select":
                (first, second), working = self._operands(value, operands[1:])
                flag = self(operands[0]).as_operand(LOGIC)
                return Text(f"{flag} ? {first.as_operand(LOGIC)} : {second}", working, CHOICE)
        return self.leaf(value)

    def _operands(self, result: Value, operands: Sequence[Value]) -> tuple[list[Text], Integer]:
        """Return the texts of an operation's operands, and the signed type in which C will compute.

        The operands get any casts that are needed for that type to hold the result.
        """
        texts, working = list(map(self, operands)), Integer.working(result, *operands)
        working = max([working, *(text.type.promoted or working for text in texts)])
        # An unsigned operand would make the whole operation so, unless a wider one stands by it.
        for place, text in enumerate(texts):
            is_widened = working != INT and text.type.bits < working.bits
            if not (text.type.promoted or is_widened):
                texts[place] = text.cast(working)
        if all(text.type.promoted != working for text in texts):
            texts[0] = texts[0].cast(working)
        return texts, working

    def _by_helper(self, name: str, value: Value, *more: str) -> Text:
        """Return a call of a helper function, on a value's operands and `more` arguments."""
        working = Integer.working(value, *value.operands)
        arguments = ", ".join([*(str(self(o).given_to(working)) for o in value.operands), *more])
        return Text(f"{self.helper(name, working)}({arguments})", working)

    def _low_bits(self, value: Value) -> Text:
        """Return a value's lowest bits, by masking it in an unsigned type."""
        kind = Integer(32 if value.detail <= 32 else 64, False)
        whole = self._modular(value.operands[0], kind)
        if value.detail == kind.bits:
            return whole
        return Text(f"{whole.as_operand(ATOM)} & {2**value.detail - 1}u", kind, BITS)

    def _modular(self, value: Value, kind: Integer) -> Text:
        """Return a value computed in an unsigned type, where C defines overflow to wrap."""
        if value.is_constant:
            return Text(f"{value.low % 2**kind.bits}u", kind)
        if value.kind == "shift_left":
            whole = self._modular(value.operands[0], kind).as_operand(ATOM)
            shifted = f"{whole} << {value.detail}" if value.detail < kind.bits else "0u"
            return Text(shifted, kind, BITS)
        if value.kind in _INFIX and value.magnitude >= 2**31:
            symbol, precedence = _INFIX[value.kind]
            first, second = (
                self._modular(operand, kind).as_operand(ATOM) for operand in value.operands
            )
            return Text(f"{first} {symbol} {second}", kind, precedence)
        return self(value).cast(kind)

    def _compare(self, value: Value, holds: bool) -> Text:
        """Return the test that a comparison holds, or else that it does not."""
        first, second = value.operands
        if max(first.magnitude, second.magnitude) >= 2**63 and "multiply" in _kinds(first, second):
            wide = f"{self._wide(second)}, {self._wide(first)}"
            call = f"{self.helper('wide_exceeds')}({wide})"
            return Text(call if holds else f"!{call}", INT, COMPARISON)
        symbol = "==" if value.kind == "equal" else "<"
        # People write "x > 3" and "outputs[k] > best", and not the other way round.
        if first.is_constant or (second.kind == "load" and first.kind != "load"):
            first, second, symbol = second, first, symbol.replace("<", ">")
        sides, _ = self._operands(value, (first, second))
        left, right = (side.as_operand(SUM) for side in sides)
        return Text(f"{left} {symbol if holds else _OPPOSITES[symbol]} {right}", INT, COMPARISON)

    def _wide(self, value: Value) -> str:
        """Return one side of a comparison as a 128-bit product, which may be shifted left."""
        shift = value.detail if value.kind == "shift_left" else 0
        value = value.operands[0] if shift else value
        operands = value.operands if value.kind == "multiply" else (value, constant(1))
        factors = (self(operand).given_to(Integer(64)) for operand in operands)
        return f"{self.helper('wide_product')}({', '.join(map(str, factors))}, {shift})"


def _kinds(*values: Value) -> set[str]:
    """Return the kinds of all operations within some values."""
    return {part.kind for value in values for part in value.walk()}
