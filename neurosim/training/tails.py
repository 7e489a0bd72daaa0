"""The level that a further value will exceed with some chance, judged from a sample of values."""

import math

import numpy as np

FEWEST_IN_TAIL, MOST_GROWTH = 4, 1e6


def upper_level(values: np.ndarray, chance: float) -> float:
    """Return the level that a new value, drawn as two or more `values` were, exceeds by a `chance`.

    A new value exceeds the k-th greatest of n with a chance of k / (n + 1). Where even the greatest
    is exceeded too often, the tail is taken to go on as a power law, to allow for heavy ones.
    """
    falling, count = np.sort(values)[::-1], len(values)
    if (rank := chance * (count + 1)) >= 1:
        return float(np.interp(rank, np.arange(1, count + 1), falling))
    tail = min(max(math.isqrt(count), FEWEST_IN_TAIL), int((falling > 0).sum()) - 1)
    if tail < 1:
        return float(falling[0])
    mean_excess = np.mean(np.log(falling[:tail] / falling[tail]))
    # This exceeds the logarithm of the ratio by just what allows for the error of that mean.
    factor = tail * (((tail + 1) / rank) ** (1 / tail) - 1)
    growth = math.exp(min(factor * mean_excess, math.log(MOST_GROWTH)))
    return float(max(falling[tail] * growth, falling[0]))
