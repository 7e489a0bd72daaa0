"""Estimating the level that only a given share of future values will exceed."""

import math

import numpy as np

FEWEST_IN_TAIL = 4
"""A power law is fitted to at least this many of the greatest values, if there are so many."""
MOST_GROWTH = 1e6
"""The estimate is at most this many times the value at which the tail begins."""


def upper_level(values: np.ndarray, chance: float) -> float:
    """Return the level that a new value exceeds with some `chance`, from two or more `values`.

    A new value exceeds the k-th greatest of n earlier ones with a chance of k / (n + 1). If even
    the greatest is exceeded too often, the level lies beyond all values. The tail is then taken
    to go on as a power law, which allows for heavy tails.
    """
    falling, count = np.sort(values)[::-1], len(values)
    rank = chance * (count + 1)
    if rank >= 1:
        return float(np.interp(rank, np.arange(1, count + 1), falling))
    positive = int((falling > 0).sum())
    tail = min(max(math.isqrt(count), FEWEST_IN_TAIL), positive - 1)
    if tail < 1:
        return float(falling[0])
    mean_excess = np.mean(np.log(falling[:tail] / falling[tail]))
    # With an exact mean_excess, the factor would be log((tail + 1) / rank). This one is larger by
    # just enough to allow for the error of a mean over so few values.
    factor = tail * (((tail + 1) / rank) ** (1 / tail) - 1)
    growth = math.exp(min(factor * mean_excess, math.log(MOST_GROWTH)))
    return float(max(falling[tail] * growth, falling[0]))
