"""The rounding modes, and exact shifts of int64 codes under them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from neurosim.formats.generators import DRAW_BITS, GENERATORS

# Rounding drops bits (floor), then adds one if the dropped remainder exceeds a limit. From `half`
# a step and the largest remainder, `full`, each mode gives the limit for positive values, the
# limit for negative ones, and whether an odd result lowers the limit by one.
LIMITS: dict[str, Callable[[Any, Any], tuple[Any, Any, int]]] = {
    "nearest_even": lambda half, full: (half, half, 1),
    "nearest_up": lambda half, full: (half - 1, half - 1, 0),
    "nearest_down": lambda half, full: (half, half, 0),
    "nearest_away": lambda half, full: (half - 1, half, 0),
    "nearest_zero": lambda half, full: (half, half - 1, 0),
    "floor": lambda half, full: (full, full, 0),
    "ceil": lambda half, full: (0, 0, 0),
    "toward_zero": lambda half, full: (full, 0, 0),
}
ROUNDING_MODES = (*LIMITS, *GENERATORS)


def drop_bits(codes: np.ndarray, count: Any, mode: str, draws: Any = None) -> np.ndarray:
    """Divide codes by ``2**count`` and round, for any count from zero up.

    Stochastic rounding adds a draw just below the last bit kept, and keeps the carry.
    """
    if mode in GENERATORS:
        below = codes >> np.maximum(count - DRAW_BITS, 0) << np.maximum(DRAW_BITS - count, 0)
        return (codes >> count) + ((below % 2**DRAW_BITS + draws) >> DRAW_BITS)
    # Far below the rounding point only "is any bit set" matters, and one sticky bit records it.
    excess = np.maximum(count - 62, 0)
    codes = (codes >> excess) | (codes >> excess << excess != codes)
    step = np.int64(1) << (count - excess)
    positive, negative, odd = LIMITS[mode](step >> 1, step - 1)
    floor, remainder = np.divmod(codes, step)
    limit = np.where(codes < 0, negative, positive) - (floor & odd)
    return floor + ((remainder > limit) & (remainder > 0))


def split_reals(values: Any) -> tuple[np.ndarray, Any]:
    """Write real values exactly as int64 codes, each with its own count of fraction bits."""
    values = np.asarray(values)
    if np.can_cast(values.dtype, np.int64):
        return values.astype(np.int64), 0
    if values.dtype.kind == "c":
        raise ValueError("complex values have no fixed-point code")
    values = values.astype(np.float64)
    if np.isnan(values).any():
        raise ValueError("NaN has no fixed-point code")
    infinite = np.isinf(values)
    mantissas, exponents = np.frexp(np.where(infinite, np.sign(values), values))
    exponents = np.where(infinite, 2**20, exponents).astype(np.int64)
    return np.ldexp(mantissas, 53).astype(np.int64), 53 - exponents
