"""Counting the decimal places of each column's readings.

Firmware passes a reading as an integer: 1.25 becomes 125 in a column with two decimals.
"""

import functools
from collections.abc import Callable

import numpy as np

from neurosim.jit.caching import compile_loop
from neurosim.network.scaling import BLOCK_VALUES, Samples, spans

ENDLESS = 300
"""The count for a column that has more decimals than a 32-bit integer has room for."""
_POWERS = np.array([float(10**power) for power in range(23)])  # All that float64 holds exactly.


def decimals_of(samples: Samples, earlier: np.ndarray | None = None) -> np.ndarray:
    """Return the most decimals in each column, which are at least those of an `earlier` count."""
    decimals = np.zeros(samples.width, np.int64)
    if earlier is not None:
        decimals[:] = earlier
        # These may come from a file, and compiled code uses them as indexes without a check.
        decimals[(decimals < 0) | (decimals >= len(_POWERS))] = ENDLESS
    if samples.X.dtype.kind != "f":
        return decimals
    signal = samples.signal
    if signal is not None:  # All columns of a delay line hold the same signal.
        return np.maximum(decimals, decimals_of(signal))
    is_float32 = samples.X.dtype == np.float32
    for rows in spans(len(samples), BLOCK_VALUES // samples.width + 1):
        block = np.ascontiguousarray(samples.X[rows], np.float64).ravel()
        if not _compiled_raise_counts()(block, is_float32, _POWERS, decimals):
            break
    return decimals


def _raise_counts(
    readings: np.ndarray, is_float32: bool, powers: np.ndarray, decimals: np.ndarray
) -> bool:
    """Raise each column's `decimals` until they give its readings exactly.

    `readings` holds one row after another. Return False once every column is `ENDLESS`.
    """
    width = len(decimals)
    for start in range(0, len(readings), width):
        can_rise = False
        for column in range(width):
            reading = readings[start + column]
            while decimals[column] < ENDLESS:
                can_rise = True
                power = powers[decimals[column]]
                whole = np.rint(reading * power)
                rounded = whole / power if decimals[column] else whole
                if rounded == reading or (is_float32 and np.float32(rounded) == reading):
                    break
                has_room = abs(whole) < 2**31 and decimals[column] + 1 < len(powers)
                decimals[column] = decimals[column] + 1 if has_room else ENDLESS
        if not can_rise:
            return False
    return True


@functools.cache
def _compiled_raise_counts() -> Callable[..., bool]:
    """Return `_raise_counts` as machine code."""
    return compile_loop(_raise_counts, (np.zeros(1), True, _POWERS, np.zeros(1, np.int64)))
