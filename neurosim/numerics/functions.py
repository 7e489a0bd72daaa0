"""Quotients, roots and tables as the interpreter takes them, on floats and on Python's integers."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.special import expit

from neurosim.numerics.ranges import HUGE
from neurosim.numerics.rounding import drop_bits
from neurosim.numerics.span import Span
from neurosim.numerics.tables import ADDRESS_BITS, ENTRY_FRAC, LOGARITHMS, POWERS

ON_FLOATS: dict[str, Callable[..., Any]] = {
    "divide": np.divide,
    "root": lambda square: np.sqrt(np.maximum(square, 0)),
    "log2": np.log2,
    "exp2": np.exp2,
    "sigmoid": lambda net, table: expit(net),
}


def evaluate(name: str, operands: list[Any], fracs: list[int] | None) -> Any:
    """Apply a function to floats, or to codes given the `fracs` of its result and its operands."""
    if fracs is None:
        with np.errstate(all="ignore"):  # The branch that `choose` drops may be 0 / 0.
            return ON_FLOATS[name](*operands)
    on_codes: Any = {"divide": _divide, "root": _root, "log2": _log2, "exp2": _exp2}[name]
    return np.frompyfunc(lambda *codes: on_codes(*codes, *fracs), len(operands), 1)(*operands)


def address(net: Any, frac: int, addresses: Span) -> np.ndarray:
    """Return the position in a sigmoid's table for codes with so many fraction bits."""
    nearest = drop_bits(np.asarray(net, np.int64), frac - addresses.frac, "nearest_up")
    return np.clip(nearest, addresses.low, addresses.high) - addresses.low


def _sticky(exact: Fraction) -> int:
    return math.floor(exact) | (exact.denominator > 1)


def _divide(dividend: int, divisor: int, frac: int, top: int, bottom: int) -> int:
    quotient = _sticky(Fraction(dividend << frac + bottom - top, divisor or 1))
    return max(1 - HUGE, min(quotient, HUGE - 1))


def _root(square: int, frac: int, own: int) -> int:
    shifted = max(square, 0) << 2 * frac - own
    return math.isqrt(shifted) | (math.isqrt(shifted) ** 2 < shifted)


def _log2(code: int, _: int, own: int) -> int:
    place = max(code, 1).bit_length() - 1
    following = (max(code, 1) << ADDRESS_BITS >> place) % 2**ADDRESS_BITS
    return (place - own << ENTRY_FRAC) + int(LOGARITHMS[following])


def _exp2(power: int, frac: int, own: int) -> int:
    shift, fraction = divmod(math.floor(power * Fraction(2) ** (ADDRESS_BITS - own)), len(POWERS))
    return _sticky(int(POWERS[fraction]) * Fraction(2) ** max(frac - ENTRY_FRAC + shift, -64))
