"""Wires and registers, and expressions on them in which every width is exact.

All nets are plain vectors. Signs are extended by hand, since a slice is unsigned in Verilog.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from neurosim.hardware.program.values import Value, bits_for
from neurosim.hardware.verilog.blocks import width

_INFIX = {"add": "+", "subtract": "-", "multiply": "*", "bit_and": "&", "bit_or": "|"}
_INFIX |= {"bit_xor": "^", "and": "&", "or": "|"}


@dataclass(eq=False)
class Net:
    """A named vector that remembers which of its bits are used, or a constant `number`."""

    name: str
    bits: int
    signed: bool = False
    number: int | None = None
    used: int = 0

    @classmethod
    def constant(cls, number: int) -> Net:
        """Return a constant."""
        return cls("", bits_for(number, number), number < 0, number)

    def declared(self, kind: str) -> str:
        """Return its declaration as a ``wire`` or a ``reg``, without the end."""
        return f"{kind} {f'[{self.bits - 1}:0] ' * (self.bits > 1)}{self.name}"

    @property
    def is_all_used(self) -> bool:
        """Whether a linter finds no unused bit."""
        return self.used == 2**self.bits - 1

    def __str__(self) -> str:
        return self.part(0, self.bits)

    def part(self, first: int, count: int) -> str:
        """Return so many bits from one on, with the sign repeated beyond the last."""
        if self.number is not None:
            number = self.number >> first
            fits = number < 0 and -number < 2**count
            return f"(-{count}'d{-number})" if fits else f"{count}'d{number % 2**count}"
        own = max(min(count, self.bits - first), 0)
        self.used |= 2**own - 1 << first
        ends = f"[{first + own - 1}:{first}]" if own > 1 else f"[{first}]"
        text = self.name + ends * (own < self.bits)
        if own == count:
            return text
        fill = f"{count - own}'d0"
        if self.signed:
            sign = self.part(self.bits - 1, 1)
            fill = sign if count - own == 1 else f"{{{count - own}{{{sign}}}}}"
        return f"{{{fill}, {text}}}" if own else fill


def expression(value: Value, operands: list[Net]) -> tuple[str, int]:
    """Return the text of an operation on some nets, and its width."""
    kind, bits, detail, first = value.kind, width(value), value.detail, operands[0]
    if kind in _INFIX:
        return f" {_INFIX[kind]} ".join(each.part(0, bits) for each in operands), bits
    match kind:
        case "shift_left":
            return f"{{{first.part(0, max(bits - detail, 1))}, {detail}'d0}}", max(bits, detail + 1)
        case "shift_right" | "field":
            return first.part(detail, bits), bits
        case "low_bits":
            return first.part(0, bits), bits
        case "divide" | "modulo":
            bits = max(first.bits, detail.bit_length())
            return (
                f"{first.part(0, bits)} {'/' if kind == 'divide' else '%'} {bits}'d{detail}",
                bits,
            )
        case "parity":
            terms = [f"^({first} & {first.bits}'h{mask:x})" for mask in reversed(detail)]
            return "{" + ",".join(f"\n        {term}" for term in terms) + "}", len(terms)
        case "not":
            return f"!{first.part(0, 1)}", 1
        case "select":
            sides = (each.part(0, bits) for each in operands[1:])
            return f"{first.part(0, 1)} ? {' : '.join(sides)}", bits
    second, signed = operands[1], any(each.signed for each in operands)
    if kind == "less" and (logic := _against_constant(first, second)):
        return logic, 1
    common = max(each.bits + (signed and not each.signed) for each in operands)
    left, right = (each.part(0, common) for each in operands)
    if kind == "equal":
        return f"{left} == {right}", 1
    return f"$signed({left}) < $signed({right})" if signed else f"{left} < {right}", 1


def _against_constant(lesser: Net, greater: Net) -> str | None:
    """Compare with a round number by a few bits, as synthesis would spend a whole adder on it."""
    if greater.number is not None:
        above = _against_constant(Net.constant(greater.number - 1), lesser)
        return above and (above[1:] if above[0] == "!" and " " not in above else f"!({above})")
    if (limit := lesser.number) is None:
        return None
    top = greater.bits - greater.signed
    runs = [list(run) for _, run in itertools.groupby(range(top), lambda bit: limit >> bit & 1)]
    if len(runs) > 3 or limit >> top not in (0, -greater.signed):
        return None
    text = ""
    for run in runs:
        if not limit >> run[0] & 1:
            text = f"(|{greater.part(run[0], len(run))})" + f" || ({text})" * bool(text)
        elif text:
            text = f"(&{greater.part(run[0], len(run))}) && ({text})"
    if not greater.signed:
        return text or "1'b0"
    positive = f"!{greater.part(top, 1)}"
    if not text:
        return positive if limit < 0 else "1'b0"
    return f"{positive} {'||' if limit < 0 else '&&'} ({text})"
