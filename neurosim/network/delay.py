"""Recognising rows that come from a delay line.

In a delay line, each row is the row before, shifted by one place, with a new value in front. All
columns then hold the same signal, so they must share one scale, and each value need be cast only
once.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

FEWEST_REPEATS = 8
"""How many values must repeat from row to row. Fewer might repeat by chance in any table."""
SHORTEST_RECORDING = 4
"""The least mean length of a recording. Rows that restart more often are just a sparse table."""
_BLOCK_VALUES = 2**17


def is_delay_line(X: np.ndarray) -> bool:
    """Tell whether each row is the row before, shifted by one place."""
    return _is_large_enough(X, FEWEST_REPEATS) and _starts_again_at_most(X, 0)


def holds_delay_lines(X: np.ndarray, fewest_repeats: int = FEWEST_REPEATS) -> bool:
    """Tell whether the rows are one or more recordings, each a delay line."""
    most = len(X) // SHORTEST_RECORDING
    return _is_large_enough(X, fewest_repeats) and _starts_again_at_most(X, most)


def newest_first(X: np.ndarray) -> np.ndarray:
    """Return the signal of a delay line backwards, so that each row is a slice of it."""
    if X.strides[0] == -X.strides[1]:  # The rows are already views of one signal.
        return as_strided(X[-1], (sum(X.shape) - 1,), X.strides[1:], writeable=False)
    return np.concatenate([X[::-1, 0], X[0, 1:]])


def _is_large_enough(X: np.ndarray, fewest: int) -> bool:
    """Tell whether a delay line of this shape would repeat at least the `fewest` values."""
    return X.ndim == 2 and min(X.shape) > 1 and (len(X) - 1) * (X.shape[1] - 1) >= fewest


def _starts_again_at_most(X: np.ndarray, most: int) -> bool:
    """Tell whether each row follows from the one before, except for up to `most` restarts.

    At a restart, all values but the newest are zero.
    """
    if X.strides[0] == -X.strides[1]:  # The values to compare lie in the same memory.
        return True
    if X[1, 1] != X[0, 0] and X[1, 1] != 0:  # This rules out most tables at once.
        return False
    size = _BLOCK_VALUES // X.shape[1] + 1
    for first in range(0, len(X) - 1, size):
        block = X[first : first + size + 1]
        pasts = block[1:, 1:]
        jumps = pasts[(pasts != block[:-1, :-1]).any(axis=1)]
        most -= len(jumps)
        if most < 0 or jumps.any():
            return False
    return True
