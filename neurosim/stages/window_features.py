"""The arithmetic of a window's features, on whole numbers.

It is written only here: Python runs these functions on arrays, and ``hardware/program`` reads their
source to write C. A reading first becomes a *level* from 0 to `top`. Each *total* gathers the
levels of a window, and each *statistic* is computed from totals. Since ``length * top`` is below
2^31, no value needs more than 64 bits.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neurosim.stages.whole_readings import READINGS

LEAST, GREATEST = READINGS
Whole = Any  # A whole number, or an array of them.


def whole_root(square: Whole) -> Whole:
    """Return the square root, rounded down."""
    root = np.sqrt(square).astype(np.int64)  # Float64 may be one off, either way.
    root -= root * root > square
    return root + ((root + 1) * (root + 1) <= square)


def level_of(reading: Whole, origin: Whole, limit: Whole, gain: Whole, shift: int) -> Whole:
    """Clamp a reading to its channel's limits, and count its steps above the lower limit.

    The multiplication by `gain` and the `shift` together divide by the channel's step.
    """
    return (np.minimum(np.maximum(reading, origin), limit) - origin) * gain >> shift


def as_it_is(level: Whole) -> Whole:
    """Return the level unchanged, which is the term of a plain sum, minimum or maximum."""
    return level


def squared(level: Whole) -> Whole:
    """Return the square of a level."""
    return level * level


def distance(level: Whole, previous: Whole) -> Whole:
    """Return how far a level is from the one before it."""
    return abs(level - previous)


def mean(total: Whole, length: int, unit: Whole) -> Whole:
    """Divide a total by a count, in the feature's units, and round to the nearest with ties up."""
    return (total * unit + length // 2) // length


def spread(total: Whole, squares: Whole, length: int, unit: Whole) -> Whole:
    """Return the standard deviation of a window."""
    return mean(whole_root(length * squares - total * total), length, unit)


def extreme(level: Whole, length: int, unit: Whole) -> Whole:
    """Return the least or the greatest level of a window, in the feature's units."""
    return level * unit


def mean_change(changes: Whole, length: int, unit: Whole) -> Whole:
    """Return the mean absolute change from one reading of a window to the next."""
    return mean(changes, length - 1, unit)


def feature_of(statistic: Whole, offset: Whole) -> Whole:
    """Add what level 0 stands for, and clamp the feature to 32 bits."""
    return np.minimum(np.maximum(statistic + offset, LEAST), GREATEST)


class WindowTotal(NamedTuple):
    """A sum, minimum or maximum that a window keeps over the levels of one channel.

    Attributes
    ----------
    name : str
        The name of its array in exported C.
    gathers : {"sum", "minimum", "maximum"}
        How the terms are combined.
    term : callable
        Returns what one level contributes.
    takes_previous : bool
        Whether `term` also takes the level before, so that a window's first level adds nothing.
    """

    name: str
    gathers: str
    term: Callable[..., Whole]
    takes_previous: bool = False


class WindowStatistic(NamedTuple):
    """A kind of feature, such as the mean.

    Attributes
    ----------
    totals : tuple of WindowTotal
        The totals from which it is computed.
    finish : callable
        Computes the statistic from those totals, the window's length and the channel's ``unit``.
    has_offset : bool
        Whether the statistic moves when a constant is added to all readings.
    """

    totals: tuple[WindowTotal, ...]
    finish: Callable[..., Whole]
    has_offset: bool


_LEVELS = WindowTotal("sums", "sum", as_it_is)
_SQUARES = WindowTotal("squares", "sum", squared)
_MINIMA = WindowTotal("minima", "minimum", as_it_is)
_MAXIMA = WindowTotal("maxima", "maximum", as_it_is)
_CHANGES = WindowTotal("changes", "sum", distance, takes_previous=True)
STATISTICS = {
    "mean": WindowStatistic((_LEVELS,), mean, has_offset=True),
    "spread": WindowStatistic((_LEVELS, _SQUARES), spread, has_offset=False),
    "least": WindowStatistic((_MINIMA,), extreme, has_offset=True),
    "greatest": WindowStatistic((_MAXIMA,), extreme, has_offset=True),
    "change": WindowStatistic((_CHANGES,), mean_change, has_offset=False),
}
