"""How many decimals each column's readings have, which tells firmware how to pass them."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from neurosim.jit.caching import compile_loop
from neurosim.network.scaling import BLOCK_VALUES, Samples, spans

ENDLESS = 300
"""Stands for more decimals than a 32-bit integer has room for."""
_POWERS = np.array([float(10**power) for power in range(23)])  # All that float64 holds exactly.


def decimals_of(samples: Samples, earlier: np.ndarray | None = None) -> np.ndarray:
    """Return the most decimals in each column of some rows, and of any `earlier` ones."""
    decimals = np.zeros(samples.width, np.int64)
    if earlier is not None:
        decimals[:] = earlier
        # It may come from a file, and compiled code checks no index. Negative ones look huge.
        decimals[decimals.view(np.uint64) >= len(_POWERS)] = ENDLESS
    if samples.X.dtype.kind != "f":
        return decimals
    if (signal := samples.signal) is not None:
        return np.maximum(decimals, decimals_of(signal))
    is_single = samples.X.dtype == np.float32
    for rows in spans(len(samples), BLOCK_VALUES // samples.width + 1):
        block = np.ascontiguousarray(samples.X[rows], np.float64).ravel()
        if not _compiled()(block, is_single, _POWERS, decimals):
            break
    return decimals


def _widen(readings: np.ndarray, is_single: bool, powers: np.ndarray, decimals: np.ndarray) -> bool:
    """Raise the `decimals` until they spell rows laid end to end; tell if any could rise more."""
    width = len(decimals)
    for start in range(0, len(readings), width):
        is_open = False
        for k in range(width):
            reading = readings[start + k]
            while decimals[k] < ENDLESS:
                is_open, power = True, powers[decimals[k]]
                whole = np.rint(reading * power)
                spelled = whole / power if decimals[k] else whole
                if spelled == reading or (is_single and np.float32(spelled) == reading):
                    break
                has_room = abs(whole) < 2**31 and decimals[k] + 1 < len(powers)
                decimals[k] = decimals[k] + 1 if has_room else ENDLESS
        if not is_open:
            return False
    return True


@functools.cache
def _compiled() -> Callable[..., Any]:
    return compile_loop(_widen, (np.zeros(1), True, _POWERS, np.zeros(1, np.int64)))
