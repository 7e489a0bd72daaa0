"""Wires and registers, and Verilog expressions on them in which every width is exact.

All nets are plain unsigned vectors. This module extends signs itself, because Verilog treats any
slice as unsigned.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from neurosim.hardware.program.values import Value, bits_for
from neurosim.hardware.verilog.blocks import width

_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "bit_and": "&", "bit_or": "|"}
_OPERATORS |= {"bit_xor": "^", "and": "&", "or": "|"}
MOST_RUNS = 3
"""Gates compare with a constant that has at most this many runs of equal bits."""


@dataclass(eq=False)
class Net:
    """A wire, a register or a constant.

    Attributes
    ----------
    name : str
        The identifier, which is empty for a constant.
    bits : int
        The width.
    signed : bool
        Whether the bits are in two's complement.
    number : int or None
        The value of a constant.
    used : int
        A mask of the bits that some expression has read. A linter complains of any others.
    """

    name: str
    bits: int
    signed: bool = False
    number: int | None = None
    used: int = 0

    @classmethod
    def constant(cls, number: int) -> Net:
        """Return a constant with the fewest bits that hold it."""
        return cls("", bits_for(number, number), number < 0, number)

    def declared(self, kind: str) -> str:
        """Return the net's declaration as a ``wire`` or a ``reg``, without the semicolon."""
        bit_range = f"[{self.bits - 1}:0] " if self.bits > 1 else ""
        return f"{kind} {bit_range}{self.name}"

    @property
    def is_all_used(self) -> bool:
        """Whether every bit has been read."""
        return self.used == 2**self.bits - 1

    def __str__(self) -> str:
        return self.part(0, self.bits)

    def part(self, first: int, count: int) -> str:
        """Return an expression of `count` bits from bit `first` up, and mark those bits as used.

        Bits beyond the net's width repeat its sign, or are zero if it has none.
        """
        if self.number is not None:
            number = self.number >> first
            if -(2**count) < number < 0:
                return f"(-{count}'d{-number})"
            return f"{count}'d{number % 2**count}"

        inside = max(min(count, self.bits - first), 0)
        self.used |= (2**inside - 1) << first
        text = self.name
        if inside < self.bits:
            text += f"[{first + inside - 1}:{first}]" if inside > 1 else f"[{first}]"
        beyond = count - inside
        if not beyond:
            return text
        if self.signed:
            sign = self.part(self.bits - 1, 1)
            fill = sign if beyond == 1 else replicated(sign, beyond)
        else:
            fill = f"{beyond}'d0"
        return concatenated(fill, text) if inside else fill


def concatenated(*parts: str) -> str:
    """Return Verilog's ``{a, b}``, in which the first part has the highest bits."""
    return "{" + ", ".join(parts) + "}"


def replicated(text: str, times: int) -> str:
    """Return Verilog's ``{times{text}}``."""
    return concatenated(f"{times}{concatenated(text)}")


def packed(codes: Sequence[int], bits: int) -> str:
    """Return one literal with some codes side by side, of `bits` each and with the first lowest."""
    word = sum((code % 2**bits) << (place * bits) for place, code in enumerate(codes))
    return f"{len(codes) * bits}'h{word:x}"


def expression(value: Value, operands: list[Net]) -> tuple[str, int]:
    """Return the Verilog that computes a value from the nets of its operands, and its width."""
    kind, bits, first = value.kind, width(value), operands[0]
    if kind in _OPERATORS:
        return f" {_OPERATORS[kind]} ".join(each.part(0, bits) for each in operands), bits
    match kind:
        case "shift_left":
            shift = value.detail
            kept = max(bits - shift, 1)
            return concatenated(first.part(0, kept), f"{shift}'d0"), kept + shift
        case "shift_right" | "field":
            return first.part(value.detail, bits), bits
        case "low_bits":
            return first.part(0, bits), bits
        case "divide" | "modulo":
            divisor, operator = value.detail, "/" if kind == "divide" else "%"
            bits = max(first.bits, divisor.bit_length())
            return f"{first.part(0, bits)} {operator} {bits}'d{divisor}", bits
        case "parity":
            terms = [f"^({first} & {first.bits}'h{mask:x})" for mask in reversed(value.detail)]
            return "{" + ",".join(f"\n        {term}" for term in terms) + "}", len(terms)
        case "not":
            return f"!{first.part(0, 1)}", 1
        case "select":
            if_set, otherwise = (each.part(0, bits) for each in operands[1:])
            return f"{first.part(0, 1)} ? {if_set} : {otherwise}", bits
        case "equal":
            return " == ".join(_at_common_width(first, operands[1])), 1
    return is_less(first, operands[1]), 1


def is_less(first: Net, second: Net) -> str:
    """Return the Verilog that tells whether the first net is less than the second."""
    if gates := _less_by_gates(first, second):
        return gates
    left, right = _at_common_width(first, second)
    if first.signed or second.signed:
        return f"$signed({left}) < $signed({right})"
    return f"{left} < {right}"


def _at_common_width(*nets: Net) -> list[str]:
    """Extend nets to one width. Beside a signed net, an unsigned one needs a further bit."""
    any_signed = any(net.signed for net in nets)
    bits = max(net.bits + 1 if any_signed and not net.signed else net.bits for net in nets)
    return [net.part(0, bits) for net in nets]


def _less_by_gates(lesser: Net, greater: Net) -> str | None:
    """Compare a net with a round constant by a few gates, or return None if that cannot be done.

    Synthesis would spend a whole adder on such a comparison.
    """
    if greater.number is not None:  # x < c is the opposite of c - 1 < x.
        opposite = _less_by_gates(Net.constant(greater.number - 1), lesser)
        if opposite is None:
            return None
        is_negated_bit = opposite.startswith("!") and " " not in opposite
        return opposite[1:] if is_negated_bit else f"!({opposite})"
    limit = lesser.number
    if limit is None:
        return None
    value_bits = greater.bits - 1 if greater.signed else greater.bits
    runs = [list(run) for _, run in itertools.groupby(range(value_bits), lambda n: limit >> n & 1)]
    is_in_range = limit >> value_bits in ((0, -1) if greater.signed else (0,))
    if len(runs) > MOST_RUNS or not is_in_range:
        return None

    # From the lowest run upwards, `exceeds` tells whether the net's bits so far exceed the limit's.
    exceeds = ""
    for run in runs:
        if not limit >> run[0] & 1:
            any_set = f"(|{greater.part(run[0], len(run))})"
            exceeds = f"{any_set} || ({exceeds})" if exceeds else any_set
        elif exceeds:
            exceeds = f"(&{greater.part(run[0], len(run))}) && ({exceeds})"
    if not greater.signed:
        return exceeds or "1'b0"
    not_negative = f"!{greater.part(value_bits, 1)}"
    if limit < 0:
        return f"{not_negative} || ({exceeds})" if exceeds else not_negative
    return f"{not_negative} && ({exceeds})" if exceeds else "1'b0"
