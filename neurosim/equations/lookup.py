"""The look-up tables from which fixed point takes logarithms, powers and the sigmoid."""

import numpy as np
from scipy.special import expit

from neurosim.equations.span import Span

ADDRESS_BITS = 10
"""The tables of logarithms and of powers each have ``2**ADDRESS_BITS`` entries."""
ENTRY_FRAC = 16
"""The entries of those two tables have this many fraction bits."""

_FRACTIONS = np.arange(2**ADDRESS_BITS) / 2**ADDRESS_BITS
# For a fraction f from 0 up to 1, the entries are log2(1 + f) and 2**f.
# No entry lies near a tie, so every maths library gives the same tables.
LOGARITHMS = np.rint(np.log2(1 + _FRACTIONS) * 2**ENTRY_FRAC).astype(np.int64)
POWERS = np.rint(np.exp2(_FRACTIONS) * 2**ENTRY_FRAC).astype(np.int64)

SIGMOID_INTEGER_BITS = 4
"""The bits above the binary point in the address of a sigmoid's table, which covers -8 up to 8."""
_PORTABLE_BITS = 36  # Maths libraries agree on the sigmoid to at least so many fraction bits.


def sigmoid_addresses(entries: int, sums: Span) -> Span:
    """Return the sums for which a sigmoid's table of at most so many `entries` has an entry.

    The table is no finer, and reaches no further, than the `sums` that it can be asked for.
    """
    address_bits = entries.bit_length() - 1
    frac = min(address_bits - SIGMOID_INTEGER_BITS, sums.frac)
    half = 1 << max(frac + SIGMOID_INTEGER_BITS - 1, 0)
    return sums.at(frac).clipped(-half, half - 1)


def sigmoid_entries(sums: np.ndarray) -> np.ndarray:
    """Return the sigmoid of some sums, rounded so that it is the same on every machine."""
    return np.ldexp(np.rint(np.ldexp(expit(sums), _PORTABLE_BITS)), -_PORTABLE_BITS)
