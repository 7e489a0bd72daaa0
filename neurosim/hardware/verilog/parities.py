"""Computing a long chain of shifts and xors in one leap.

With ``stochastic_lfsr`` rounding, a shift register steps once for each lane within one clock cycle.
With many lanes, that chain would be too slow. But each bit of its result is the parity of some
bits of its start, and a parity takes only three levels of logic.
"""

from itertools import zip_longest

from neurosim.hardware.program.values import Value

CHAINED_LANES = 4
"""For up to this many lanes, the chain is smaller than the parities, and about as fast."""
_CHAIN_KINDS = "bit_xor", "shift_left", "shift_right", "low_bits"


def as_parity(value: Value) -> Value:
    """Return the end of a chain as a ``parity`` of the chain's start, or else the value itself."""
    start, masks = _masks(value)
    return value if start is value else Value("parity", (start,), value.low, value.high, masks)


def _masks(value: Value) -> tuple[Value, tuple[int, ...]]:
    """Return the start of the chain that ends in a value, and a mask for each of the value's bits.

    A bit of the value is the parity of those bits of the start that its mask selects.
    """
    if value.kind == "parity":
        return value.operands[0], value.detail
    bits = value.high.bit_length()
    if value.kind in _CHAIN_KINDS and all(operand.low >= 0 for operand in value.operands):
        start, masks = _masks(value.operands[0])
        if value.kind != "bit_xor":
            if value.kind == "shift_left":
                masks = (0,) * value.detail + masks
            elif value.kind == "shift_right":
                masks = masks[value.detail :]
            return start, (masks + (0,) * bits)[:bits]
        other_start, other_masks = _masks(value.operands[1])
        if other_start is start:
            return start, tuple(a ^ b for a, b in zip_longest(masks, other_masks, fillvalue=0))
    return value, tuple(1 << bit for bit in range(bits))
