"""The compiled pass that checks, scales and casts readings. All networks share it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from neurosim.jit.caching import compile_loop
from neurosim.jit.memory import SPARE_BYTES
from neurosim.jit.primitives import borrow, rescale, store_by_kernel, survey

TILE = 256
"""Rows are laid end to end up to about this many values, so that short ones are vectorised too."""
LOW, SPANS, LEAST, GREATEST, SCALED = range(5)


def take_in(
    readings: np.ndarray,
    low: np.ndarray,
    span: np.ndarray,
    clips: bool,
    largest: float,
    extremes: np.ndarray,
    kept: np.ndarray,
    block: int,
    path: np.ndarray,
    codes: np.ndarray,
) -> bool:
    """Scale rows, and widen the `extremes` of their columns; give false if a value is too large.

    One pass does all, since reading the data takes longer than any part of the work.

    Parameters
    ----------
    readings : ndarray
        The rows, end to end.
    low, span, clips
        As in a `Scaler`, but empty without a linear scale.
    largest : float
    extremes : ndarray of shape (2, features)
    kept : ndarray
        Receives the scaled values, unless it is empty.
    block, path, codes
        The block of a kernel that casts them or zero, a datapath's memory, and bytes for the codes.
    """
    width, spare, size = extremes.shape[1], SPARE_BYTES // 8, len(codes) // len(readings)
    length = width * (8 * (TILE // (8 * width) + 1) if width < TILE else 1)
    length = length if length < len(readings) else len(readings)
    memory = np.empty((SCALED + 1, length + spare))
    readings, tile, kept = borrow((readings, memory, kept))
    lows, spans, least, greatest = tile[LOW], tile[SPANS], tile[LEAST], tile[GREATEST]
    column = 0
    for k in range(length + spare):
        lows[k], spans[k], least[k], greatest[k], tile[SCALED, k] = 0, 1, np.inf, -np.inf, 0
        if len(low):
            lows[k], spans[k] = low[column], span[column]
        column = column + 1 if column + 1 < width else 0
    for start in range(0, len(readings), length):
        values = readings[start : start + length]
        scaled = kept[start : start + length] if len(kept) else tile[SCALED][: len(values)]
        if start + length + spare > len(readings):  # No vector may read past the user's array.
            for k in range(len(values)):
                scaled[k] = values[k]
            values = scaled
        if len(low) or len(kept) or clips:
            rescale(scaled, values, lows, spans, clips)
            values = scaled
        if not survey(values, least, greatest, largest):
            return False
        if block:
            store_by_kernel(block, path, codes[start * size :], values)
    for first in range(0, length, width):
        for k in range(width):  # The use of `memory` keeps it alive up to here.
            if memory[LEAST, first + k] < extremes[0, k]:
                extremes[0, k] = memory[LEAST, first + k]
            if memory[GREATEST, first + k] > extremes[1, k]:
                extremes[1, k] = memory[GREATEST, first + k]
    return True


@functools.cache
def compiled() -> Callable[..., Any]:
    """Return `take_in` as machine code, which checks no argument's type."""
    row, cast = np.zeros(1), (0, np.zeros(1, np.int64), np.zeros(1, np.uint8))
    return compile_loop(take_in, (row, row, row, True, 0.0, np.zeros((1, 1)), row, *cast))
