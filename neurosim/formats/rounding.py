"""The rounding modes, and the one NumPy function that rounds codes by them.

To round a code is to drop its last bits. The bits that are kept are the value rounded down, so all
that a mode decides is whether to add one to them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurosim.formats.generators import DRAW_BITS, GENERATORS

Integers = int | np.ndarray
"""One whole number, or an int64 array of them."""

_MOST_DROPPED = 62  # Two to this power still fits int64.
_FLOAT64_BITS = 53  # The significant bits of a float64.


class RoundingLimits(NamedTuple):
    """When a mode rounds up: it does so if the dropped bits, read as an integer, exceed a limit.

    Attributes
    ----------
    positive : int
        The limit for a value of zero or more.
    negative : int
        The limit for a value below zero.
    ties_to_even : bool
        Whether the limit is one lower if the kept bits are odd.
    """

    positive: int
    negative: int
    ties_to_even: bool = False


LIMITS: dict[str, Callable[..., RoundingLimits]] = {
    "nearest_even": lambda half, all_ones: RoundingLimits(half, half, ties_to_even=True),
    "nearest_up": lambda half, all_ones: RoundingLimits(half - 1, half - 1),
    "nearest_down": lambda half, all_ones: RoundingLimits(half, half),
    "nearest_away": lambda half, all_ones: RoundingLimits(half - 1, half),
    "nearest_zero": lambda half, all_ones: RoundingLimits(half, half - 1),
    "floor": lambda half, all_ones: RoundingLimits(all_ones, all_ones),
    "ceil": lambda half, all_ones: RoundingLimits(0, 0),
    "toward_zero": lambda half, all_ones: RoundingLimits(all_ones, 0),
}
"""The limits of each mode that needs no random number.

`half` is what the dropped bits hold at a tie, and `all_ones` is the most that they can hold. If
three bits are dropped, these are 4 and 7. The kernels and the exported hardware read this table
too.
"""
ROUNDING_MODES = (*LIMITS, *GENERATORS)

_MODES_BY_SIGN = {"nearest_away", "nearest_zero", "toward_zero"}  # Their two limits differ.


def drop_bits(codes: Integers, count: Integers, mode: str, draws: Integers = 0) -> Integers:
    """Divide codes by ``2**count``, and round the quotients to whole numbers.

    Parameters
    ----------
    codes : int or ndarray of int64
        The codes to round.
    count : int or ndarray of int64
        How many bits to drop, from all codes or from each. It may be zero, or exceed 64.
    mode : str
        One of `ROUNDING_MODES`.
    draws : int or ndarray of int64
        For a stochastic mode, a random number of `DRAW_BITS` bits for each code.

    Examples
    --------
    >>> drop_bits(np.array([9, 10, 11, 14]), 2, "nearest_even").tolist()  # 2.25, 2.5, 2.75, 3.5
    [2, 2, 3, 4]
    """
    if mode in GENERATORS:
        return _round_by_draws(codes, count, draws)
    if isinstance(count, int) and 0 < count <= _MOST_DROPPED:
        return _round_by_limits(codes, count, mode)
    # Far below the rounding point, it only matters whether any bit is set. One "sticky" bit
    # records that, in place of the bits that are too many for int64.
    excess = np.maximum(count - _MOST_DROPPED, 0)
    shortened = codes >> excess
    sticky_bit = (shortened << excess) != codes
    rounded = _round_by_limits(shortened | sticky_bit, np.maximum(count - excess, 1), mode)
    return np.where(count > 0, rounded, codes)


def _round_by_limits(codes: Integers, count: Integers, mode: str) -> Integers:
    """Drop from 1 to 62 bits, in a mode that needs no random number."""
    step = 1 << count
    kept_bits = codes >> count
    dropped_bits = codes & (step - 1)
    limits = LIMITS[mode](step >> 1, step - 1)
    limit: Integers = limits.positive
    if mode in _MODES_BY_SIGN:
        limit = np.where(codes < 0, limits.negative, limits.positive)
    if limits.ties_to_even:
        limit = limit - (kept_bits & 1)
    rounds_up = dropped_bits > limit
    return kept_bits + rounds_up


def _round_by_draws(codes: Integers, count: Integers, draws: Integers) -> Integers:
    """Add a random number just below the last bit that is kept, and round up if that carries."""
    kept_bits = codes >> count
    aligned = (codes >> np.maximum(count - DRAW_BITS, 0)) << np.maximum(DRAW_BITS - count, 0)
    first_dropped_bits = aligned % 2**DRAW_BITS
    rounds_up = (first_dropped_bits + draws) >> DRAW_BITS
    return kept_bits + rounds_up


def split_reals(values: ArrayLike) -> tuple[np.ndarray, Integers]:
    """Write real values exactly as int64 codes. Return the codes, and the fraction bits of each.

    An infinity becomes a code whose value is beyond every format.
    """
    reals = np.asarray(values)
    if np.can_cast(reals.dtype, np.int64):
        return reals.astype(np.int64), 0
    if reals.dtype.kind == "c":
        raise ValueError("complex values have no fixed-point code: give real values")
    reals = reals.astype(np.float64)
    if np.isnan(reals).any():
        raise ValueError("NaN has no fixed-point code: remove or replace the missing values")
    infinite = np.isinf(reals)
    mantissas, exponents = np.frexp(np.where(infinite, np.sign(reals), reals))
    exponents = np.where(infinite, 2**20, exponents).astype(np.int64)
    return np.ldexp(mantissas, _FLOAT64_BITS).astype(np.int64), _FLOAT64_BITS - exponents
