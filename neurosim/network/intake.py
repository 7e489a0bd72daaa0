"""The compiled function that checks, scales and casts raw readings for every network."""

import functools
from collections.abc import Callable

import numpy as np

from neurosim.jit.caching import compile_loop
from neurosim.jit.memory import SPARE_BYTES
from neurosim.jit.primitives import borrow, rescale, store_by_kernel, survey

TILE = 256
"""About how many values are handled at once. Short rows are joined, so that they fill vectors."""
LOW, SPANS, LEAST, GREATEST, SCALED = range(5)
"""The rows of the working memory, which has a column for each value of a tile."""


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
    """Scale, check and cast some rows. Return false if a value is too large, or is not finite.

    All this is done in one pass, since reading the data takes longer than any of the work.

    Parameters
    ----------
    readings : ndarray
        The raw rows, laid end to end.
    low, span : ndarray of shape (features,)
        A scaled value is ``(reading - low) / span``. Both are empty if there is no linear scale.
    clips : bool
        Whether scaled values are clipped to [0, 1].
    largest : float
        The greatest magnitude that a scaled value may have.
    extremes : ndarray of shape (2, features)
        The least and the greatest scaled value of each column, which are widened in place.
    kept : ndarray
        Receives the scaled values, unless it is empty.
    block : int
        Identifies the kernel that casts the scaled values, or is zero for no cast.
    path : ndarray
        The memory of the datapath, in which the kernel finds its format and counts its casts.
    codes : ndarray of bytes
        Receives the codes.
    """
    width = extremes.shape[1]
    spare = SPARE_BYTES // 8  # How many values a vector may reach past the end of a tile.
    size = len(codes) // len(readings)  # The bytes of one code.
    # A tile is one long row, or a multiple of eight short rows.
    length = width * (8 * (TILE // (8 * width) + 1) if width < TILE else 1)
    length = length if length < len(readings) else len(readings)
    memory = np.empty((SCALED + 1, length + spare))
    readings, tile, kept = borrow((readings, memory, kept))
    lows, spans, least, greatest = tile[LOW], tile[SPANS], tile[LEAST], tile[GREATEST]
    # Repeat the scale of each column along the tile.
    column = 0
    for k in range(length + spare):
        lows[k], spans[k], least[k], greatest[k], tile[SCALED, k] = 0, 1, np.inf, -np.inf, 0
        if len(low):
            lows[k], spans[k] = low[column], span[column]
        column = column + 1 if column + 1 < width else 0
    # Scale, check and cast one tile after another.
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
    # Fold the extremes of the tile into those of the columns. This reads `memory` and not the
    # borrowed `tile`, so that the memory is not freed before here.
    for first in range(0, length, width):
        for k in range(width):
            if memory[LEAST, first + k] < extremes[0, k]:
                extremes[0, k] = memory[LEAST, first + k]
            if memory[GREATEST, first + k] > extremes[1, k]:
                extremes[1, k] = memory[GREATEST, first + k]
    return True


@functools.cache
def compiled() -> Callable[..., bool]:
    """Return `take_in` as machine code. It does not check the types of its arguments."""
    row, extremes = np.zeros(1), np.zeros((1, 1))
    path, codes = np.zeros(1, np.int64), np.zeros(1, np.uint8)
    return compile_loop(take_in, (row, row, row, True, 0.0, extremes, row, 0, path, codes))
