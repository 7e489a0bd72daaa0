"""The arithmetic of a window's features, on whole numbers. This is its only statement.

Python runs these functions on arrays, and ``hardware/program`` reads their source to write C. A
reading first becomes a *level* from 0 to `top`. Totals gather the levels of a window, and each
statistic comes from its totals. As ``length * top`` is below 2^31, nothing can pass 64 bits.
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
    """Clamp a reading to its channel's limits, and count its steps above the lower one."""
    return (np.minimum(np.maximum(reading, origin), limit) - origin) * gain >> shift


def as_it_is(level: Whole) -> Whole:
    """Return the level itself."""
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


class Total(NamedTuple):
    """What a window gathers of a channel's levels.

    Attributes
    ----------
    name : str
    gathers : {"sum", "minimum", "maximum"}
    term : callable
        What each level contributes.
    takes_previous : bool
        Whether `term` also takes the level before, so that a window's first level adds nothing.
    """

    name: str
    gathers: str
    term: Callable[..., Whole]
    takes_previous: bool = False


class Statistic(NamedTuple):
    """A kind of feature.

    Attributes
    ----------
    totals : tuple of Total
    finish : callable
        Takes those totals, the window's length, and the feature's units in one step of a level.
    has_offset : bool
        Whether it moves when a constant is added to all readings.
    """

    totals: tuple[Total, ...]
    finish: Callable[..., Whole]
    has_offset: bool


_LEVELS = Total("sums", "sum", as_it_is)
STATISTICS = {
    "mean": Statistic((_LEVELS,), mean, True),
    "spread": Statistic((_LEVELS, Total("squares", "sum", squared)), spread, False),
    "least": Statistic((Total("minima", "minimum", as_it_is),), extreme, True),
    "greatest": Statistic((Total("maxima", "maximum", as_it_is),), extreme, True),
    "change": Statistic((Total("changes", "sum", distance, True),), mean_change, False),
}
