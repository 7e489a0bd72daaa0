"""Trading range for finer steps, where a word is too narrow to have both."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neurosim.equations.resolve import Range
from neurosim.formats.fixed import Fixed
from neurosim.formats.precision import Request

WIDE_BITS, MOST_SHIFTS = 11, 6
"""From so many bits on, an open point just covers the values. Else it may move by so many."""
NEGATIVE_SHARE = 0.05
"""Values can do without a sign if no more of their squares' sum is from negative ones."""
FEW_CLIPPED = 0.1
"""A range holds most of some values if it leaves out no more than this share."""


def may_narrow(request: Request | None) -> bool:
    """Tell whether a signal is named with an open point, few bits and saturation."""
    if not (request and request.open_point):
        return False
    form = request.with_signed(True)
    return form.saturates and form.bits < WIDE_BITS


def finer(form: Fixed, request: Request, values: np.ndarray) -> Iterator[Fixed]:
    """Yield ever finer formats, without a sign where that is open and few values need it."""
    squares = np.square(values)
    needs_sign = squares[values < 0].sum() > NEGATIVE_SHARE * squares.sum()
    signed = form.signed and bool(needs_sign or not request.open_sign)
    for shift in range(1, MOST_SHIFTS + 1):
        yield replace(form, frac_bits=form.point + shift, signed=signed)


def holds_most(held: Range, values: np.ndarray) -> bool:
    """Tell whether few values lie beyond a range."""
    beyond = np.count_nonzero((values < held.low) | (values > held.high))
    return bool(beyond <= FEW_CLIPPED * values.size)


def closest(values: np.ndarray, form: Fixed, request: Request) -> Fixed:
    """Return the format, of one and its `finer` ones, that holds values with the least error."""
    forms = form, *finer(form, request, values)

    def error(each: Fixed) -> float:
        held = replace(each, rounding="nearest_even").quantize(values)
        return float(np.square(held - values).sum())

    return min(forms, key=error)
