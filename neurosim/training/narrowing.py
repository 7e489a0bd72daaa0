"""Formats that trade range for finer steps, for words that are too short to have both."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neurosim.equations.resolve import Range
from neurosim.formats.fixed import Fixed
from neurosim.formats.precision import Request

WIDE_BITS = 11
"""A word of at least this many bits simply covers its values, and is never narrowed."""
MOST_SHIFTS = 6
"""The most fraction bits that narrowing adds."""
NEGATIVE_SHARE = 0.05
"""Values can do without a sign if the negative ones make at most this share of their energy."""
FEW_CLIPPED = 0.1
"""A range holds "most" values if it leaves out no more than this share of them."""


def may_narrow(request: Request | None) -> bool:
    """Tell whether a signal is asked for as a short, saturating word with an open binary point."""
    if not (request and request.open_point):
        return False
    requested = request.with_signed(True)
    return requested.saturates and requested.bits < WIDE_BITS


def finer(covering: Fixed, request: Request, values: np.ndarray) -> Iterator[Fixed]:
    """Yield a format with one more fraction bit, then two more, and so on, in the same word.

    The sign bit is given up too, if the request leaves it open and the `values` hardly need it.
    """
    squares = np.square(values)
    needs_sign = squares[values < 0].sum() > NEGATIVE_SHARE * squares.sum()
    signed = covering.signed and bool(needs_sign or not request.open_sign)
    for shift in range(1, MOST_SHIFTS + 1):
        yield replace(covering, frac_bits=covering.point + shift, signed=signed)


def holds_most(held: Range, values: np.ndarray) -> bool:
    """Tell whether few of the `values` lie outside the range `held`."""
    outside = np.count_nonzero((values < held.low) | (values > held.high))
    return bool(outside <= FEW_CLIPPED * values.size)


def closest(values: np.ndarray, covering: Fixed, request: Request) -> Fixed:
    """Return `covering` or one of its `finer` formats: the one that changes the values least."""

    def squared_error(candidate: Fixed) -> float:
        rounded = replace(candidate, rounding="nearest_even").quantize(values)
        return float(np.square(rounded - values).sum())

    return min(covering, *finer(covering, request, values), key=squared_error)
