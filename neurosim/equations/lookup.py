"""The tables through which fixed point takes logarithms, powers and the sigmoid."""

import numpy as np
from scipy.special import expit

from neurosim.equations.span import Span

ADDRESS_BITS = 10
"""The tables of logarithms and of powers have two to this many entries."""
ENTRY_FRAC = 16
"""Their entries have this many fraction bits."""

_FRACTIONS = np.arange(2**ADDRESS_BITS) / 2**ADDRESS_BITS
# No entry lies near a tie, so every maths library gives the same tables.
LOGARITHMS = np.rint(np.log2(1 + _FRACTIONS) * 2**ENTRY_FRAC).astype(np.int64)
POWERS = np.rint(np.exp2(_FRACTIONS) * 2**ENTRY_FRAC).astype(np.int64)

SIGMOID_INTEGER_BITS = 4
"""A sigmoid's table covers the sums from -8 up to 8."""


def sigmoid_addresses(entries: int, sums: Span) -> Span:
    """Return the sums that have an entry: none finer, or further out, than `sums` can be."""
    frac = min(entries.bit_length() - 1 - SIGMOID_INTEGER_BITS, sums.frac)
    half = 1 << max(frac + SIGMOID_INTEGER_BITS - 1, 0)
    return Span(frac, *(max(-half, min(end, half - 1)) for end in sums.at(frac)[1:]))


def sigmoid_entries(sums: np.ndarray) -> np.ndarray:
    """Return the sigmoid to 36 bits, short of those on which maths libraries differ."""
    return np.ldexp(np.rint(np.ldexp(expit(sums), 36)), -36)
