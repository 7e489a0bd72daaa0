"""Chains of shifts and xors, taken in one leap.

A shift register that steps once for each lane is such a chain, and no register may cut it. But each
bit of its result is the parity of some bits of its start, which takes three levels of logic.
"""

from itertools import starmap, zip_longest
from operator import xor

from neurosim.hardware.program.values import Value

CHAINED_LANES = 4
"""Up to so many steps, the chain is smaller than the leap, and about as fast."""


def leap(value: Value) -> Value:
    """Return a xor as a ``parity`` of one value, with a mask for each bit, if it is one."""
    start, masks = _masks(value)
    return value if start is value else Value("parity", (start,), value.low, value.high, masks)


def _masks(value: Value) -> tuple[Value, tuple[int, ...]]:
    """Return the start of a chain, and which of its bits make each bit of the value."""
    bits = value.high.bit_length()
    if value.kind == "parity":
        return value.operands[0], value.detail
    if value.kind in ("bit_xor", "shift_left", "shift_right", "low_bits") and not any(
        operand.low < 0 for operand in value.operands
    ):
        (start, *others), masks = zip(*map(_masks, value.operands), strict=True)
        if value.kind != "bit_xor":
            shift = {"shift_left": -value.detail, "shift_right": value.detail}.get(value.kind, 0)
            return start, ((0,) * -shift + masks[0] + (0,) * bits)[max(shift, 0) :][:bits]
        if others[0] is start:
            return start, tuple(starmap(xor, zip_longest(*masks, fillvalue=0)))
    return value, tuple(1 << bit for bit in range(bits))
