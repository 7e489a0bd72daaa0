"""A signal as the rows that a filter sees."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

MOST_TAPS = 2**16


def delay_line(signal: ArrayLike, taps: int) -> np.ndarray:
    """Return a row for each sample: its value and the earlier ones, with zeros before the start.

    Parameters
    ----------
    signal : array_like of shape (samples,) or (samples, 1)
    taps : int
        The length of a row.

    Returns
    -------
    ndarray of shape (samples, taps)
        A read-only view of one copy of the signal, newest value first. Learners take it, or a slice
        of its rows, without making it whole.

    Examples
    --------
    >>> delay_line([1, 2, 3], 2).tolist()
    [[1.0, 0.0], [2.0, 1.0], [3.0, 2.0]]
    """
    if np.iscomplexobj(signal):
        raise ValueError("Complex data not supported: a delay line takes a real signal")
    values = np.ma.filled(np.ma.asarray(signal, np.float64), np.nan)
    if values.shape[1:] not in ((), (1,)) or not values.ndim or not len(values):
        raise ValueError(f"a delay line takes one signal, not an array of shape {values.shape}")
    if (
        isinstance(taps, bool)
        or not isinstance(taps, int | np.integer)
        or not 0 < taps <= MOST_TAPS
    ):
        raise ValueError(f"taps must be a whole number from 1 to {MOST_TAPS:,}, not {taps!r}")
    return sliding_window_view(np.concatenate([np.zeros(taps - 1), values.ravel()]), taps)[:, ::-1]


def is_delay_line(X: np.ndarray) -> bool:
    """Tell whether each row is the one before, moved on by a place, in the same memory."""
    return X.ndim == 2 and min(X.shape) > 1 and X.strides[0] == -X.strides[1] > 0


def newest_first(X: np.ndarray) -> np.ndarray:
    """Return the signal of a delay line backwards, so that each row is a slice of it."""
    return np.concatenate([X[::-1, 0], X[0, 1:]])
