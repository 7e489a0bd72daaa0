"""Telling from their values that rows hold one signal, so that its taps are treated alike."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

FEWEST_REPEATS = 8
"""Among fewer values, those of a table may repeat along its diagonals by chance."""
SHORTEST_RECORDING = 4
"""A line that starts again more often, on average, is a table with many zeros."""
_BLOCK_VALUES = 2**17


def is_delay_line(X: np.ndarray) -> bool:
    """Tell whether each row is the one before, moved on by a place."""
    return _has_repeats(X, FEWEST_REPEATS) and _starts_again_at_most(X, 0)


def holds_delay_lines(X: np.ndarray, fewest_repeats: int = FEWEST_REPEATS) -> bool:
    """Tell the same of rows in which the line may start again from silence, with each group."""
    most = len(X) // SHORTEST_RECORDING
    return _has_repeats(X, fewest_repeats) and _starts_again_at_most(X, most)


def newest_first(X: np.ndarray) -> np.ndarray:
    """Return the signal of a delay line backwards, so that each row is a slice of it."""
    if X.strides[0] == -X.strides[1]:  # The rows are such slices already.
        return as_strided(X[-1], (sum(X.shape) - 1,), X.strides[1:], writeable=False)
    return np.concatenate([X[::-1, 0], X[0, 1:]])


def _has_repeats(X: np.ndarray, fewest: int) -> bool:
    return X.ndim == 2 and min(X.shape) > 1 and (len(X) - 1) * (X.shape[1] - 1) >= fewest


def _starts_again_at_most(X: np.ndarray, most: int) -> bool:
    """Tell whether each row follows from the one before, but for so many with a silent past."""
    if X.strides[0] == -X.strides[1]:  # The values to compare lie in the same memory.
        return True
    if X[1, 1] != X[0, 0] and X[1, 1] != 0:  # Most tables show at once what they are.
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
